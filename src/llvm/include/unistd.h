#pragma once
#include <sys/types.h>

#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

__BEGIN_DECLS
ssize_t read(int, void *, size_t);
ssize_t write(int, const void *, size_t);
off_t lseek(int, off_t, int);
int close(int);
int unlink(const char *);
int isatty(int);
__attribute__((__noreturn__)) void _exit(int);
/* The library does not define these. */
extern char *optarg;
extern int optind, opterr, optopt;
int getopt(int, char *const *, const char *);
unsigned sleep(unsigned);
pid_t getpid(void);
__END_DECLS
