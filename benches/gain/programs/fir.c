/* An 8-tap filter in Q15, with rounding and saturation. */
#define REPEATS 24
#include "driver.h"

static const int16_t taps[8] = {-1200, 2500, 9100, 14800, 14800, 9100, 2500, -1200};

void kernel(uint32_t data[WORDS]) {
    for (int i = 0; i + 8 <= WORDS; i++) {
        int32_t sum = 1 << 14;
        for (int tap = 0; tap < 8; tap++)
            sum += taps[tap] * (int16_t)data[i + tap];
        sum >>= 15;
        data[i] = (uint32_t)(sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum);
    }
}
