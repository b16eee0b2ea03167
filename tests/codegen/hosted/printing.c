/* The printf family, the other ways to print, and atexit. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stdout, format, arguments);
    va_end(arguments);
}

static void first(void) { puts("registered first"); }
static void second(void) { puts("registered second"); }

int main(void) {
    static const float floats[] = {0, -0.0f, 0.5f, 2.5f, 0.1f, -999.9996f, 1e-5f, 16777216, 3.4e38f, 1.2e-38f, 1 / 0.0f};
    char text[16];
    int count;
    atexit(first);
    atexit(second);
    printf("plain\n");
    printf("%c", '>');
    printf("%s\n", "text");
    printf("%d %i %u %x %X %o %%\n", -2147483647 - 1, 42, 4294967295u, 0xbeef, 0xbeef, 8);
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%#x] [%#o] [%.0d]\n", 42, 42, -42, 42, 42, 7, 255, 8, 0);
    printf("%hhd %hu %ld %zu %lld %" PRIx64 " %d\n", 200, 70000, -5L, strlen("four"), -1234567890123456789, UINT64_MAX, 1);
    printf("[%8s] [%-8s] [%.2s] [%*.*s]%n\n", "ab", "ab", "abc", 5, 1, "xy", &count);
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++)
        note("%f %.0f %12.3e %g %.10G %d\n", floats[i], floats[i], floats[i], floats[i], floats[i], count);
    count = snprintf(text, sizeof text, "%s-%020d", "cut", 5);
    printf("%d %s\n", count, text);
    sprintf(text, "%04x", 0xabc);
    fputs(text, stdout);
    fputc('!', stdout);
    fwrite("\0binary\n", 1, 8, stdout);
    fprintf(stderr, "to stderr %d\n", 2);
    errno = ENOENT;
    perror("reason");
    return 0;
}
