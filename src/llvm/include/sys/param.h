#pragma once
#include <endian.h>
#include <limits.h>
#include <sys/types.h>

#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
