/* For each word, the least Hamming distance to another. */
#define REPEATS 2
#include "driver.h"

void kernel(uint32_t data[WORDS]) {
    for (int i = 0; i < WORDS / 2; i++) {
        int nearest = 32;
        for (int j = WORDS / 2; j < WORDS; j++) {
            int distance = __builtin_popcount(data[i] ^ data[j]);
            nearest = distance < nearest ? distance : nearest;
        }
        data[i] += (uint32_t)nearest;
    }
}
