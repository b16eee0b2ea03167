/* ChaCha20 (RFC 8439), encrypting a buffer again and again. Returns a checksum of it. */
#include <stdint.h>

#define BLOCKS 24

static uint32_t rotl(uint32_t x, int n) { return x << n | x >> (32 - n); }

#define QUARTER_ROUND(a, b, c, d)                 \
    (x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 16),  \
     x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 12),  \
     x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 8),   \
     x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 7))

void chacha20_block(const uint32_t state[16], uint32_t data[16]) {
    uint32_t x[16];
    for (int i = 0; i < 16; i++)
        x[i] = state[i];
    for (int round = 0; round < 20; round += 2) {
        QUARTER_ROUND(0, 4, 8, 12);
        QUARTER_ROUND(1, 5, 9, 13);
        QUARTER_ROUND(2, 6, 10, 14);
        QUARTER_ROUND(3, 7, 11, 15);
        QUARTER_ROUND(0, 5, 10, 15);
        QUARTER_ROUND(1, 6, 11, 12);
        QUARTER_ROUND(2, 7, 8, 13);
        QUARTER_ROUND(3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++)
        data[i] ^= x[i] + state[i];
}

/* The constant, the key, the block counter and the nonce. */
uint32_t state[16] = {
    0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c,
    0x13121110, 0x17161514, 0x1b1a1918, 0x1f1e1d1c, 0x00000001, 0x09000000, 0x4a000000, 0x00000000,
};
uint32_t data[16];

int main(void) {
    for (int block = 0; block < BLOCKS; block++) {
        chacha20_block(state, data);
        state[12]++;
    }
    uint32_t checksum = 0;
    for (int i = 0; i < 16; i++)
        checksum = checksum * 31 + data[i];
    return (int)checksum;
}
