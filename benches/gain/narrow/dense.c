/* A dense layer of a quantised network: 24 outputs of 96 inputs. */
#include <stdint.h>
static int8_t weights[24 * 96], input[96], output[24];
volatile int inputs = 96, outputs = 24;
__attribute__((noinline)) void dense(const int8_t *w, const int8_t *x, int8_t *y, int n, int m) {
    for (int o = 0; o < m; o++) {
        int32_t sum = 0;
        for (int i = 0; i < n; i++) sum += w[o * n + i] * x[i];
        y[o] = sum >> 10;
    }
}
int main(void) {
    uint32_t s = 1;
    for (int i = 0; i < 24 * 96; i++) weights[i] = input[i % 64] = (s = s * 1664525 + 1013904223) >> 24;
    for (int round = 0; round < 12; round++) dense(weights, input, output, inputs, outputs), input[round] = output[round], s = s * 31 + output[23];
    return s >> 1;
}
