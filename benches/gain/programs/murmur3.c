/* MurmurHash3 of the buffer. */
#define REPEATS 64
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    uint32_t h = 0;
    for (int i = 0; i < WORDS; i++) {
        uint32_t k = data[i] * 0xcc9e2d51;
        h ^= ROTL(k, 15) * 0x1b873593;
        h = ROTL(h, 13) * 5 + 0xe6546b64;
    }
    h ^= 4 * WORDS;
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    data[0] = h ^ h >> 16;
}
