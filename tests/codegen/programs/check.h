#include <stdint.h>

#define NOINLINE __attribute__((noinline))

static uint32_t checksum;
static void mix(uint64_t x) { checksum = (checksum ^ (uint32_t)x) * 16777619 + (uint32_t)(x >> 32) + (checksum >> 27); }

/* Corner values first, and then noise of every magnitude. */
NOINLINE static uint64_t sample(unsigned i) {
    static const uint64_t corners[8] = {0, 1, -1ull, 0x7fffffff, 0x80000000, 0xffffffff, 1ull << 63, ~0ull >> 1};
    uint64_t noise = i * 0x9e3779b97f4a7c15u;
    return i < 8 ? corners[i] : i & 1 ? noise >> i % 64 : ~(noise >> i % 64);
}
