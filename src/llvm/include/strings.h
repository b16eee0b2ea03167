#pragma once
#include <bits/types.h>

__BEGIN_DECLS
void bzero(void *, size_t);
void bcopy(const void *, void *, size_t);
int ffs(int);
int strcasecmp(const char *, const char *);
int strncasecmp(const char *, const char *, size_t);
int bcmp(const void *, const void *, size_t);
char *index(const char *, int);
char *rindex(const char *, int);
__END_DECLS
