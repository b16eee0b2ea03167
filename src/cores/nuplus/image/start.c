/* What a thread does around `main`. */
#include <stddef.h>

enum { THREAD = 3, WORD_COUNT = 12, RESULT = 13, LINE_BYTES = 64, BARRIER = 31, MOST_THREADS = 64 };

/* In the order of `Executable::launch`. */
extern const struct launch {
    unsigned signature_register, signature;
    int argc;
    char **argv;
    void (**constructors)(void);
    void (*exit)(int);
    void (*flush_files)(void);
    char *heap;
    size_t arena_bytes;
} __launch;
extern const unsigned __thread_count;
extern int __result, __word_count;
_Noreturn void __end_thread(void);
int main(int, char **, char **);

unsigned __thread_index(void) { return __builtin_npu_read_control_reg(THREAD); }
char *__heap_start(void) { return __launch.heap + __thread_index() * __launch.arena_bytes; }
char *__heap_end(void) { return __heap_start() + __launch.arena_bytes; }

void __flush(const void *start, size_t bytes) {
    for (size_t line = (size_t)start & -LINE_BYTES; line < (size_t)start + bytes; line += LINE_BYTES)
        __builtin_npu_flush(line);
}

/* A kernel returns the address of its output, and leaves the number of words in a register. */
static inline __attribute__((always_inline)) _Noreturn void finish(int status) {
    int words = __builtin_npu_read_control_reg(WORD_COUNT);
    if (words) __word_count = words;
    if (__thread_index() == 0) __result = status;
    __builtin_npu_flush(&__result);
    __builtin_npu_write_control_reg(status, RESULT);
    __end_thread();
}

static inline __attribute__((always_inline)) _Noreturn void leave(int status) {
    if (__launch.flush_files) __launch.flush_files();
    finish(status);
}

static void wait_for_all(void) {
    if (__thread_count > 1) __builtin_npu_barrier(BARRIER, __thread_count - 1);
}

/* Destructors run only when every thread has left `main`, by a return or through `_Exit`. */
static void leave_main(void) {
    static char has_left[MOST_THREADS];
    if (!has_left[__thread_index()]++) wait_for_all();
}

_Noreturn void _Exit(int status) {
    if (__launch.exit) leave_main();
    leave(status);
}

/* Guards the initialisation of a function's static variable. With no atomics, the threads queue by
   Lamport's bakery algorithm. One initialisation may lead to another, so the lock nests. */
static volatile struct { unsigned is_choosing, ticket, depth; } queue[MOST_THREADS];

static void unlock(void) {
    unsigned own = __thread_index();
    __asm__ volatile("" ::: "memory");
    if (!--queue[own].depth) queue[own].ticket = 0;
}

int __cxa_guard_acquire(volatile char *is_done) {
    unsigned own = __thread_index(), ticket = 1;
    if (*is_done) return 0;
    if (!queue[own].depth++) {
        queue[own].is_choosing = 1;
        for (unsigned other = 0; other < __thread_count; other++) {
            unsigned theirs = queue[other].ticket;
            if (theirs >= ticket) ticket = theirs + 1;
        }
        queue[own].ticket = ticket;
        queue[own].is_choosing = 0;
        for (unsigned other = 0, theirs; other < __thread_count; other++) {
            while (queue[other].is_choosing) {}
            while ((theirs = queue[other].ticket) && (theirs < ticket || (theirs == ticket && other < own))) {}
        }
    }
    if (!*is_done) return 1;
    unlock();
    return 0;
}

void __cxa_guard_release(volatile char *is_done) {
    *is_done = 1;
    unlock();
}

_Noreturn void __start(void) {
    if (__launch.signature && __builtin_npu_read_control_reg(__launch.signature_register) != __launch.signature)
        finish(0xbadc0de);
    if (__launch.constructors) {
        if (__thread_index() == 0)
            for (void (**next)(void) = __launch.constructors; *next; next++) (*next)();
        wait_for_all();
    }
    int status = main(__launch.argc, __launch.argv, __launch.argv + __launch.argc);
    if (__launch.exit) leave_main(), __launch.exit(status);
    leave(status);
}
