#include "check.h"

#define BY(T, x, d) mix((T)((T)(x) / (T)(d))), mix((T)((T)(x) % (T)(d)))
#define ALL(x, d) BY(uint32_t, x, d), BY(int32_t, x, d), BY(uint16_t, x, d), BY(int8_t, x, d), BY(uint64_t, x, d), BY(int64_t, x, d)

int main(void) {
    for (unsigned i = 0; i < 100; i++) {
        uint64_t x = sample(i), y = sample(i * 7 % 100);
        ALL(x, 2), ALL(x, 3), ALL(x, 7), ALL(x, -7), ALL(x, 10), ALL(x, 64), ALL(x, -64), ALL(x, 641);
        ALL(x, 1000000007), ALL(x, 0x80000003);
        BY(int32_t, x, INT32_MIN), BY(int32_t, x, INT32_MAX), BY(uint32_t, x, UINT32_MAX);
        if ((int8_t)y != 0 && (int8_t)y != -1)
            ALL(x, y);
        /* An estimated quotient is most easily off by one beside a multiple. */
        for (uint64_t divisor = y; divisor; divisor >>= 7) {
            uint32_t low = (uint32_t)divisor | !(uint32_t)divisor;
            for (int beside = -1; beside <= 1; beside++)
                BY(uint64_t, x / divisor * divisor + beside, divisor), BY(uint32_t, (uint32_t)x / low * low + beside, low);
        }
    }
    return (int)checksum;
}
