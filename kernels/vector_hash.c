/* Sixteen MurmurHash3-style hashes at once, one in each lane. Returns a checksum of them. */
#include <stdint.h>

#define ROWS 32
#define REPEATS 32

typedef uint32_t lanes __attribute__((vector_size(64)));

#define ROTL(x, n) ((x) << (n) | (x) >> (32 - (n)))

lanes rows[ROWS];
lanes hashes = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

void hash_rows(lanes *state, const lanes *data, int count) {
    lanes h = *state;
    for (int i = 0; i < count; i++) {
        lanes k = data[i] * 0xcc9e2d51;
        h ^= ROTL(k, 15) * 0x1b873593;
        h = ROTL(h, 13) * 5 + 0xe6546b64;
    }
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    *state = h ^ h >> 16;
}

int main(void) {
    lanes seeds = hashes;
    for (int i = 0; i < ROWS; i++)
        rows[i] = seeds = seeds * 1664525 + 1013904223;
    for (int repeat = 0; repeat < REPEATS; repeat++)
        hash_rows(&hashes, rows, ROWS);
    uint32_t checksum = 0;
    for (int lane = 0; lane < 16; lane++)
        checksum = checksum * 31 + hashes[lane];
    return (int)checksum;
}
