{#- In C++ this opens `extern "C++"`, which the header closes at its end. -#}
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__clang__)
// With the usual calling convention, gcc prints a note on wide vectors that no pragma turns off.
#define MISOFORGE_INLINE static inline __attribute__((__always_inline__, __unused__, __ms_abi__))
#elif defined(__GNUC__)
#define MISOFORGE_INLINE static inline __attribute__((__always_inline__, __unused__))
#else
#define MISOFORGE_INLINE static inline
#endif

// An immediate is a constant of nine bits.
#ifdef __cplusplus
extern "C++" {
template <long long imm> struct misoforge_immediate {
    static_assert(imm >= -256 && imm <= 255, "imm is from -256 to 255");
    static constexpr int value = static_cast<int>(imm);
};
#define MISOFORGE_IMM(imm) (misoforge_immediate<(imm)>::value)
#else
#define MISOFORGE_IMM(imm) \
    ((int)(imm) + 0 * (int)sizeof(struct { _Static_assert((long long)(imm) >= -256 && (long long)(imm) <= 255, "imm is from -256 to 255"); int misoforge_unused; }))
#endif
