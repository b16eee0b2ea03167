/* Arithmetic modulo the prime 12289, with R = 2^16. montgomery.toml makes `reduce` an instruction. */
#include <stdint.h>

enum { MODULUS = 12289 };

/* The number whose product with the modulus is -1, modulo R. Each step doubles its correct bits. */
static uint16_t negated_inverse(void) {
    uint32_t inverse = MODULUS;
    for (int step = 0; step < 3; step++)
        inverse *= 2 - MODULUS * inverse;
    return (uint16_t)-inverse;
}

/* product / R modulo the modulus, for a product below MODULUS * R. */
static inline uint16_t reduce(uint32_t product) {
    uint16_t multiple = (uint16_t)(product * negated_inverse());
    uint32_t quotient = (product + (uint32_t)multiple * MODULUS) >> 16;
    if (quotient >= MODULUS)
        quotient -= MODULUS;
    return (uint16_t)quotient;
}

static uint16_t power(uint16_t base, uint32_t exponent) {
    uint32_t result = 65536 % MODULUS, square = ((uint32_t)base << 16) % MODULUS;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = reduce(result * square);
        square = reduce(square * square);
    }
    return reduce(result);
}

/* By Fermat's little theorem, each of these powers is 1. */
int main(void) {
    for (uint16_t base = 1; base <= 20; base++)
        if (power(base, MODULUS - 1) != 1)
            return 1;
    return 0;
}
