#pragma once
#include <sys/types.h>
#include <time.h>

struct timeval { time_t tv_sec; suseconds_t tv_usec; };
struct timezone { int tz_minuteswest, tz_dsttime; };

__BEGIN_DECLS
int gettimeofday(struct timeval *, void *);
__END_DECLS
