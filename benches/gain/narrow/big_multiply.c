/* Schoolbook multiplication of 1,024-bit numbers. */
#include <stdint.h>
static uint32_t x[32], y[32], z[64];
volatile int limbs = 32;
__attribute__((noinline)) void multiply(uint32_t *r, const uint32_t *a, const uint32_t *b, int n) {
    for (int i = 0; i < n; i++) {
        uint64_t carry = 0;
        uint32_t factor = b[i];
        for (int j = 0; j < n; j++) {
            carry += (uint64_t)a[j] * factor + r[i + j];
            r[i + j] = carry;
            carry >>= 32;
        }
        r[i + n] = carry;
    }
}
int main(void) {
    uint32_t s = 1;
    for (int i = 0; i < 32; i++) x[i] = s = s * 1664525 + 1013904223, y[i] = s * s;
    for (int round = 0; round < 6; round++) multiply(z, x, y, limbs), x[round] = z[40], s = s * 31 + z[63];
    return s >> 1;
}
