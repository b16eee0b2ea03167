/* AES's MixColumns, a column to a word. */
#define REPEATS 32
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    for (int i = 0; i < WORDS; i++) {
        uint32_t x = data[i];
        uint32_t doubled = (x & 0x7f7f7f7f) << 1 ^ (x >> 7 & 0x01010101) * 0x1b;
        data[i] = doubled ^ ROTR(doubled ^ x, 8) ^ ROTR(x, 16) ^ ROTR(x, 24);
    }
}
