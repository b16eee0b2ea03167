/* Each builtin against what it means lane by lane. `main` returns the line of the first that differs. */
#include <stdint.h>

#define EACH(condition) for (int i = 0; i < 16; i++) if (!(condition)) return __LINE__
#define BIT(bitmap) ((bitmap) >> i & 1)
#define COMPARE(name, x, y, holds) EACH(BIT(__builtin_npu_mask_cmp##name(x, y)) == (holds))
#define ORDER(name, x, y, type)                                                            \
    COMPARE(name##gt, x, y, (type)x[i] > (type)y[i]); COMPARE(name##ge, x, y, (type)x[i] >= (type)y[i]); \
    COMPARE(name##lt, x, y, (type)x[i] < (type)y[i]); COMPARE(name##le, x, y, (type)x[i] <= (type)y[i])

volatile vec16i32 left = {0, -1, 2, 300, -70000, 5, 6, 1 << 31, 8, 9, -10, 11, 12, 13, 14, 128};
volatile vec16i32 right = {0, 1, -2, 300, -3, 15, 4, 3, 8, 7, -10, 1, 2, 14, 13, 0};
__scratchpad vec16i32 pad[2];
vec16i32 memory;

__attribute__((noinline)) static vec16i32 mixed(vec16i32 x, vec16i32 y) { return __builtin_npu_vector_mixi32(x + 1, y); }

int main(void) {
    vec16i32 x = left, y = right, lanes = y & 15;
    vec16f32 f = __builtin_convertvector(x, vec16f32), g = __builtin_convertvector(y, vec16f32);
    ORDER(i32_s, x, y, int); ORDER(i32_u, x, y, unsigned); ORDER(f32_, f, g, float);
    COMPARE(i32_eq, x, y, x[i] == y[i]); COMPARE(i32_ne, x, y, x[i] != y[i]);
    COMPARE(f32_eq, f, g, x[i] == y[i]); COMPARE(f32_ne, f, g, x[i] != y[i]);
    EACH(__builtin_npu_shufflei32(x, lanes)[i] == x[lanes[i]] && __builtin_npu_shufflef32(f, lanes)[i] == f[lanes[i]]);
    EACH(__builtin_npu_makevectori32(x[3])[i] == 300 && BIT(__builtin_npu_createmaskv16i32(x)) == (x[i] & 1));
    EACH(__builtin_npu_clzv16i32(x)[i] == (x[i] ? __builtin_clz(x[i]) : 32) && __builtin_npu_clzi32(x[0]) == 32);
    EACH(__builtin_npu_ctzv16i32(x)[i] == (x[i] ? __builtin_ctz(x[i]) : 32) && __builtin_npu_ctzi32(x[3]) == 2);
    __builtin_npu_write_control_reg(x[3], 21);
    EACH(__builtin_npu_read_control_reg(21) == 300 && __builtin_npu_read_mask_reg() == 0xffff);

    __builtin_npu_block_storev16i8(&memory, x);
    EACH(__builtin_npu_block_loadv16i8(&memory)[i] == (int8_t)x[i] && __builtin_npu_block_loadv16u8(&memory)[i] == (uint8_t)x[i]);
    __builtin_npu_block_storev16i16_scratchpad(pad, x);
    EACH(__builtin_npu_block_loadv16i16_scratchpad(pad)[i] == (int16_t)x[i]);
    vec16i32 addresses = (int)&pad[1] + 4 * (15 - (vec16i32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
    __builtin_npu_scatter_storei32_scratchpad(addresses, x);
    EACH(pad[1][15 - i] == x[i] && __builtin_npu_gather_loadi32_scratchpad(addresses)[i] == x[i]);

    memory = y;
    __builtin_npu_write_mask_regv16i32(x);
    __builtin_npu_block_storev16i32_masked(&memory, x);
    __builtin_npu_scatter_storei32_scratchpad_masked(addresses, y);
    lanes = 77;
    left = mixed(x, y);
    int mask = __builtin_npu_read_mask_reg();
    __builtin_npu_write_mask_reg(0xffff);
    EACH(BIT(mask) == (x[i] & 1) && memory[i] == (BIT(mask) ? x : y)[i] && pad[1][15 - i] == (BIT(mask) ? y : x)[i]);
    EACH(lanes[i] == (BIT(mask) ? 77 : y[i] & 15) && left[i] == x[i] + BIT(mask));
    return 0;
}
