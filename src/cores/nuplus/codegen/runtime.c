/* What compiled programs may call. A program's own definitions take precedence. */
#include <stddef.h>
#include <stdint.h>

#define LIBRARY __attribute__((weak))
#define INLINE static inline __attribute__((always_inline))

typedef uint32_t __attribute__((may_alias)) word;

/* One round for each bit of the quotient. Division by zero gives all ones, as in hardware. */
#define DIVIDERS(U, S, CLZ, suffix)                                                       \
    INLINE U divide_##suffix(U rest, U divisor, int remainder) {                          \
        if (divisor > rest)                                                               \
            return remainder ? rest : 0;                                                  \
        if (divisor == 0)                                                                 \
            return remainder ? rest : (U)-1;                                              \
        int shift = CLZ(divisor) - CLZ(rest);                                             \
        U quotient = 0;                                                                   \
        divisor <<= shift;                                                                \
        _Pragma("nounroll") do {                                                          \
            U fits = rest >= divisor;                                                     \
            rest -= fits ? divisor : 0;                                                   \
            quotient += quotient + fits;                                                  \
            divisor >>= 1;                                                                \
        } while (shift--);                                                                \
        return remainder ? rest : quotient;                                               \
    }                                                                                     \
    INLINE U size_##suffix(S x) { return x < 0 ? -(U)x : (U)x; }                          \
    LIBRARY U __udiv##suffix(U x, U y) { return divide_##suffix(x, y, 0); }               \
    LIBRARY U __umod##suffix(U x, U y) { return divide_##suffix(x, y, 1); }               \
    LIBRARY S __div##suffix(S x, S y) {                                                   \
        U quotient = divide_##suffix(size_##suffix(x), size_##suffix(y), 0);              \
        return (S)((x ^ y) < 0 && y != 0 ? -quotient : quotient);                         \
    }                                                                                     \
    LIBRARY S __mod##suffix(S x, S y) {                                                   \
        U rest = divide_##suffix(size_##suffix(x), size_##suffix(y), 1);                  \
        return (S)(x < 0 ? -rest : rest);                                                 \
    }

DIVIDERS(uint32_t, int32_t, __builtin_clz, si3)
DIVIDERS(uint64_t, int64_t, __builtin_clzll, di3)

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

LIBRARY void *memcpy(void *to, const void *from, size_t count) {
    copy_upwards(to, from, count);
    return to;
}

LIBRARY void *memmove(void *to, const void *from, size_t count) {
    if ((uintptr_t)to - (uintptr_t)from >= count)
        copy_upwards(to, from, count);
    else
        while (count--)
            ((char *)to)[count] = ((const char *)from)[count];
    return to;
}

LIBRARY void *memset(void *to, int value, size_t count) {
    unsigned char *at = to, byte = (unsigned char)value;
    for (; count && (uintptr_t)at % 4; count--)
        *at++ = byte;
    for (; count >= 32; count -= 32, at += 32)
        for (int i = 0; i < 8; i++)
            ((word *)at)[i] = byte * 0x01010101u;
    for (; count >= 4; count -= 4, at += 4)
        *(word *)at = byte * 0x01010101u;
    while (count--)
        *at++ = byte;
    return to;
}

LIBRARY int memcmp(const void *left, const void *right, size_t count) {
    for (const unsigned char *x = left, *y = right; count--; x++, y++)
        if (*x != *y)
            return *x - *y;
    return 0;
}

/* LLVM turns a memcmp that is only tested for zero into this. */
LIBRARY int bcmp(const void *left, const void *right, size_t count) {
    return memcmp(left, right, count);
}

LIBRARY void *memchr(const void *bytes, int wanted, size_t count) {
    for (const unsigned char *at = bytes; count--; at++)
        if (*at == (unsigned char)wanted)
            return (void *)at;
    return NULL;
}

