/* The xoshiro128** generator. */
#define REPEATS 48
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    uint32_t a = data[0], b = data[1], c = data[2], d = data[3];
    for (int i = 0; i < WORDS; i++) {
        data[i] = ROTL(b * 5, 7) * 9;
        uint32_t t = b << 9;
        c ^= a, d ^= b, b ^= c, a ^= d, c ^= t;
        d = ROTL(d, 11);
    }
}
