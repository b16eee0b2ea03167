/* Declarations only: enough to compile ordinary C for a bare 32-bit target. */
#pragma once
#include <stddef.h>

#define CLOCKS_PER_SEC 1000000L

typedef long clock_t;
typedef long long time_t;

clock_t clock(void);
time_t time(time_t *);
double difftime(time_t, time_t);
