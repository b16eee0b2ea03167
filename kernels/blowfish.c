/* Blowfish's 16 Feistel rounds over pseudo-random boxes, chained. Returns a checksum. */
#include <stdint.h>

#define BLOCKS 192

uint32_t subkeys[18];
uint32_t boxes[4][256];

static uint32_t feistel(uint32_t x) {
    uint32_t mixed = boxes[0][x >> 24] + boxes[1][x >> 16 & 255];
    return (mixed ^ boxes[2][x >> 8 & 255]) + boxes[3][x & 255];
}

void blowfish_encrypt(uint32_t block[2]) {
    uint32_t left = block[0], right = block[1];
    for (int round = 0; round < 16; round += 2) {
        left ^= subkeys[round];
        right ^= feistel(left) ^ subkeys[round + 1];
        left ^= feistel(right);
    }
    block[0] = right ^ subkeys[17];
    block[1] = left ^ subkeys[16];
}

uint32_t seed = 1;

int main(void) {
    for (int i = 0; i < 18; i++)
        subkeys[i] = seed = seed * 1664525 + 1013904223;
    for (int box = 0; box < 4; box++)
        for (int i = 0; i < 256; i++)
            boxes[box][i] = seed = seed * 1664525 + 1013904223;
    uint32_t block[2] = {0x01234567, 0x89abcdef};
    for (int i = 0; i < BLOCKS; i++)
        blowfish_encrypt(block);
    return (int)(block[0] ^ block[1]);
}
