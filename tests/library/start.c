/* Start-up code for running the library as a 32-bit x86 process. The threads run one after another.
   Only what `__flush` is given reaches the test, as address, size and bytes on standard output. */
#include <stddef.h>

enum { EXIT = 1, READ = 3, WRITE = 4 };

int main(void);
void __flush_files(void);
_Noreturn void exit(int);
extern void *volatile __inputs;

_Alignas(4) char input_table[1 << 20];
static char arenas[THREADS][HEAP_BYTES];
unsigned thread;

static int system_call(int number, int first, const void *second, size_t third) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
}

static void send(const char *bytes, size_t count) {
    for (int sent; count && (sent = system_call(WRITE, 1, bytes, count)) > 0; count -= sent)
        bytes += sent;
}

unsigned __thread_index(void) { return thread; }
char *__heap_start(void) { return arenas[thread]; }
char *__heap_end(void) { return arenas[thread] + HEAP_BYTES; }

void __flush(const void *start, size_t bytes) {
    send((char *)(size_t[]){(size_t)start, bytes}, 8);
    send(start, bytes);
}

_Noreturn void _Exit(int status) {
    __flush_files();
    if (++thread < THREADS)
        exit(main());
    for (;;)
        system_call(EXIT, status, 0, 0);
}

__attribute__((force_align_arg_pointer)) void _start(void) {
    /* Flushes denormals, as the core does. */
    __builtin_ia32_ldmxcsr(0x9fc0);
    size_t size = 0;
    for (int got; (got = system_call(READ, 0, input_table + size, sizeof input_table - size)) > 0;)
        size += got;
    __inputs = size ? input_table : NULL;
    for (size_t i = 0; i < sizeof arenas; i++)
        ((volatile char *)arenas)[i] = (char)(i * 37 + 1);
    exit(main());
}
