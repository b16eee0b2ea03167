/* A median-of-three filter. */
#define REPEATS 32
#include "driver.h"

static uint32_t least(uint32_t x, uint32_t y) { return x < y ? x : y; }
static uint32_t most(uint32_t x, uint32_t y) { return x > y ? x : y; }

void kernel(uint32_t data[WORDS]) {
    for (int i = 0; i + 3 <= WORDS; i++)
        data[i] = most(least(data[i], data[i + 1]), least(most(data[i], data[i + 1]), data[i + 2]));
}
