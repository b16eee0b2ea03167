// The Speck64/128 cipher in counter mode, as a nu+ kernel: each thread makes a share of the key stream.
#include <stdint.h>

constexpr int ROUNDS = 27, BLOCKS = 128;

uint32_t key[4] = {0x03020100, 0x0b0a0908, 0x13121110, 0x1b1a1918};
uint32_t nonce = 0x3b726574, first_counter = 0x7475432d;
uint32_t round_keys[ROUNDS];
alignas(64) uint32_t stream[BLOCKS][2];

static void speck_round(uint32_t &x, uint32_t &y, uint32_t round_key) {
    x = ((x >> 8 | x << 24) + y) ^ round_key;
    y = (y << 3 | y >> 29) ^ x;
}

static void expand_key() {
    uint32_t current = key[0], rest[3] = {key[1], key[2], key[3]};
    for (int round = 0; round < ROUNDS; round++) {
        round_keys[round] = current;
        speck_round(rest[round % 3], current, round);
    }
}

int main() {
    const int thread = __builtin_npu_read_control_reg(2);
    if (thread == 0) expand_key();
    __builtin_npu_barrier(1, THREAD_NUMB - 1);

    for (int block = thread; block < BLOCKS; block += THREAD_NUMB) {
        uint32_t x = nonce, y = first_counter + block;
        for (uint32_t round_key : round_keys) speck_round(x, y, round_key);
        stream[block][0] = x, stream[block][1] = y;
    }
    __builtin_npu_barrier(2, THREAD_NUMB - 1);

    // The host reads the output from memory: its length from control register 12, and its address from the result.
    if (thread == 0) {
        for (int block = 0; block < BLOCKS; block += 8) __builtin_npu_flush((int)stream[block]);
        __builtin_npu_write_control_reg(2 * BLOCKS, 12);
    }
    return (int)stream;
}
