#pragma once
#include <sys/cdefs.h>

typedef long jmp_buf[32];

__BEGIN_DECLS
/* The library does not define these. */
int setjmp(jmp_buf);
__attribute__((__noreturn__)) void longjmp(jmp_buf, int);
__END_DECLS
