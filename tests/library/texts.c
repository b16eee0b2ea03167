/* string.h and ctype.h on random short texts. */
#define _GNU_SOURCE
#include "seeded.h"

#include <ctype.h>
#include <stdlib.h>

static char x[16], y[16], out[48];

static void choose(char *text) {
    memset(text, 0, sizeof x);
    for (int length = below(12); length--;)
        text[length] = "abAB,\xe9"[below(6)];
}

#define NUMBER(value) printf("%s %d\n", #value, (int)(value))
#define ORDER(call) NUMBER((call > 0) - (call < 0))
#define FOUND(call) NUMBER(call ? (char *)call - x : -1)
#define WRITES(call) \
    do { \
        memset(out, '.', sizeof out), strcpy(out, y); \
        char *result = (char *)call; \
        printf("%s %d ", #call, result ? (int)(result - out) : -1); \
        for (size_t i = 0; i < sizeof out; i++) \
            putchar(!out[i] ? '0' : out[i] & 127); \
        putchar('\n'); \
    } while (0)

int main(void) {
    int (*const classes[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph, islower, isprint, ispunct, isspace, isupper, isxdigit, isascii};
    for (int c = EOF; c < 256; c++) {
        for (size_t i = 0; i < COUNT(classes); i++)
            putchar('0' + !!classes[i](c));
        printf(" %d %d %d\n", tolower(c), toupper(c), ffs(c));
    }
    for (int round = 0; round < 1000; round++) {
        choose(x), choose(y);
        size_t n = below(14), offset = below(9);
        char c = "a,\xe9"[below(4)], *rest = out, *last = y + strlen(y) - !!*y;
        ORDER(strcmp(x, y)), ORDER(strncmp(x, y, n)), ORDER(strcasecmp(x, y)), ORDER(strncasecmp(x, y, n)), ORDER(memcmp(x, y, n));
        NUMBER(strnlen(x, n)), NUMBER(strspn(x, y)), NUMBER(strcspn(x, y));
        FOUND(strchr(x, c)), FOUND(strrchr(x, c)), FOUND(memchr(x, c, n)), FOUND(memrchr(x, c, n));
        FOUND(strstr(x, last)), FOUND(strstr(x, "ab")), FOUND(strpbrk(x, last));
        WRITES(strcat(out, x));
        WRITES(strncat(out, x, n));
        WRITES(strncpy(out, x, n));
        WRITES(stpncpy(out, x, n));
        WRITES(mempcpy(out + offset, x, n));
        WRITES(memccpy(out, x, c, n));
        WRITES(memmove(out + offset, out + 4, 2 * n));
        WRITES(memset(out + offset, c, 3 * n));
        WRITES(strcpy(out, strndup(x, n)));
        WRITES((strsep(&rest, ","), rest));
        WRITES((strtok_r(out, ",a", &rest), strtok_r(NULL, ",", &rest)));
    }
    return 0;
}