LIBRARY size_t strnlen(const char *text, size_t limit) {
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

LIBRARY size_t strlen(const char *text) {
    const char *end = text;
    while (*end)
        end++;
    return (size_t)(end - text);
}

/* From 21 on, LLVM turns a search for a zero word into this. */
LIBRARY size_t wcslen(const wchar_t *text) {
    const wchar_t *end = text;
    while (*end)
        end++;
    return (size_t)(end - text);
}

LIBRARY int strncmp(const char *x, const char *y, size_t count) {
    for (; count--; x++, y++)
        if (*x != *y || !*x)
            return (unsigned char)*x - (unsigned char)*y;
    return 0;
}

LIBRARY int strcmp(const char *x, const char *y) {
    while (*x && *x == *y)
        x++, y++;
    return (unsigned char)*x - (unsigned char)*y;
}

LIBRARY char *stpcpy(char *to, const char *from) {
    while ((*to = *from++))
        to++;
    return to;
}

LIBRARY char *strcpy(char *to, const char *from) {
    stpcpy(to, from);
    return to;
}

LIBRARY char *strncpy(char *to, const char *from, size_t count) {
    size_t length = strnlen(from, count);
    memset(to + length, 0, count - length);
    return memcpy(to, from, length);
}

LIBRARY char *strcat(char *to, const char *from) {
    stpcpy(to + strlen(to), from);
    return to;
}

LIBRARY char *strncat(char *to, const char *from, size_t count) {
    char *end = to + strlen(to);
    size_t length = strnlen(from, count);
    memcpy(end, from, length);
    end[length] = 0;
    return to;
}

LIBRARY char *strchr(const char *text, int wanted) {
    for (; *text != (char)wanted; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

LIBRARY char *strrchr(const char *text, int wanted) {
    const char *last = NULL;
    do
        if (*text == (char)wanted)
            last = text;
    while (*text++);
    return (char *)last;
}

LIBRARY char *strstr(const char *text, const char *wanted) {
    size_t length = strlen(wanted);
    for (; strncmp(text, wanted, length); text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

LIBRARY size_t strspn(const char *text, const char *set) {
    size_t length = 0;
    while (text[length] && strchr(set, text[length]))
        length++;
    return length;
}

LIBRARY size_t strcspn(const char *text, const char *set) {
    size_t length = 0;
    while (!strchr(set, text[length]))
        length++;
    return length;
}

LIBRARY char *strpbrk(const char *text, const char *set) {
    text += strcspn(text, set);
    return *text ? (char *)text : NULL;
}

LIBRARY char *strtok(char *text, const char *separators) {
    static char *rest;
    char *start = text ? text : rest;
    start += strspn(start, separators);
    rest = start + strcspn(start, separators);
    if (*rest)
        *rest++ = 0;
    return *start ? start : NULL;
}

INLINE int within(int c, int first, int last) { return (unsigned)(c - first) <= (unsigned)(last - first); }
LIBRARY int isdigit(int c) { return within(c, '0', '9'); }
LIBRARY int islower(int c) { return within(c, 'a', 'z'); }
LIBRARY int isupper(int c) { return within(c, 'A', 'Z'); }
LIBRARY int isalpha(int c) { return within(c | 32, 'a', 'z'); }
LIBRARY int isalnum(int c) { return within(c | 32, 'a', 'z') || within(c, '0', '9'); }
LIBRARY int isxdigit(int c) { return within(c | 32, 'a', 'f') || within(c, '0', '9'); }
LIBRARY int isspace(int c) { return c == ' ' || within(c, '\t', '\r'); }
LIBRARY int isprint(int c) { return within(c, ' ', '~'); }
LIBRARY int tolower(int c) { return within(c, 'A', 'Z') ? c + 32 : c; }
LIBRARY int toupper(int c) { return within(c, 'a', 'z') ? c - 32 : c; }

LIBRARY int abs(int x) { return x < 0 ? -x : x; }
LIBRARY long labs(long x) { return x < 0 ? -x : x; }
LIBRARY long long llabs(long long x) { return x < 0 ? -x : x; }

LIBRARY void abort(void) { __builtin_trap(); }
