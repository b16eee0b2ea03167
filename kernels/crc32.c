/* CRC-32 (IEEE 802.3), a bit at a time, of a pseudo-random buffer repeated. Returns the CRC. */
#include <stdint.h>

#define WORDS 32
#define REPEATS 16

uint32_t crc32(uint32_t crc, const uint8_t *data, int length) {
    crc = ~crc;
    for (int i = 0; i < length; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
    }
    return ~crc;
}

uint32_t seed = 1;
uint32_t buffer[WORDS];

int main(void) {
    for (int i = 0; i < WORDS; i++)
        buffer[i] = seed = seed * 1664525 + 1013904223;
    uint32_t crc = 0;
    for (int i = 0; i < REPEATS; i++)
        crc = crc32(crc, (const uint8_t *)buffer, sizeof buffer);
    return (int)crc;
}
