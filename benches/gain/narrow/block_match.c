/* Block matching: sums of absolute differences over 16 by 16 pixels. */
#include <stdint.h>
static uint8_t frame[48 * 32], block[16 * 16];
__attribute__((noinline)) int sad(const uint8_t *x, const uint8_t *y, int stride) {
    int sum = 0;
    for (int row = 0; row < 16; row++, x += stride, y += 16)
        for (int i = 0; i < 16; i++) sum += __builtin_abs(x[i] - y[i]);
    return sum;
}
int main(void) {
    uint32_t s = 1;
    for (int i = 0; i < 48 * 32; i++) frame[i] = block[i & 255] = (s = s * 1664525 + 1013904223) >> 24;
    for (int y = 0; y < 16; y += 2)
        for (int x = 0; x < 32; x += 4) s = s * 31 + sad(frame + y * 48 + x, block, 48);
    return s >> 1;
}
