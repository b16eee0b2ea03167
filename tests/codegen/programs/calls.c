#include <stdarg.h>
#include <stdlib.h>

#include "check.h"

struct pair { int16_t x; uint32_t y; };
struct node { const struct node *next; uint32_t (*apply)(uint32_t); const char *name; };

NOINLINE uint32_t ackermann(uint32_t m, uint32_t n) {
    return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

#define FOUR(p) uint64_t p##0, uint64_t p##1, uint64_t p##2, uint64_t p##3
#define SUM(p) (p##0 + 3 * p##1 + 5 * p##2 + 7 * p##3)
#define SAMPLES(i) sample(i), sample(i + 1), sample(i + 2), sample(i + 3)
/* More arguments than there are registers for. */
NOINLINE uint64_t many(int depth, FOUR(a), FOUR(b), FOUR(c), FOUR(d)) {
    uint64_t inner = depth ? many(depth - 1, d0, d1, d2, d3, SAMPLES(9), a3, a2, a1, a0, b0, c1, b2, c3) : 0;
    return inner ^ SUM(a) ^ SUM(b) << 1 ^ SUM(c) << 2 ^ SUM(d) << 3;
}

NOINLINE struct pair swapped(struct pair p) { return (struct pair){(int16_t)p.y, (uint32_t)p.x}; }

/* Two words that are no 64-bit integer are not aligned like one. */
NOINLINE void unnamed(int first, ...) {
    va_list list;
    va_start(list, first);
    mix(va_arg(list, int)), mix(va_arg(list, struct pair).y), mix(va_arg(list, uint64_t)), mix(va_arg(list, int));
    va_end(list);
}

int (*volatile magnitude)(int) = abs;

/* A frame far beyond the reach of an offset. */
NOINLINE uint32_t deep(unsigned depth) {
    volatile uint32_t table[20000];
    table[0] = depth, table[19999] = ~depth, table[300 * depth + 1] = 5;
    return (depth ? deep(depth - 1) : 0) * 3 + table[0] * table[19999] + table[300 * depth + 1];
}

/* A loop with two entries. */
NOINLINE uint32_t tangled(uint32_t x) {
    if (x & 1)
        goto odd;
    while (x > 9) {
        mix(x /= 3);
    odd:
        mix(x >>= 1);
    }
    return x;
}

static uint32_t twice(uint32_t x) { return 2 * x; }
const struct node last = {0, twice, "last"}, first = {&last, tangled, &"the first"[4]};
const struct node *volatile list = &first;

int main(void) {
    mix(ackermann(2, sample(1) + 2)), mix(deep(5));
    uint64_t squares = 0;
    for (uint64_t i = 0, count = sample(1) + 99; i < count; i++)
        squares += i * i;
    mix(squares);
    mix(many(2, SAMPLES(0), SAMPLES(4), SAMPLES(20), SAMPLES(30)));
    for (unsigned i = 0; i < 20; i++) {
        struct pair p = swapped((struct pair){(int16_t)sample(i), (uint32_t)sample(i + 1)});
        mix(magnitude(p.x)), unnamed(0, p.x, p, sample(i), 4);
        for (const struct node *node = list; node; node = node->next)
            mix(node->apply(p.y)), mix(node->name[i & 3]);
    }
    return (int)checksum;
}
