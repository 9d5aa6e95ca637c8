// What random kernels call. Where a function has two bodies, one is the GPU's instruction and one is its definition.
#pragma once

#include "prelude.h"

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
    ulong bits[256];
    double doubles[256];
    float floats[256];
    half halves[256];
} Inputs;

#define IN(T, array, index) ((global const T *)in->array)[(index) % (uint)(sizeof in->array / sizeof(T))]
#define UNALIGNED(T, byte)                                                                                             \
    ((global const struct __attribute__((packed)) { T value; } *)((global const char *)in + (byte)))->value
#define OUT(T, word) ((global T *)(out + word))

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define GREATEST(a, b) ((a) > (b) ? (a) : (b))

#ifdef __AMDGCN__
#define FEW_REGISTERS __attribute__((amdgpu_num_vgpr(20)))
#define GPU_SINCE(clang) (__clang_major__ >= clang)
#else
#define FEW_REGISTERS
#define GPU_SINCE(clang) 0
#endif
// Before Clang 16, __has_builtin did not heed the target.
#define GPU_HAS(name) (GPU_SINCE(16) && __has_builtin(__builtin_amdgcn_##name))

// Correctly rounded quotients and roots, which older compilers do not give for every type.

OVERLOAD float quotient(float a, float b) { return a / b; }
OVERLOAD double quotient(double a, double b) { return a / b; }

#if GPU_SINCE(20) || !defined(__AMDGCN__)
OVERLOAD half quotient(half a, half b) { return a / b; }
#else
OVERLOAD half quotient(half a, half b) {
    float wide = a;
    __asm("" : "+v"(wide)); // Or the division would be narrowed again.
    return wide / (float)b;
}
#endif

#if GPU_SINCE(18) || !defined(__AMDGCN__)
OVERLOAD double root(double x) { return sqrt(x); }
OVERLOAD float root(float x) { return sqrt(x); }
#else
// Two of Newton's steps, then Tuckerman's test of the last bit.
OVERLOAD double root(double x) {
    double scale = x < 0x1p-500 ? 0x1p300 : 1.0, wide = x * scale * scale, y = sqrt(wide);
    if (!(x > 0 && __builtin_isfinite(x)))
        return x;
    y = 0.5 * (y + wide / y), y = 0.5 * (y + wide / y);
    double below = as_double(as_ulong(y) - 1), above = as_double(as_ulong(y) + 1);
    return (fma(y, below, -wide) >= 0 ? below : fma(y, above, -wide) < 0 ? above : y) / scale;
}
OVERLOAD float root(float x) { return root((double)x); }
#endif
OVERLOAD half root(half x) { return root((float)x); }

// Exponents and mantissas

#ifdef __AMDGCN__
OVERLOAD float times_power_of_two(float x, int n) { return __builtin_amdgcn_ldexpf(x, n); }
OVERLOAD double times_power_of_two(double x, int n) { return __builtin_amdgcn_ldexp(x, n); }
OVERLOAD float mantissa(float x) { return __builtin_amdgcn_frexp_mantf(x); }
OVERLOAD double mantissa(double x) { return __builtin_amdgcn_frexp_mant(x); }
INLINE int exponent(float x) { return __builtin_amdgcn_frexp_expf(x); }
#else
double frexp(double x, private int *exponent);
OVERLOAD float times_power_of_two(float x, int n) { return __builtin_ldexpf(x, n); }
OVERLOAD double times_power_of_two(double x, int n) { return __builtin_ldexp(x, n); }
OVERLOAD double mantissa(double x) {
    int n;
    return frexp(x, &n);
}
OVERLOAD float mantissa(float x) { return mantissa((double)x); }
INLINE int exponent(float x) {
    int n;
    frexp(x, &n);
    return __builtin_isfinite(x) ? n : 0;
}
#endif

// The bits of the nearest bfloat16.
INLINE ushort to_bfloat(float x) {
#if GPU_SINCE(19)
    return x != x ? 1 : __builtin_astype((__bf16)x, ushort);
#else
    return x != x ? 1 : (as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1)) >> 16;
#endif
}

// Bytes and halves of words

#define BYTE(word, k) ((word) >> 8 * (k) & 255)
#define SUM_OF_FOUR(term) (term(0) + term(1) + term(2) + term(3))

