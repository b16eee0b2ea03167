#pragma once
#include <bits/types.h>

typedef __WINT_TYPE__ wint_t;

__BEGIN_DECLS
size_t wcslen(const wchar_t *);
__END_DECLS
