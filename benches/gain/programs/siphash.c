/* SipHash's compression rounds, in 64 bits. */
#define REPEATS 16
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    uint64_t a = 0x736f6d6570736575, b = 0x646f72616e646f6d;
    uint64_t c = 0x6c7967656e657261, d = 0x7465646279746573;
    for (int i = 0; i < WORDS; i += 2) {
        uint64_t m = (uint64_t)data[i + 1] << 32 | data[i];
        d ^= m;
        for (int round = 0; round < 2; round++) {
            a += b, b = ROTL(b, 13) ^ a, a = ROTL(a, 32);
            c += d, d = ROTL(d, 16) ^ c;
            a += d, d = ROTL(d, 21) ^ a;
            c += b, b = ROTL(b, 17) ^ c, c = ROTL(c, 32);
        }
        a ^= m;
    }
    a ^= b ^ c ^ d;
    data[0] = (uint32_t)a, data[1] = (uint32_t)(a >> 32);
}
