// Types, conversions and function attributes.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Forced inlining keeps the inliner's heuristics out of a back end's figures.
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define NOINLINE static __attribute__((noinline))
#define OVERLOAD INLINE __attribute__((overloadable))
#define GROUP_SIZE(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))

// Clang's default header, where it is in use, has these already.
#ifndef _OPENCL_BASE_H_
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;

#define VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
#define VECTORS(T) VECTOR(T, 2) VECTOR(T, 3) VECTOR(T, 4) VECTOR(T, 8) VECTOR(T, 16)
VECTORS(char) VECTORS(uchar) VECTORS(short) VECTORS(ushort) VECTORS(int) VECTORS(uint) VECTORS(long) VECTORS(ulong)
VECTORS(half) VECTORS(float) VECTORS(double)
#undef VECTORS
#undef VECTOR

#define as_uchar4(x) __builtin_astype((x), uchar4)
#define as_char4(x) __builtin_astype((x), char4)
#define as_ushort(x) __builtin_astype((x), ushort)
#define as_int(x) __builtin_astype((x), int)
#define as_uint(x) __builtin_astype((x), uint)
#define as_ulong(x) __builtin_astype((x), ulong)
#define as_half(x) __builtin_astype((x), half)
#define as_float(x) __builtin_astype((x), float)
#define as_double(x) __builtin_astype((x), double)

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define FLT_MAX 0x1.fffffep127f
#define M_PI_F 3.14159265358979f
#define M_1_PI_F 0.318309886183791f
#endif

#define convert_uchar4(x) __builtin_convertvector((x), uchar4)
#define convert_short4(x) __builtin_convertvector((x), short4)
#define convert_int3(x) __builtin_convertvector((x), int3)
#define convert_int4(x) __builtin_convertvector((x), int4)
#define convert_half4(x) __builtin_convertvector((x), half4)
#define convert_float2(x) __builtin_convertvector((x), float2)
#define convert_float3(x) __builtin_convertvector((x), float3)
#define convert_float4(x) __builtin_convertvector((x), float4)
