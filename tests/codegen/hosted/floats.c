/* Comparisons and conversions at the values where the stock FPU is wrong, scalar and in vectors. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef float floats __attribute__((vector_size(64)));
typedef int32_t ints __attribute__((vector_size(64)));

volatile uint32_t patterns[16] = {0x00000000, 0x80000000, 0x3f800000, 0xbf800000, 0xc0000000, 0x43200000,
                                  0xc37f8000, 0x3effffff, 0x4effffff, 0xcf000000, 0x00800000, 0x00800001,
                                  0x7f800000, 0xff800000, 0x7fc00000, 0x42ff0000};
volatile int32_t integers[16] = {0, 1, -1, 160, 16777217, 33554431, -33554431, 33554429, 0x7fffffff, -0x7fffffff - 1,
                                 67108859, 0x7fffff7f, 123456789, -65536, 65535, -987654321};

static float at(int index) {
    uint32_t word = patterns[index];
    float value;
    memcpy(&value, &word, 4);
    return value;
}

static unsigned bits(float value) {
    uint32_t word;
    memcpy(&word, &value, 4);
    return word;
}

int main(void) {
    floats all, turned;
    ints whole;
    for (int i = 0; i < 16; i++) {
        all[i] = at(i), turned[i] = at((i + 1) % 16), whole[i] = integers[i];
        for (int j = 0; j < 16; j++) {
            float x = at(i), y = at(j);
            printf("%03x", (x < y) | (x <= y) << 1 | (x > y) << 2 | (x >= y) << 3 | (x == y) << 4 | (x != y) << 5 |
                               !(x < y) << 6 | __builtin_isunordered(x, y) << 7 | __builtin_islessgreater(x, y) << 8);
        }
        int32_t n = integers[i];
        printf(" %x %x %x %x %x", bits(n), bits((uint32_t)n), bits((short)n), bits(n * 1000003ll), bits((uint64_t)n));
        float x = at(i);
        printf(" %d%d%d %x", !!__builtin_isnan(x), !!__builtin_isinf(x), !!__builtin_isnormal(x), bits(__builtin_copysignf(2.5f, -x)));
        if (i < 10) printf(" %d %u %lld %x", (int)x, (unsigned)__builtin_fabsf(x), (long long)(x * 1000), bits(x / 3 - x * x + 0.1f));
        putchar('\n');
    }
    floats converted = __builtin_convertvector(whole, floats), mixed = converted * 0.25f - converted / 7;
    ints less = all < turned, differs = all != turned, back = __builtin_convertvector(converted / 2 + 79.75f, ints);
    for (int i = 0; i < 16; i++) printf("%x %x %d %d %d\n", bits(converted[i]), bits(mixed[i]), less[i], differs[i], back[i]);
    return 0;
}
