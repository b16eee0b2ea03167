/* What a thread does around `main`. */
#include <stddef.h>

enum { THREAD = 3, WORD_COUNT = 12, RESULT = 13, LINE_BYTES = 64, START_BARRIER = 31 };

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
int main(int, char **);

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

_Noreturn void _Exit(int status) { leave(status); }

_Noreturn void __start(void) {
    if (__launch.signature && __builtin_npu_read_control_reg(__launch.signature_register) != __launch.signature)
        finish(0xbadc0de);
    if (__launch.constructors) {
        if (__thread_index() == 0)
            for (void (**next)(void) = __launch.constructors; *next; next++) (*next)();
        if (__thread_count > 1) __builtin_npu_barrier(START_BARRIER, __thread_count - 1);
    }
    int status = main(__launch.argc, __launch.argv);
    if (__launch.exit && __thread_index() == 0) __launch.exit(status);
    leave(status);
}
