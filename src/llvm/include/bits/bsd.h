/* What glibc's stdlib.h and sys/types.h bring with them. Old programs count on that, and some
   compute otherwise if LITTLE_ENDIAN is not defined. */
#pragma once
#include <endian.h>

typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, ushort, u_int16_t;
typedef unsigned u_int, uint, u_int32_t;
typedef unsigned long u_long, ulong;
typedef unsigned long long u_int64_t;
typedef char *caddr_t;
