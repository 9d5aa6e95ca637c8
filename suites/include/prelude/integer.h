// Integer functions, and a hash that serves as a random number generator.
#pragma once

#include "types.h"

#define ORDERED(T)                                                                                                     \
    OVERLOAD T min(T a, T b) { return b < a ? b : a; }                                                                 \
    OVERLOAD T max(T a, T b) { return a < b ? b : a; }                                                                 \
    OVERLOAD T clamp(T x, T low, T high) { return min(max(x, low), high); }
ORDERED(int) ORDERED(uint) ORDERED(long) ORDERED(ulong)
#undef ORDERED

OVERLOAD uint abs(int x) { return x < 0 ? -(uint)x : x; }
OVERLOAD uint popcount(uint x) { return __builtin_popcount(x); }
OVERLOAD ulong popcount(ulong x) { return __builtin_popcountl(x); }
OVERLOAD uint clz(uint x) { return x ? __builtin_clz(x) : 32; }
OVERLOAD ulong clz(ulong x) { return x ? __builtin_clzl(x) : 64; }
OVERLOAD uint ctz(uint x) { return x ? __builtin_ctz(x) : 32; }
OVERLOAD ulong ctz(ulong x) { return x ? __builtin_ctzl(x) : 64; }
OVERLOAD uint rotate(uint x, uint n) { return __builtin_rotateleft32(x, n); }
OVERLOAD ulong rotate(ulong x, ulong n) { return __builtin_rotateleft64(x, n); }
OVERLOAD uint mul_hi(uint a, uint b) { return (ulong)a * b >> 32; }
OVERLOAD int mul_hi(int a, int b) { return (long)a * b >> 32; }

// One step of O'Neill's PCG generator with its RXS-M-XS output function.
INLINE uint pcg_hash(uint x) {
    uint state = x * 747796405u + 2891336453u;
    uint word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
}

// The top 24 bits as a number in [0, 1). Exact, so every compiler agrees on it.
INLINE float unit_float(uint bits) { return (bits >> 8) * 0x1p-24f; }
