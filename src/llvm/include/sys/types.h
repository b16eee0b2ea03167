#pragma once
#include <bits/time.h>
#include <bits/types.h>
#include <stdint.h>

typedef long suseconds_t;
typedef int pid_t;
typedef unsigned mode_t, uid_t, gid_t, dev_t, ino_t, nlink_t, useconds_t;
#ifdef __WITH_POSIX
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, ushort, u_int16_t;
typedef unsigned u_int, uint, u_int32_t;
typedef unsigned long u_long, ulong;
typedef unsigned long long u_int64_t;
typedef char *caddr_t;
#endif
