/* Declarations only: enough to compile ordinary C for a bare 32-bit target. */
#pragma once
#include <stddef.h>

void bzero(void *, size_t);
void bcopy(const void *, void *, size_t);
int ffs(int);
int strcasecmp(const char *, const char *);
int strncasecmp(const char *, const char *, size_t);
