/* The builtins of the nu+ compiler. Assembly that starts with "core " is for the code generator. */
#pragma once
#pragma clang system_header

#define __NPU_VECTOR(element, name) typedef element __npu_##name __attribute__((ext_vector_type(16)));
#ifdef __cplusplus
__NPU_VECTOR(bool, bits)
#else
__NPU_VECTOR(_Bool, bits)
#endif
__NPU_VECTOR(char, i8)
__NPU_VECTOR(unsigned char, u8)
__NPU_VECTOR(short, i16)
__NPU_VECTOR(unsigned short, u16)
__NPU_VECTOR(int, i32)
__NPU_VECTOR(unsigned, u32)
__NPU_VECTOR(float, f32)

/* The single-core system has no scratchpad, so an image keeps such variables in memory.
   `volatile` stops LLVM from turning a loop over them into a call to memcpy. */
#ifdef __NPU_HAS_SCRATCHPAD
#define __NPU_SCRATCHPAD_SPACE volatile __attribute__((address_space(68)))
#define __NPU_SCRATCHPAD_SECTION __attribute__((section("scratchpad")))
#else
#define __NPU_SCRATCHPAD_SPACE
#define __NPU_SCRATCHPAD_SECTION
#endif

#define __NPU_INLINE static __inline__ __attribute__((always_inline, nodebug))
#define __NPU_EFFECT(name, ...) __extension__({ __asm__ __volatile__("core " name : : __VA_ARGS__ : "memory"); })

/* Registers 0 to 3 say which thread this is, and never change. */
#define __builtin_npu_read_control_reg(index) __extension__({                                    \
    int __value;                                                                                 \
    if (__builtin_constant_p(index) && (unsigned)(index) < 4)                                    \
        __asm__("core read_control" : "=r"(__value) : "r"((int)(index)));                        \
    else                                                                                         \
        __asm__ __volatile__("core read_control" : "=r"(__value) : "r"((int)(index)) : "memory"); \
    __value;                                                                                     \
})
#define __builtin_npu_write_control_reg(value, index) __NPU_EFFECT("write_control", "r"((int)(value)), "r"((int)(index)))
#define __builtin_npu_barrier(id, others) __NPU_EFFECT("barrier", "r"((int)(id)), "r"((int)(others)))
#define __builtin_npu_flush(address) __NPU_EFFECT("flush", "r"((int)(address)))

/* The code generator keeps this variable in a register. The writes are macros, because assignments
   to vectors follow the mask in the function that sets it. */
#ifdef __cplusplus
extern "C" unsigned short __lane_mask;
#else
extern unsigned short __lane_mask;
#endif
#define __builtin_npu_read_mask_reg() ((int)__lane_mask)
#define __builtin_npu_write_mask_reg(mask) ((void)(__lane_mask = (unsigned short)(mask)))
#define __builtin_npu_write_mask_regv16i32(lanes) __builtin_npu_write_mask_reg(__builtin_npu_createmaskv16i32(lanes))

__NPU_INLINE int __npu_bitmap(__npu_i32 lanes) {
    return __builtin_bit_cast(unsigned short, __builtin_convertvector(lanes, __npu_bits));
}
__NPU_INLINE __npu_i32 __npu_mix(__npu_i32 enabled, __npu_i32 disabled) {
    __npu_i32 chosen = -__builtin_convertvector(__builtin_bit_cast(__npu_bits, __lane_mask), __npu_i32);
    return (enabled & chosen) | (disabled & ~chosen);
}
__NPU_INLINE __npu_i32 __npu_splat_i32(int value) { return value; }
__NPU_INLINE __npu_f32 __npu_splat_f32(float value) { return value; }
#define __NPU_LANEWISE(name) __NPU_INLINE __npu_i32 __npu_##name(__npu_i32 x) { __asm__("core " #name : "=r"(x) : "r"(x)); return x; }
__NPU_LANEWISE(clz)
__NPU_LANEWISE(ctz)
__NPU_INLINE __npu_i32 __npu_shuffle(__npu_i32 x, __npu_i32 lanes) {
    __asm__("core shuffle" : "=r"(x) : "r"(x), "r"(lanes));
    return x;
}
__NPU_INLINE __npu_i32 __npu_crp(__npu_i32 x, __npu_i32 y) {
    __asm__("misoforge crp" : "=r"(x) : "r"(x), "r"(y));
    return x;
}

#define __builtin_npu_createmaskv16i32(lanes) __npu_bitmap((__npu_i32)(lanes) & 1)
#define __builtin_npu_makevectori32(...) __npu_splat_i32(__VA_ARGS__)
#define __builtin_npu_makevectorf32(...) __npu_splat_f32(__VA_ARGS__)
#define __builtin_npu_shufflei32(x, ...) __npu_shuffle((__npu_i32)(x), (__npu_i32)(__VA_ARGS__))
#define __builtin_npu_shufflef32(x, ...) ((__npu_f32)__builtin_npu_shufflei32(x, __VA_ARGS__))
#define __builtin_npu_vector_mixi32(x, y) __npu_mix((__npu_i32)(x), (__npu_i32)(y))
#define __builtin_npu_vector_mixf32(x, y) ((__npu_f32)__builtin_npu_vector_mixi32(x, y))
#define __builtin_npu_crossprodv16i32(x, y) __npu_crp((__npu_i32)(x), (__npu_i32)(y))
#define __builtin_npu_clzv16i32(x) __npu_clz((__npu_i32)(x))
#define __builtin_npu_ctzv16i32(x) __npu_ctz((__npu_i32)(x))
__NPU_INLINE int __builtin_npu_clzi32(int x) { return x ? __builtin_clz(x) : 32; }
__NPU_INLINE int __builtin_npu_ctzi32(int x) { return x ? __builtin_ctz(x) : 32; }

