/* The Salsa20 core. */
#define REPEATS 32
#include "driver.h"

#define QUARTER(a, b, c, d)                                        \
    (x[b] ^= ROTL(x[a] + x[d], 7), x[c] ^= ROTL(x[b] + x[a], 9),   \
     x[d] ^= ROTL(x[c] + x[b], 13), x[a] ^= ROTL(x[d] + x[c], 18))

void kernel(uint32_t data[WORDS]) {
    uint32_t x[16];
    for (int i = 0; i < 16; i++)
        x[i] = data[i];
    for (int i = 0; i < 10; i++) {
        QUARTER(0, 4, 8, 12), QUARTER(5, 9, 13, 1), QUARTER(10, 14, 2, 6), QUARTER(15, 3, 7, 11);
        QUARTER(0, 1, 2, 3), QUARTER(5, 6, 7, 4), QUARTER(10, 11, 8, 9), QUARTER(15, 12, 13, 14);
    }
    for (int i = 0; i < 16; i++)
        data[i] += x[i];
}
