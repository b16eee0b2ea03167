// A kernel as those of nu+ are written: with NPU_ACCELERATOR all threads share the work, and
// without it a host program prints the words to expect.
#include <stdint.h>
#include <stdio.h>

constexpr int ROWS = 24;

struct Weights {
    Weights() {
        for (int i = 0; i < 16; i++) of[i] = (i - 9) * seed;
    }
    static volatile float seed;
    float of[16];
};
volatile float Weights::seed = 10.25f;
Weights weights;

static uint32_t mixed(uint32_t x) {
    for (int round = 0; round < 12; round++) x = (x ^ x >> 27) * 5 + round;
    return x;
}

alignas(64) int output[ROWS][16];

#ifdef NPU_ACCELERATOR
__scratchpad int first_pass[ROWS];

int main() {
    const int thread = __builtin_npu_read_control_reg(2);
    for (int row = thread; row < ROWS; row += THREAD_NUMB) first_pass[row] = mixed(row << 24) % 50;
    __builtin_npu_barrier(1, THREAD_NUMB - 1);
    vec16f32 scale;
    for (int i = 0; i < 16; i++) scale[i] = weights.of[i];
    const vec16i32 backwards = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    for (int row = thread; row < ROWS; row += THREAD_NUMB) {
        vec16f32 scaled = scale * __builtin_npu_makevectorf32(first_pass[(row + 1) % ROWS]);
        vec16i32 words = __builtin_npu_shufflei32(__builtin_convertvector(scaled, vec16i32), backwards);
        __builtin_npu_write_mask_reg(__builtin_npu_mask_cmpf32_lt(scale, __builtin_npu_makevectorf32(-20)));
        words += row;
        __builtin_npu_write_mask_reg(0xffff);
        *(vec16i32 *)output[row] = words;
        __builtin_npu_flush((int)output[row]);
    }
    __builtin_npu_barrier(2, THREAD_NUMB - 1);
    if (thread == THREAD_NUMB - 1) __builtin_npu_write_control_reg(ROWS * 16, 12);
    return (int)output;
}
#else
int main() {
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < 16; i++) {
            int word = weights.of[15 - i] * (mixed((row + 1) % ROWS << 24) % 50);
            printf("%d\n", weights.of[i] < -20 ? word + row : word);
        }
}
#endif
