/* Fills a buffer, applies a program's `kernel` to it again and again, and returns a checksum. */
#include <stdint.h>

#define WORDS 64
#define ROTL(x, n) ((x) << (n) | (x) >> (8 * sizeof(x) - (n)))
#define ROTR(x, n) ((x) >> (n) | (x) << (8 * sizeof(x) - (n)))

__attribute__((noinline)) void kernel(uint32_t data[WORDS]);

uint32_t seed = 1, buffer[WORDS];

int main(void) {
    for (int i = 0; i < WORDS; i++)
        buffer[i] = seed = seed * 1664525 + 1013904223;
    for (volatile int i = 0; i < REPEATS; i++)
        kernel(buffer);
    uint32_t checksum = 0;
    for (int i = 0; i < WORDS; i++)
        checksum = checksum * 31 + buffer[i];
    return (int)checksum;
}
