/* Speck's 27 rounds over 18 blocks, with the first words as round keys. */
#define REPEATS 16
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    for (int block = 28; block < WORDS; block += 2) {
        uint32_t x = data[block], y = data[block + 1];
        for (int round = 0; round < 27; round++) {
            x = (ROTR(x, 8) + y) ^ data[round];
            y = ROTL(y, 3) ^ x;
        }
        data[block] = x, data[block + 1] = y;
    }
}