INLINE uint dot_bytes(uint a, uint b, uint c) {
#if GPU_HAS(udot4)
    return __builtin_amdgcn_udot4(a, b, c, false);
#else
#define PRODUCT(k) BYTE(a, k) * BYTE(b, k)
    return SUM_OF_FOUR(PRODUCT) + c;
#endif
}

INLINE int dot_signed_bytes(uint a, uint b, int c) {
#if GPU_HAS(sdot4)
    return __builtin_amdgcn_sdot4(a, b, c, false);
#elif GPU_HAS(sudot4)
    return __builtin_amdgcn_sudot4(true, a, true, b, c, false);
#else
#define SIGNED_PRODUCT(k) (char)BYTE(a, k) * (char)BYTE(b, k)
    return SUM_OF_FOUR(SIGNED_PRODUCT) + c;
#endif
}

INLINE uint dot_shorts(uint a, uint b, uint c) {
#if GPU_HAS(udot2)
    return __builtin_amdgcn_udot2(__builtin_astype(a, ushort2), __builtin_astype(b, ushort2), c, false);
#else
    return (a & 0xffff) * (b & 0xffff) + (a >> 16) * (b >> 16) + c;
#endif
}

INLINE uint byte_distance(uint a, uint b, uint c) {
#ifdef __AMDGCN__
    return __builtin_amdgcn_sad_u8(a, b, c);
#else
#define DISTANCE(k) abs((int)(BYTE(a, k) - BYTE(b, k)))
    return SUM_OF_FOUR(DISTANCE) + c;
#endif
}

INLINE uint byte_mean(uint a, uint b, uint rounding) {
#ifdef __AMDGCN__
    return __builtin_amdgcn_lerp(a, b, rounding);
#else
#define MEAN(k) ((BYTE(a, k) + BYTE(b, k) + BYTE(rounding, k) % 2) / 2 << 8 * k)
    return SUM_OF_FOUR(MEAN);
#endif
}

// Other lanes

// A value from the same row of 16 lanes, by a DPP control. `old` stays in rows and banks that are masked out, and where
// there is no such lane unless `zeros`.
#ifdef __AMDGCN__
#define in_row(old, value, control, rows, banks, zeros)                                                                \
    (uint) __builtin_amdgcn_update_dpp((int)(old), (int)(value), control, rows, banks, zeros)
#else
INLINE uint in_row(uint old, uint value, uint control, uint rows, uint banks, bool zeros) {
    uint lane = warp_lane() % 16, row = warp_lane() / 16, steps = control % 16;
    uint from = control < 0x100   ? (lane & 12) | (control >> lane % 4 * 2 & 3)
                : control < 0x110 ? lane + steps
                : control < 0x120 ? lane - steps
                : control < 0x130 ? (lane - steps) % 16
                                  : lane ^ (control == 0x140 ? 15 : 7);
    uint moved = warp_shuffle(value, row * 16 + from % 16);
    if (!(rows >> row & banks >> lane / 4 & 1))
        return old;
    return from < 16 ? moved : zeros ? 0 : old;
}
#endif

// A value from the warp's other row; each four bits of `choices` name one lane's source.
INLINE uint other_row(uint value, ulong choices) {
#if GPU_HAS(permlanex16)
    return __builtin_amdgcn_permlanex16(0, value, choices, choices >> 32, false, false);
#else
    return warp_shuffle(value, (~warp_lane() & 16) | (choices >> warp_lane() % 16 * 4 & 15));
#endif
}

#define FLOAT_ATOMIC(T, space, scope)                                                                                  \
    OVERLOAD void atomic_add(volatile space T *p, T value) {                                                           \
        __opencl_atomic_fetch_add((volatile space atomic_##T *)p, value, __ATOMIC_RELAXED, scope);                     \
    }
FLOAT_ATOMIC(float, global, __OPENCL_MEMORY_SCOPE_DEVICE)
FLOAT_ATOMIC(double, global, __OPENCL_MEMORY_SCOPE_DEVICE)
FLOAT_ATOMIC(float, local, __OPENCL_MEMORY_SCOPE_WORK_GROUP)
FLOAT_ATOMIC(double, local, __OPENCL_MEMORY_SCOPE_WORK_GROUP)
