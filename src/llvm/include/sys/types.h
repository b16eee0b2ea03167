/* Declarations only: enough to compile ordinary C for a bare 32-bit target. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int ssize_t;
typedef long off_t;
