// Matrix instructions. Each wave multiplies rows of `a` by rows of `b` into one tile of the 64 by 64 matrix `c`.
// The host, and a wave size that an instruction does not fit, take the product from its definition instead.
#include "prelude.h"

// A lane holds ITEMS neighbouring elements of row `lane % SIDE` of each input, and a step takes DEPTH of each row.
// Its result `i` is in column `lane % SIDE` and in row ROW, an expression of `i` and of `part = lane / SIDE`.
#define MATRIX_KERNEL(name, In, Out, LANES, SIDE, DEPTH, ITEMS, ROW, STEP)                                             \
    kernel void name(global Out *c, global const In *a, global const In *b, int depth) {                               \
        enum { RESULTS = SIDE * SIDE / LANES };                                                                        \
        typedef Out Results __attribute__((ext_vector_type(RESULTS)));                                                 \
        int tile = get_global_id(0) / LANES, lane = get_global_id(0) % LANES, part = lane / SIDE;                      \
        int top = tile / (64 / SIDE) * SIDE, column = tile % (64 / SIDE) * SIDE + lane % SIDE;                         \
        Results sum = 0;                                                                                               \
        ACCUMULATE(In, Out, SIDE, DEPTH, ITEMS, ROW, STEP)                                                             \
        for (int i = 0; i < RESULTS; i++)                                                                              \
            c[(top + ROW) * 64 + column] = sum[i];                                                                     \
    }

#if defined(__AMDGCN__) && (__has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32) ||                               \
                            __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12) ||                         \
                            __has_builtin(__builtin_amdgcn_mfma_f32_16x16x4f32))
#define ACCUMULATE(In, Out, SIDE, DEPTH, ITEMS, ROW, STEP)                                                             \
    _Pragma("unroll 4") for (int k = part * ITEMS % DEPTH, step = 0; step < depth / DEPTH; step++, k += DEPTH) {       \
        global const void *x = a + (top + lane % SIDE) * depth + k, *y = b + column * depth + k;                       \
        sum = STEP;                                                                                                    \
    }
#else
#define ACCUMULATE(In, Out, SIDE, DEPTH, ITEMS, ROW, STEP)                                                             \
    for (int i = 0; i < RESULTS; i++) {                                                                                \
        Out element = 0;                                                                                               \
        for (int k = 0; k < depth; k++)                                                                                \
            element += (Out)a[(top + ROW) * depth + k] * (Out)b[column * depth + k];                                   \
        sum[i] = element;                                                                                              \
    }
#endif

#define AS(T, pointer) (*(global const T *)pointer)
#define MFMA(shape, T) __builtin_amdgcn_mfma_##shape(AS(T, x), AS(T, y), sum, 0, 0, 0)

#if !defined(__GFX11__) && !defined(__GFX12__)
MATRIX_KERNEL(mfma_f32, float, float, 64, 16, 4, 1, 4 * part + i, MFMA(f32_16x16x4f32, float))
MATRIX_KERNEL(mfma_f64, double, double, 64, 16, 4, 1, 4 * i + part, MFMA(f64_16x16x4f64, double))
MATRIX_KERNEL(mfma_f16, half, float, 64, 16, 16, 4, 4 * part + i, MFMA(f32_16x16x16f16, half4))
MATRIX_KERNEL(mfma_f16_wide, half, float, 64, 32, 8, 4, i / 4 * 8 + 4 * part + i % 4, MFMA(f32_32x32x8f16, half4))
#endif

#if defined(__GFX12__)
MATRIX_KERNEL(wmma_f16, half, float, 32, 16, 16, 8, 8 * part + i,
              __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(AS(half8, x), AS(half8, y), sum))
MATRIX_KERNEL(wmma_i8, char, int, 32, 16, 16, 8, 8 * part + i,
              __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, AS(int2, x), true, AS(int2, y), sum, false))
#elif defined(__GFX11__) || !defined(__AMDGCN__)
MATRIX_KERNEL(wmma_f16, half, float, 32, 16, 16, 16, 2 * i + part,
              __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(AS(half16, x), AS(half16, y), sum))
MATRIX_KERNEL(wmma_i8, char, int, 32, 16, 16, 16, 2 * i + part,
              __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, AS(int4, x), true, AS(int4, y), sum, false))
#endif
