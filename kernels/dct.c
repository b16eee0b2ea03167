/* An 8x8 fixed-point DCT-II by rows and columns, applied again and again. Returns a checksum. */
#include <stdint.h>

#define REPEATS 24

/* Cn is cos(n * pi / 16) / 2 with 12 fraction bits. */
enum { C1 = 2009, C2 = 1892, C3 = 1703, C4 = 1448, C5 = 1138, C6 = 784, C7 = 400 };

static int32_t descale(int32_t x) { return (x + 2048) >> 12; }

/* Transforms each row of `in` into a column of `out`. */
void dct_pass(const int32_t in[64], int32_t out[64]) {
    for (int row = 0; row < 8; row++, in += 8, out++) {
        int32_t s0 = in[0] + in[7], s1 = in[1] + in[6], s2 = in[2] + in[5], s3 = in[3] + in[4];
        int32_t d0 = in[0] - in[7], d1 = in[1] - in[6], d2 = in[2] - in[5], d3 = in[3] - in[4];
        out[0] = descale(C4 * (s0 + s3 + s1 + s2));
        out[32] = descale(C4 * (s0 + s3 - s1 - s2));
        out[16] = descale(C2 * (s0 - s3) + C6 * (s1 - s2));
        out[48] = descale(C6 * (s0 - s3) - C2 * (s1 - s2));
        out[8] = descale(C1 * d0 + C3 * d1 + C5 * d2 + C7 * d3);
        out[24] = descale(C3 * d0 - C7 * d1 - C1 * d2 - C5 * d3);
        out[40] = descale(C5 * d0 - C1 * d1 + C7 * d2 + C3 * d3);
        out[56] = descale(C7 * d0 - C5 * d1 + C3 * d2 - C1 * d3);
    }
}

uint32_t seed = 1;
int32_t block[64], transposed[64];

int main(void) {
    for (int i = 0; i < 64; i++) {
        seed = seed * 1664525 + 1013904223;
        block[i] = (int32_t)(seed >> 24) - 128;
    }
    /* The transform is orthonormal, so the values stay small. */
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        dct_pass(block, transposed);
        dct_pass(transposed, block);
    }
    uint32_t checksum = 0;
    for (int i = 0; i < 64; i++)
        checksum = checksum * 31 + (uint32_t)block[i];
    return (int)checksum;
}
