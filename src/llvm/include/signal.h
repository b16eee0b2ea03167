#pragma once
#include <sys/cdefs.h>

#define SIGHUP 1
#define SIGINT 2
#define SIGQUIT 3
#define SIGILL 4
#define SIGABRT 6
#define SIGFPE 8
#define SIGKILL 9
#define SIGSEGV 11
#define SIGPIPE 13
#define SIGALRM 14
#define SIGTERM 15
#define SIG_DFL ((__signal_handler)0)
#define SIG_IGN ((__signal_handler)1)
#define SIG_ERR ((__signal_handler)-1)

typedef int sig_atomic_t;
typedef void (*__signal_handler)(int);

__BEGIN_DECLS
__signal_handler signal(int, __signal_handler);
/* The library does not define this. */
int raise(int);
__END_DECLS
