/* IMA ADPCM: encodes a noisy triangle wave and decodes it. Returns a checksum of the output. */
#include <stdint.h>

#define SAMPLES 128
#define REPEATS 4

static const int8_t index_steps[8] = {-1, -1, -1, -1, 2, 4, 6, 8};
static const int16_t step_sizes[89] = {
    7,     8,     9,     10,    11,    12,    13,    14,    16,    17,    19,    21,    23,
    25,    28,    31,    34,    37,    41,    45,    50,    55,    60,    66,    73,    80,
    88,    97,    107,   118,   130,   143,   157,   173,   190,   209,   230,   253,   279,
    307,   337,   371,   408,   449,   494,   544,   598,   658,   724,   796,   876,   963,
    1060,  1166,  1282,  1411,  1552,  1707,  1878,  2066,  2272,  2499,  2749,  3024,  3327,
    3660,  4026,  4428,  4871,  5358,  5894,  6484,  7132,  7845,  8630,  9493,  10442, 11487,
    12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
};

struct predictor {
    int value, index;
};

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

static void advance(struct predictor *p, int code) {
    int step = step_sizes[p->index];
    int change = step >> 3;
    if (code & 4)
        change += step;
    if (code & 2)
        change += step >> 1;
    if (code & 1)
        change += step >> 2;
    p->value = clamp(p->value + (code & 8 ? -change : change), -32768, 32767);
    p->index = clamp(p->index + index_steps[code & 7], 0, 88);
}

void adpcm_encode(struct predictor *state, const int16_t *samples, uint8_t *codes, int count) {
    struct predictor p = *state;
    for (int i = 0; i < count; i++) {
        int step = step_sizes[p.index];
        int error = samples[i] - p.value;
        int code = error < 0 ? 8 : 0;
        if (error < 0)
            error = -error;
        for (int bit = 4; bit > 0; bit >>= 1, step >>= 1)
            if (error >= step)
                code |= bit, error -= step;
        codes[i] = (uint8_t)code;
        advance(&p, code);
    }
    *state = p;
}

void adpcm_decode(struct predictor *state, const uint8_t *codes, int16_t *samples, int count) {
    struct predictor p = *state;
    for (int i = 0; i < count; i++) {
        advance(&p, codes[i]);
        samples[i] = (int16_t)p.value;
    }
    *state = p;
}

uint32_t seed = 1;
int16_t input[SAMPLES], output[SAMPLES];
uint8_t codes[SAMPLES];

int main(void) {
    for (int i = 0; i < SAMPLES; i++) {
        seed = seed * 1664525 + 1013904223;
        int phase = i & 32 ? 31 - (i & 31) : i & 31;
        input[i] = (int16_t)(phase * 1800 - 28000 + (int)(seed >> 21));
    }
    struct predictor encoder = {0, 0}, decoder = {0, 0};
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        adpcm_encode(&encoder, input, codes, SAMPLES);
        adpcm_decode(&decoder, codes, output, SAMPLES);
    }
    uint32_t checksum = 0;
    for (int i = 0; i < SAMPLES; i++)
        checksum = checksum * 31 + (uint32_t)output[i];
    return (int)checksum;
}
