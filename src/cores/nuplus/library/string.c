/* string.h, strings.h and ctype.h. */
#include "library.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

INLINE void copy_upwards(unsigned char *to, const unsigned char *from, size_t count) {
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
        for (; count >= 16; count -= 16, to += 16, from += 16) {
            const word *in = (const word *)from;
            word a = in[0], b = in[1], c = in[2], d = in[3], *out = (word *)to;
            out[0] = a, out[1] = b, out[2] = c, out[3] = d;
        }
        for (; count >= 4; count -= 4, to += 4, from += 4)
            *(word *)to = *(const word *)from;
    }
    while (count--)
        *to++ = *from++;
}

INLINE void move(unsigned char *to, const unsigned char *from, size_t count) {
    if ((uintptr_t)to - (uintptr_t)from >= count)
        copy_upwards(to, from, count);
    else
        while (count--)
            to[count] = from[count];
}

INLINE void fill(unsigned char *at, unsigned char byte, size_t count) {
    for (; count && (uintptr_t)at % 4; count--)
        *at++ = byte;
    for (; count >= 32; count -= 32, at += 32)
        for (int i = 0; i < 8; i++)
            ((word *)at)[i] = byte * 0x01010101u;
    for (; count >= 4; count -= 4, at += 4)
        *(word *)at = byte * 0x01010101u;
    while (count--)
        *at++ = byte;
}

__attribute__((noinline)) void __copy_bytes(void *to, const void *from, size_t count) { copy_upwards(to, from, count); }
__attribute__((noinline)) void __fill_bytes(void *to, int value, size_t count) { fill(to, value, count); }

LIBRARY void *memcpy(void *to, const void *from, size_t count) { return copy_upwards(to, from, count), to; }
LIBRARY void *memmove(void *to, const void *from, size_t count) { return move(to, from, count), to; }
LIBRARY void *memset(void *to, int value, size_t count) { return fill(to, value, count), to; }
LIBRARY void *mempcpy(void *to, const void *from, size_t count) { return __copy_bytes(to, from, count), (char *)to + count; }
LIBRARY void bcopy(const void *from, void *to, size_t count) { memmove(to, from, count); }
LIBRARY void bzero(void *to, size_t count) { __fill_bytes(to, 0, count); }

LIBRARY void *memccpy(void *to, const void *from, int last, size_t count) {
    const unsigned char *in = from;
    for (unsigned char *out = to; count--;)
        if ((*out++ = *in++) == (unsigned char)last)
            return out;
    return NULL;
}

INLINE int compare_bytes(const unsigned char *x, const unsigned char *y, size_t count) {
    for (; count--; x++, y++)
        if (*x != *y)
            return *x - *y;
    return 0;
}

LIBRARY int memcmp(const void *x, const void *y, size_t count) { return compare_bytes(x, y, count); }
/* LLVM turns a memcmp that is only tested for zero into this. */
LIBRARY int bcmp(const void *x, const void *y, size_t count) { return compare_bytes(x, y, count); }

LIBRARY void *memchr(const void *bytes, int wanted, size_t count) {
    for (const unsigned char *at = bytes; count--; at++)
        if (*at == (unsigned char)wanted)
            return (void *)at;
    return NULL;
}

LIBRARY void *memrchr(const void *bytes, int wanted, size_t count) {
    for (const unsigned char *at = bytes; count--;)
        if (at[count] == (unsigned char)wanted)
            return (void *)(at + count);
    return NULL;
}

LIBRARY size_t strlen(const char *text) { return length_of(text); }
LIBRARY size_t strnlen(const char *text, size_t limit) { return length_up_to(text, limit); }

/* From 21 on, LLVM turns a search for a zero word into this. */
LIBRARY size_t wcslen(const wchar_t *text) {
    const wchar_t *end = text;
    while (*end)
        end++;
    return (size_t)(end - text);
}

INLINE int compare_up_to(const char *x, const char *y, size_t count, int ignores_case) {
    for (; count--; x++, y++) {
        int left = (unsigned char)*x, right = (unsigned char)*y;
        int difference = ignores_case ? lower(left) - lower(right) : left - right;
        if (difference || !left)
            return difference;
    }
    return 0;
}

LIBRARY int strcmp(const char *x, const char *y) { return compare_texts(x, y); }
LIBRARY int strcoll(const char *x, const char *y) { return compare_texts(x, y); }
LIBRARY int strncmp(const char *x, const char *y, size_t count) { return compare_up_to(x, y, count, 0); }
LIBRARY int strcasecmp(const char *x, const char *y) { return compare_up_to(x, y, SIZE_MAX, 1); }
LIBRARY int strncasecmp(const char *x, const char *y, size_t count) { return compare_up_to(x, y, count, 1); }

INLINE char *copy_text(char *to, const char *from) {
    while ((*to = *from++))
        to++;
    return to;
}

static char *copy_padded(char *to, const char *from, size_t count) {
    size_t length = length_up_to(from, count);
    __copy_bytes(to, from, length);
    __fill_bytes(to + length, 0, count - length);
    return to + length;
}

static char *copy_terminated(char *to, const char *from, size_t length) {
    __copy_bytes(to, from, length);
    to[length] = 0;
    return to;
}

/* The program frees this, so it comes from the program's malloc. */
static char *duplicate(const char *text, size_t length) {
    char *copy = malloc(length + 1);
    return copy ? copy_terminated(copy, text, length) : NULL;
}

