// Floating-point functions. Those of `float` map to the hardware's approximations, as OpenCL's native_ ones do.
#pragma once

#include "types.h"

#define EXACT(T, suffix)                                                                                               \
    OVERLOAD T fabs(T x) { return __builtin_fabs##suffix(x); }                                                         \
    OVERLOAD T floor(T x) { return __builtin_floor##suffix(x); }                                                       \
    OVERLOAD T ceil(T x) { return __builtin_ceil##suffix(x); }                                                         \
    OVERLOAD T trunc(T x) { return __builtin_trunc##suffix(x); }                                                       \
    OVERLOAD T rint(T x) { return __builtin_rint##suffix(x); }                                                         \
    OVERLOAD T fmin(T a, T b) { return __builtin_fmin##suffix(a, b); }                                                 \
    OVERLOAD T fmax(T a, T b) { return __builtin_fmax##suffix(a, b); }                                                 \
    OVERLOAD T copysign(T a, T b) { return __builtin_copysign##suffix(a, b); }                                         \
    OVERLOAD T fma(T a, T b, T c) { return __builtin_fma##suffix(a, b, c); }                                           \
    OVERLOAD T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); }                                          \
    OVERLOAD T mix(T a, T b, T t) { return a + (b - a) * t; }
EXACT(half, f16) EXACT(float, f) EXACT(double, )
#undef EXACT

OVERLOAD double sqrt(double x) { return __builtin_sqrt(x); }
OVERLOAD float sqrt(float x) { return __builtin_sqrtf(x); }
OVERLOAD float exp2(float x) { return __builtin_exp2f(x); }
OVERLOAD float log2(float x) { return __builtin_log2f(x); }
OVERLOAD float sin(float x) { return __builtin_sinf(x); }
OVERLOAD float cos(float x) { return __builtin_cosf(x); }
#ifdef __AMDGCN__
OVERLOAD float rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }
#else
OVERLOAD float rsqrt(float x) { return 1.0f / sqrt(x); }
#endif
OVERLOAD float exp(float x) { return exp2(x * 1.44269504f); }
OVERLOAD float log(float x) { return log2(x) * 0.693147181f; }
OVERLOAD float powr(float x, float y) { return exp2(y * log2(x)); }

// Abramowitz and Stegun 4.4.46.
OVERLOAD float acos(float x) {
    float a = fabs(x);
    float p = ((-0.0012624911f * a + 0.0066700901f) * a - 0.0170881256f) * a + 0.0308918810f;
    p = (((p * a - 0.0501743046f) * a + 0.0889789874f) * a - 0.2145988016f) * a + 1.5707963050f;
    p *= sqrt(fmax(1.0f - a, 0.0f));
    return x < 0.0f ? M_PI_F - p : p;
}

OVERLOAD float asin(float x) { return 0.5f * M_PI_F - acos(x); }

// Abramowitz and Stegun 4.4.49, on the first octant.
OVERLOAD float atan2(float y, float x) {
    float t = fmin(fabs(x), fabs(y)) / fmax(fmax(fabs(x), fabs(y)), 1e-30f), s = t * t;
    float p = (((0.0028662257f * s - 0.0161657367f) * s + 0.0429096138f) * s - 0.0752896400f) * s + 0.1065626393f;
    p = ((((p * s - 0.1420889944f) * s + 0.1999355085f) * s - 0.3333314528f) * s + 1.0f) * t;
    p = fabs(y) > fabs(x) ? 0.5f * M_PI_F - p : p;
    return copysign(x < 0.0f ? M_PI_F - p : p, y);
}

OVERLOAD float smoothstep(float low, float high, float x) {
    float t = clamp((x - low) / (high - low), 0.0f, 1.0f);
    return t * t * (3.0f - 2.0f * t);
}

#define EACH_OF_THREE(name)                                                                                            \
    OVERLOAD float3 name(float3 v) { return (float3)(name(v.x), name(v.y), name(v.z)); }
EACH_OF_THREE(fabs) EACH_OF_THREE(floor) EACH_OF_THREE(sqrt) EACH_OF_THREE(exp) EACH_OF_THREE(log)
#undef EACH_OF_THREE

OVERLOAD float3 fmin(float3 a, float3 b) { return (float3)(fmin(a.x, b.x), fmin(a.y, b.y), fmin(a.z, b.z)); }
OVERLOAD float3 fmax(float3 a, float3 b) { return (float3)(fmax(a.x, b.x), fmax(a.y, b.y), fmax(a.z, b.z)); }
OVERLOAD float3 mix(float3 a, float3 b, float t) { return a + (b - a) * t; }
OVERLOAD float4 mix(float4 a, float4 b, float t) { return a + (b - a) * t; }

OVERLOAD float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
OVERLOAD float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
OVERLOAD float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
OVERLOAD float3 cross(float3 a, float3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
OVERLOAD float length(float3 v) { return sqrt(dot(v, v)); }
OVERLOAD float3 normalize(float3 v) { return v * rsqrt(dot(v, v)); }
