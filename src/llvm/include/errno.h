/* Declarations only: enough to compile ordinary C for a bare 32-bit target. */
#pragma once

#define ENOENT 2
#define EIO 5
#define ENOMEM 12
#define EINVAL 22
#define EDOM 33
#define ERANGE 34
#define EILSEQ 84

extern int errno;
