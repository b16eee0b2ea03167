/* The builtins of the nu+ compiler. Assembly that starts with "core " is for the code generator.
   All names are reserved ones, so that no macro of the program changes them. */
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
#define __builtin_npu_read_control_reg(index) __extension__({ \
    int __value; \
    if (__builtin_constant_p(index) && (unsigned)(index) < 4) \
        __asm__("core read_control" : "=r"(__value) : "r"((int)(index))); \
    else \
        __asm__ __volatile__("core read_control" : "=r"(__value) : "r"((int)(index)) : "memory"); \
    __value; \
})
/* For the portable state of misoforge.h. Unlike a read of register 3, it does not make all threads run `main`. */
#define __npu_thread() __extension__({ unsigned __thread_number; __asm__("core thread" : "=r"(__thread_number) : "r"(3)); __thread_number; })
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
/* Under a partial mask, a store goes element by element, as other threads may own the others. */
#define __NPU_ASSIGN(bits, element, number, space) \
    __NPU_INLINE void __npu_assign##bits##_##number(space void *, __npu_i##bits, int) __asm__("__assign_lanes_" #bits "_" #number); \
    __NPU_INLINE void __npu_assign##bits##_##number(space void *__to, __npu_i##bits __x, int __is_aligned) { \
        typedef element __attribute__((may_alias)) __element; \
        typedef __npu_i##bits __attribute__((may_alias)) __whole; \
        int __lane; \
        if (__is_aligned && __lane_mask == 0xffff) *(space __whole *)__to = __x; \
        else for (__lane = 0; __lane < 16; __lane++) \
            if (__lane_mask >> __lane & 1) ((space __element *)__to)[__lane] = __x[__lane]; \
    }
#define __NPU_ASSIGNS(bits, element) __NPU_ASSIGN(bits, element, 0, volatile) __NPU_ASSIGN(bits, element, 68, __NPU_SCRATCHPAD_SPACE)
__NPU_ASSIGNS(8, char) __NPU_ASSIGNS(16, short) __NPU_ASSIGNS(32, int)
/* Makes clang emit those functions, to which misoforge adds the calls. */
__NPU_INLINE void __npu_keep_assignments(int __never) {
    if (!__never) return;
    __npu_assign8_0(0, 0, 0), __npu_assign16_0(0, 0, 0), __npu_assign32_0(0, 0, 0);
    __npu_assign8_68(0, 0, 0), __npu_assign16_68(0, 0, 0), __npu_assign32_68(0, 0, 0);
}
#define __builtin_npu_read_mask_reg() ((int)__lane_mask)
#define __builtin_npu_write_mask_reg(__mask) ((void)(__lane_mask = (unsigned short)(__mask)), __npu_keep_assignments(0))
#define __builtin_npu_write_mask_regv16i32(__lanes) __builtin_npu_write_mask_reg(__builtin_npu_createmaskv16i32(__lanes))

__NPU_INLINE int __npu_bitmap(__npu_i32 __lanes) {
    return __builtin_bit_cast(unsigned short, __builtin_convertvector(__lanes, __npu_bits));
}
__NPU_INLINE __npu_i32 __npu_mix(__npu_i32 __enabled, __npu_i32 __disabled) {
    __npu_i32 __chosen = -__builtin_convertvector(__builtin_bit_cast(__npu_bits, __lane_mask), __npu_i32);
    return (__enabled & __chosen) | (__disabled & ~__chosen);
}
__NPU_INLINE __npu_i32 __npu_splat_i32(int __value) { return __value; }
__NPU_INLINE __npu_f32 __npu_splat_f32(float __value) { return __value; }
#define __NPU_LANEWISE(name) __NPU_INLINE __npu_i32 __npu_##name(__npu_i32 __x) { __asm__("core " #name : "=r"(__x) : "r"(__x)); return __x; }
__NPU_LANEWISE(clz)
__NPU_LANEWISE(ctz)
__NPU_INLINE __npu_i32 __npu_shuffle(__npu_i32 __x, __npu_i32 __lanes) {
    __asm__("core shuffle" : "=r"(__x) : "r"(__x), "r"(__lanes));
    return __x;
}
__NPU_INLINE __npu_i32 __npu_crp(__npu_i32 __x, __npu_i32 __y) {
    __asm__("misoforge crp" : "=r"(__x) : "r"(__x), "r"(__y));
    return __x;
}

#define __builtin_npu_createmaskv16i32(__lanes) __npu_bitmap((__npu_i32)(__lanes) & 1)
#define __builtin_npu_makevectori32(...) __npu_splat_i32(__VA_ARGS__)
#define __builtin_npu_makevectorf32(...) __npu_splat_f32(__VA_ARGS__)
#define __builtin_npu_shufflei32(__x, ...) __npu_shuffle((__npu_i32)(__x), (__npu_i32)(__VA_ARGS__))
#define __builtin_npu_shufflef32(__x, ...) ((__npu_f32)__builtin_npu_shufflei32(__x, __VA_ARGS__))
#define __builtin_npu_vector_mixi32(__x, __y) __npu_mix((__npu_i32)(__x), (__npu_i32)(__y))
#define __builtin_npu_vector_mixf32(__x, __y) ((__npu_f32)__builtin_npu_vector_mixi32(__x, __y))
#define __builtin_npu_crossprodv16i32(__x, __y) __npu_crp((__npu_i32)(__x), (__npu_i32)(__y))
#define __builtin_npu_clzv16i32(__x) __npu_clz((__npu_i32)(__x))
#define __builtin_npu_ctzv16i32(__x) __npu_ctz((__npu_i32)(__x))
__NPU_INLINE int __builtin_npu_clzi32(int __x) { return __x ? __builtin_clz(__x) : 32; }
__NPU_INLINE int __builtin_npu_ctzi32(int __x) { return __x ? __builtin_ctz(__x) : 32; }

