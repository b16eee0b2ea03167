/* XTEA over 30 blocks, keyed by the first four words. */
#define REPEATS 4
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    for (int block = 4; block < WORDS; block += 2) {
        uint32_t x = data[block], y = data[block + 1], sum = 0;
        for (int round = 0; round < 32; round++) {
            x += ((y << 4 ^ y >> 5) + y) ^ (sum + data[sum & 3]);
            sum += 0x9e3779b9;
            y += ((x << 4 ^ x >> 5) + x) ^ (sum + data[sum >> 11 & 3]);
        }
        data[block] = x, data[block + 1] = y;
    }
}
