/* Declarations only: enough to compile ordinary C for a bare 32-bit target. */
#pragma once

#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define HUGE_VAL __builtin_huge_val()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)

#define __MATH(name) double name(double); float name##f(float); long double name##l(long double);
#define __MATH2(name) double name(double, double); float name##f(float, float);
__MATH(sin) __MATH(cos) __MATH(tan) __MATH(asin) __MATH(acos) __MATH(atan)
__MATH(sinh) __MATH(cosh) __MATH(tanh) __MATH(exp) __MATH(exp2) __MATH(log) __MATH(log2) __MATH(log10)
__MATH(sqrt) __MATH(cbrt) __MATH(fabs) __MATH(floor) __MATH(ceil) __MATH(round) __MATH(trunc) __MATH(rint)
__MATH2(pow) __MATH2(atan2) __MATH2(fmod) __MATH2(fmin) __MATH2(fmax) __MATH2(hypot) __MATH2(copysign)
double ldexp(double, int);
double frexp(double, int *);
double modf(double, double *);
long lround(double);
long lrint(double);
