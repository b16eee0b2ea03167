/* A Q15 filter of 32 taps, with a 64-bit sum. */
#include <stdint.h>
static int16_t taps[32], samples[160], filtered[128];
volatile int count = 32;
__attribute__((noinline)) void fir(const int16_t *c, const int16_t *x, int16_t *y, int n) {
    for (int o = 0; o < 128; o++) {
        int64_t sum = 0;
        for (int i = 0; i < n; i++) sum += c[i] * x[o + i];
        y[o] = sum >> 18;
    }
}
int main(void) {
    uint32_t s = 1;
    for (int i = 0; i < 160; i++) samples[i] = taps[i & 31] = (s = s * 1664525 + 1013904223) >> 16;
    for (int round = 0; round < 3; round++) fir(taps, samples, filtered, count), taps[round] = filtered[round], s = s * 31 + filtered[127];
    return s >> 1;
}
