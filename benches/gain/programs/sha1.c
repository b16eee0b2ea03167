/* SHA-1's compression function. */
#define REPEATS 32
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    uint32_t w[80], a = data[16], b = data[17], c = data[18], d = data[19], e = data[20];
    for (int i = 0; i < 16; i++)
        w[i] = data[i];
    for (int i = 16; i < 80; i++)
        w[i] = ROTL(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
#define ROUNDS(first, f, k)                                 \
    for (int i = first; i < first + 20; i++) {              \
        uint32_t t = ROTL(a, 5) + (f) + e + k + w[i];       \
        e = d, d = c, c = ROTL(b, 30), b = a, a = t;        \
    }
    ROUNDS(0, (b & c) | (~b & d), 0x5a827999)
    ROUNDS(20, b ^ c ^ d, 0x6ed9eba1)
    ROUNDS(40, (b & c) | (b & d) | (c & d), 0x8f1bbcdc)
    ROUNDS(60, b ^ c ^ d, 0xca62c1d6)
    data[16] += a, data[17] += b, data[18] += c, data[19] += d, data[20] += e;
}
