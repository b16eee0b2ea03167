#pragma once
#include <sys/types.h>

#define CLK_TCK 100

struct tms { clock_t tms_utime, tms_stime, tms_cutime, tms_cstime; };

__BEGIN_DECLS
clock_t times(struct tms *);
__END_DECLS
