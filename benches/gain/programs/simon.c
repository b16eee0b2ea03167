/* Simon's 44 rounds over 10 blocks, with the first words as round keys. */
#define REPEATS 12
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    for (int block = 44; block < WORDS; block += 2) {
        uint32_t x = data[block], y = data[block + 1];
        for (int round = 0; round < 44; round++) {
            uint32_t next = y ^ (ROTL(x, 1) & ROTL(x, 8)) ^ ROTL(x, 2) ^ data[round];
            y = x, x = next;
        }
        data[block] = x, data[block + 1] = y;
    }
}
