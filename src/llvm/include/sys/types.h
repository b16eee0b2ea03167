#pragma once
#include <bits/time.h>
#include <bits/types.h>
#include <stdint.h>
#ifdef __WITH_POSIX
#include <bits/bsd.h>
#endif

typedef long suseconds_t;
typedef int pid_t;
typedef unsigned mode_t, uid_t, gid_t, dev_t, ino_t, nlink_t, useconds_t;
