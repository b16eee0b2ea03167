#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof array / sizeof *array)
#define ONE_OF(...) ((const char *[]){__VA_ARGS__})[below(COUNT(((const char *[]){__VA_ARGS__})))]

static uint32_t next(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static uint32_t below(uint32_t limit) { return next() % limit; }

static uint64_t any_integer(void) {
    uint64_t value = next();
    value = value << 32 | next();
    value >>= below(64);
    return below(4) ? value : -value;
}

static float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, 4);
    return x;
}

static unsigned bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, 4);
    return bits;
}

/* Often near 1, or with few bits, so that ties and exact results occur. */
static float any_float(void) {
    static const uint32_t special[] = {0, 0x3f800000, 0x3f000000, 0x40000000, 0x41200000, 0x7f800000, 0x7fc00000, 0x7f7fffff, 0x800000};
    uint32_t sign = below(2) << 31, fraction = below(1 << 23);
    if (!below(16))
        return float_of(sign | special[below(COUNT(special))]);
    if (!below(3))
        fraction &= -(1u << below(24));
    uint32_t exponent = !below(4) ? below(255) : below(2) ? 124 + below(6) : 110 + below(42);
    return float_of(sign | exponent << 23 | fraction);
}
