/* A recursive second-order filter in Q14, with saturation. */
#define REPEATS 32
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    int32_t x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (int i = 0; i < WORDS; i++) {
        int32_t x = (int16_t)data[i];
        int32_t y = (3384 * x + 6769 * x1 + 3384 * x2 + 6054 * y1 - 3208 * y2 + 8192) >> 14;
        y = y > 32767 ? 32767 : y < -32768 ? -32768 : y;
        x2 = x1, x1 = x, y2 = y1, y1 = y;
        data[i] = (uint32_t)y;
    }
}