#define __NPU_COMPARE(name, type, given, operator) \
    __NPU_INLINE int __builtin_npu_mask_cmp##name(__npu_##given x, __npu_##given y) { return __npu_bitmap((__npu_##type)x operator (__npu_##type)y); }
#define __NPU_ORDER(name, type, given)                                                       \
    __NPU_COMPARE(name##gt, type, given, >) __NPU_COMPARE(name##ge, type, given, >=)         \
    __NPU_COMPARE(name##lt, type, given, <) __NPU_COMPARE(name##le, type, given, <=)
__NPU_COMPARE(i32_eq, i32, i32, ==) __NPU_COMPARE(i32_ne, i32, i32, !=)
__NPU_COMPARE(f32_eq, f32, f32, ==) __NPU_COMPARE(f32_ne, f32, f32, !=)
__NPU_ORDER(i32_s, i32, i32) __NPU_ORDER(i32_u, u32, i32) __NPU_ORDER(f32_, f32, f32)

/* Loads and stores of 16 elements in a row, which widen or narrow them to the lanes of `wide`.
   A masked store writes element by element, as other threads may own the others. */
#define __NPU_BLOCK(name, element, wide, suffix, space)                                                   \
    __NPU_INLINE __npu_##wide __builtin_npu_block_loadv16##name##suffix(const space void *from) {         \
        return __builtin_convertvector(*(const space __npu_##name *)from, __npu_##wide);                  \
    }                                                                                                     \
    __NPU_INLINE __npu_##wide __builtin_npu_block_loadv16##name##suffix##_masked(const space void *from) { \
        return __builtin_npu_block_loadv16##name##suffix(from);                                           \
    }                                                                                                     \
    __NPU_INLINE void __builtin_npu_block_storev16##name##suffix(space void *to, __npu_##wide x) {        \
        *(space __npu_##name *)to = __builtin_convertvector(x, __npu_##name);                             \
    }                                                                                                     \
    __NPU_INLINE void __builtin_npu_block_storev16##name##suffix##_masked(space void *to, __npu_##wide x) { \
        typedef element __attribute__((may_alias)) aliasing;                                              \
        int lane;                                                                                         \
        for (lane = 0; lane < 16; lane++)                                                                 \
            if (__lane_mask >> lane & 1) ((space aliasing *)to)[lane] = (element)x[lane];                 \
    }
#define __NPU_BLOCKS(name, element, wide) \
    __NPU_BLOCK(name, element, wide, , ) __NPU_BLOCK(name, element, wide, _scratchpad, __NPU_SCRATCHPAD_SPACE)
__NPU_BLOCKS(i8, char, i32) __NPU_BLOCKS(u8, unsigned char, u32) __NPU_BLOCKS(i16, short, i32)
__NPU_BLOCKS(u16, unsigned short, u32) __NPU_BLOCKS(i32, int, i32) __NPU_BLOCKS(f32, float, f32)

typedef __NPU_SCRATCHPAD_SPACE int __attribute__((may_alias)) __npu_scratchpad_word;
__NPU_INLINE __npu_i32 __npu_gather(__npu_i32 addresses, int mask) {
    __npu_i32 x = 0;
    int lane;
#ifdef __NPU_HAS_SCRATCHPAD
    if (mask == 0xffff) {
        __asm__ __volatile__("core gather" : "=r"(x) : "r"(addresses) : "memory");
        return x;
    }
#endif
    for (lane = 0; lane < 16; lane++)
        if (mask >> lane & 1) x[lane] = *(__npu_scratchpad_word *)addresses[lane];
    return x;
}
__NPU_INLINE void __npu_scatter(__npu_i32 addresses, __npu_i32 x, int mask) {
    int lane;
#ifdef __NPU_HAS_SCRATCHPAD
    if (mask == 0xffff) {
        __NPU_EFFECT("scatter", "r"(x), "r"(addresses));
        return;
    }
#endif
    for (lane = 0; lane < 16; lane++)
        if (mask >> lane & 1) *(__npu_scratchpad_word *)addresses[lane] = x[lane];
}
#define __NPU_SCATTERED(name, suffix, mask)                                                               \
    __NPU_INLINE __npu_##name __builtin_npu_gather_load##name##_scratchpad##suffix(__npu_i32 addresses) { \
        return (__npu_##name)__npu_gather(addresses, mask);                                               \
    }                                                                                                     \
    __NPU_INLINE void __builtin_npu_scatter_store##name##_scratchpad##suffix(__npu_i32 addresses, __npu_##name x) { \
        __npu_scatter(addresses, (__npu_i32)x, mask);                                                     \
    }
__NPU_SCATTERED(i32, , 0xffff) __NPU_SCATTERED(i32, _masked, __lane_mask)
__NPU_SCATTERED(f32, , 0xffff) __NPU_SCATTERED(f32, _masked, __lane_mask)