LIBRARY char *stpcpy(char *to, const char *from) { return copy_text(to, from); }
LIBRARY char *strcpy(char *to, const char *from) { return copy_text(to, from), to; }
LIBRARY char *strcat(char *to, const char *from) { return copy_text(to + length_of(to), from), to; }
LIBRARY char *stpncpy(char *to, const char *from, size_t count) { return copy_padded(to, from, count); }
LIBRARY char *strncpy(char *to, const char *from, size_t count) { return copy_padded(to, from, count), to; }
LIBRARY char *strdup(const char *text) { return duplicate(text, length_of(text)); }
LIBRARY char *strndup(const char *text, size_t limit) { return duplicate(text, length_up_to(text, limit)); }

LIBRARY char *strncat(char *to, const char *from, size_t count) {
    copy_terminated(to + length_of(to), from, length_up_to(from, count));
    return to;
}

LIBRARY size_t strxfrm(char *to, const char *from, size_t count) {
    size_t length = length_of(from);
    __copy_bytes(to, from, smaller(length + 1, count));
    return length;
}

INLINE char *find_first(const char *text, int wanted) {
    for (; *text != (char)wanted; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

static char *find_last(const char *text, int wanted) {
    const char *last = NULL;
    do
        if (*text == (char)wanted)
            last = text;
    while (*text++);
    return (char *)last;
}

LIBRARY char *strchr(const char *text, int wanted) { return find_first(text, wanted); }
LIBRARY char *index(const char *text, int wanted) { return find_first(text, wanted); }
LIBRARY char *strrchr(const char *text, int wanted) { return find_last(text, wanted); }
LIBRARY char *rindex(const char *text, int wanted) { return find_last(text, wanted); }

LIBRARY char *strstr(const char *text, const char *wanted) {
    for (size_t length = length_of(wanted); compare_up_to(text, wanted, length, 0); text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

/* Passes the characters that are in the set, or those that are not. */
SHARED char *skip(const char *text, const char *set, int members) {
    while (*text && (find_first(set, *text) != NULL) == members)
        text++;
    return (char *)text;
}

LIBRARY size_t strspn(const char *text, const char *set) { return (size_t)(skip(text, set, 1) - text); }
LIBRARY size_t strcspn(const char *text, const char *set) { return (size_t)(skip(text, set, 0) - text); }

LIBRARY char *strpbrk(const char *text, const char *set) {
    char *found = skip(text, set, 0);
    return *found ? found : NULL;
}

static char *next_token(char *text, const char *separators, char **rest) {
    char *start = skip(text ? text : *rest, separators, 1);
    *rest = skip(start, separators, 0);
    if (**rest)
        *(*rest)++ = 0;
    return *start ? start : NULL;
}

LIBRARY char *strtok_r(char *text, const char *separators, char **rest) { return next_token(text, separators, rest); }
LIBRARY char *strtok(char *text, const char *separators) { return next_token(text, separators, &__this_thread()->next_token); }

LIBRARY char *strsep(char **rest, const char *separators) {
    char *start = *rest;
    if (start) {
        char *end = skip(start, separators, 0);
        *rest = *end ? end + 1 : NULL;
        *end = 0;
    }
    return start;
}

const char *__error_text(int error) {
    switch (error) {
    case 0: return "Success";
    case ENOENT: return "No such file or directory";
    case EIO: return "Input/output error";
    case EBADF: return "Bad file descriptor";
    case ENOMEM: return "Cannot allocate memory";
    case EEXIST: return "File exists";
    case EINVAL: return "Invalid argument";
    case EDOM: return "Numerical argument out of domain";
    case ERANGE: return "Numerical result out of range";
    default: return "Unknown error";
    }
}

LIBRARY char *strerror(int error) { return (char *)__error_text(error); }
LIBRARY int ffs(int x) { return x ? __builtin_ctz(x) + 1 : 0; }

INLINE int is_alphanumeric(int c) { return within(c | 32, 'a', 'z') || within(c, '0', '9'); }
LIBRARY int isdigit(int c) { return within(c, '0', '9'); }
LIBRARY int islower(int c) { return within(c, 'a', 'z'); }
LIBRARY int isupper(int c) { return within(c, 'A', 'Z'); }
LIBRARY int isalpha(int c) { return within(c | 32, 'a', 'z'); }
LIBRARY int isalnum(int c) { return is_alphanumeric(c); }
LIBRARY int isxdigit(int c) { return within(c | 32, 'a', 'f') || within(c, '0', '9'); }
LIBRARY int isspace(int c) { return is_space(c); }
LIBRARY int isblank(int c) { return c == ' ' || c == '\t'; }
LIBRARY int iscntrl(int c) { return within(c, 0, 31) || c == 127; }
LIBRARY int isprint(int c) { return within(c, ' ', '~'); }
LIBRARY int isgraph(int c) { return within(c, '!', '~'); }
LIBRARY int ispunct(int c) { return within(c, '!', '~') && !is_alphanumeric(c); }
LIBRARY int isascii(int c) { return within(c, 0, 127); }
LIBRARY int toascii(int c) { return c & 127; }
LIBRARY int tolower(int c) { return lower(c); }
LIBRARY int toupper(int c) { return within(c, 'a', 'z') ? c - 32 : c; }
