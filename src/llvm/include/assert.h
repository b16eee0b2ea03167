/* Like the standard header, this one may be included again with another NDEBUG. */
#include <sys/cdefs.h>

__BEGIN_DECLS
void __report_assertion(const char *) __attribute__((__cold__));
__END_DECLS

#define __QUOTE(text) #text
#define __QUOTE_VALUE(macro) __QUOTE(macro)

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                                                            \
    ((__VA_ARGS__) ? (void)0                                                                                   \
                   : (__report_assertion(__FILE__ ":" __QUOTE_VALUE(__LINE__) ": Assertion `" #__VA_ARGS__ "' failed.\n"), \
                      __builtin_trap()))
#endif

#if !defined __cplusplus && __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif
