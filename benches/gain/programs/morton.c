/* Interleaves the bits of each word's halves. */
#define REPEATS 32
#include "driver.h"

static uint32_t spread(uint32_t x) {
    x = (x | x << 8) & 0x00ff00ff;
    x = (x | x << 4) & 0x0f0f0f0f;
    x = (x | x << 2) & 0x33333333;
    return (x | x << 1) & 0x55555555;
}

void kernel(uint32_t data[WORDS]) {
    for (int i = 0; i < WORDS; i++)
        data[i] = spread(data[i] & 0xffff) | spread(data[i] >> 16) << 1;
}