#define __NPU_COMPARE(name, type, given, operator) \
    __NPU_INLINE int __builtin_npu_mask_cmp##name(__npu_##given __x, __npu_##given __y) { return __npu_bitmap((__npu_##type)__x operator (__npu_##type)__y); }
#define __NPU_ORDER(name, type, given) \
    __NPU_COMPARE(name##gt, type, given, >) __NPU_COMPARE(name##ge, type, given, >=) \
    __NPU_COMPARE(name##lt, type, given, <) __NPU_COMPARE(name##le, type, given, <=)
__NPU_COMPARE(i32_eq, i32, i32, ==) __NPU_COMPARE(i32_ne, i32, i32, !=)
__NPU_COMPARE(f32_eq, f32, f32, ==) __NPU_COMPARE(f32_ne, f32, f32, !=)
__NPU_ORDER(i32_s, i32, i32) __NPU_ORDER(i32_u, u32, i32) __NPU_ORDER(f32_, f32, f32)

/* Loads and stores of 16 elements in a row, which widen or narrow them to the lanes of `wide`. */
#define __NPU_BLOCK(name, bits, wide, suffix, number, space) \
    __NPU_INLINE __npu_##wide __builtin_npu_block_loadv16##name##suffix(const space void *__from) { \
        return __builtin_convertvector(*(const space __npu_##name *)__from, __npu_##wide); \
    } \
    __NPU_INLINE __npu_##wide __builtin_npu_block_loadv16##name##suffix##_masked(const space void *__from) { \
        return __builtin_npu_block_loadv16##name##suffix(__from); \
    } \
    __NPU_INLINE void __builtin_npu_block_storev16##name##suffix(space void *__to, __npu_##wide __x) { \
        *(space __npu_##name *)__to = __builtin_convertvector(__x, __npu_##name); \
    } \
    __NPU_INLINE void __builtin_npu_block_storev16##name##suffix##_masked(space void *__to, __npu_##wide __x) { \
        __npu_assign##bits##_##number(__to, (__npu_i##bits)__builtin_convertvector(__x, __npu_##name), 1); \
    }
#define __NPU_BLOCKS(name, bits, wide) \
    __NPU_BLOCK(name, bits, wide, , 0, ) __NPU_BLOCK(name, bits, wide, _scratchpad, 68, __NPU_SCRATCHPAD_SPACE)
__NPU_BLOCKS(i8, 8, i32) __NPU_BLOCKS(u8, 8, u32) __NPU_BLOCKS(i16, 16, i32)
__NPU_BLOCKS(u16, 16, u32) __NPU_BLOCKS(i32, 32, i32) __NPU_BLOCKS(f32, 32, f32)

typedef __NPU_SCRATCHPAD_SPACE int __attribute__((may_alias)) __npu_scratchpad_word;
__NPU_INLINE __npu_i32 __npu_gather(__npu_i32 __addresses, int __mask) {
    __npu_i32 __x = 0;
    int __lane;
#ifdef __NPU_HAS_SCRATCHPAD
    if (__mask == 0xffff) {
        __asm__ __volatile__("core gather" : "=r"(__x) : "r"(__addresses) : "memory");
        return __x;
    }
#endif
    for (__lane = 0; __lane < 16; __lane++)
        if (__mask >> __lane & 1) __x[__lane] = *(__npu_scratchpad_word *)__addresses[__lane];
    return __x;
}
__NPU_INLINE void __npu_scatter(__npu_i32 __addresses, __npu_i32 __x, int __mask) {
    int __lane;
#ifdef __NPU_HAS_SCRATCHPAD
    if (__mask == 0xffff) {
        __NPU_EFFECT("scatter", "r"(__x), "r"(__addresses));
        return;
    }
#endif
    for (__lane = 0; __lane < 16; __lane++)
        if (__mask >> __lane & 1) *(__npu_scratchpad_word *)__addresses[__lane] = __x[__lane];
}
#define __NPU_SCATTERED(name, suffix, __mask) \
    __NPU_INLINE __npu_##name __builtin_npu_gather_load##name##_scratchpad##suffix(__npu_i32 __addresses) { \
        return (__npu_##name)__npu_gather(__addresses, __mask); \
    } \
    __NPU_INLINE void __builtin_npu_scatter_store##name##_scratchpad##suffix(__npu_i32 __addresses, __npu_##name __x) { \
        __npu_scatter(__addresses, (__npu_i32)__x, __mask); \
    }
__NPU_SCATTERED(i32, , 0xffff) __NPU_SCATTERED(i32, _masked, __lane_mask)
__NPU_SCATTERED(f32, , 0xffff) __NPU_SCATTERED(f32, _masked, __lane_mask)
