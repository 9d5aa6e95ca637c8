// Operations across a warp: 32 neighbouring work-items, which are a wave32 or half a wave64. A kernel thus gives the
// same result with either wave size. All 32 must make each call together.
#pragma once

#include "machine.h"
#include "types.h"

#ifdef __AMDGCN__

INLINE uint wave_lane(void) { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
INLINE uint warp_lane(void) { return wave_lane() & 31; }
INLINE uint warp_shuffle(uint value, uint lane) {
    return __builtin_amdgcn_ds_bpermute(((wave_lane() & 32) | lane) << 2, value);
}
INLINE uint warp_ballot(bool predicate) {
    return __builtin_amdgcn_uicmp(predicate, 0, /* not equal */ 33) >> (wave_lane() & 32);
}

// The value of the lane whose number differs by the constant `mask`.
#define warp_swap(value, mask) ((uint)__builtin_amdgcn_ds_swizzle(value, (mask) << 10 | 31))
// The value from a constant number of lanes below in the same row of 16, or 0 where there is none.
#define row_shift_up(value, lanes) ((uint)__builtin_amdgcn_update_dpp(0, (int)(value), 0x110 + (lanes), 15, 15, false))
// Tells the compiler that the whole work-group agrees on a value.
INLINE uint uniform(uint value) { return __builtin_amdgcn_readfirstlane(value); }

#else

INLINE uint warp_lane(void) { return host_warp_lane(); }
INLINE uint warp_shuffle(uint value, uint lane) { return host_warp_shuffle(value, lane); }
INLINE uint warp_ballot(bool predicate) { return host_warp_ballot(predicate); }
INLINE uint warp_swap(uint value, uint mask) { return warp_shuffle(value, warp_lane() ^ mask); }
INLINE uint row_shift_up(uint value, uint lanes) {
    uint below = warp_shuffle(value, (warp_lane() - lanes) & 31);
    return warp_lane() % 16 < lanes ? 0 : below;
}
INLINE uint uniform(uint value) { return value; }

#endif

// Combines a float across the warp, in a butterfly that leaves the same bits in every lane.
#define WARP_REDUCTION(name, combined)                                                                                 \
    INLINE float name(float a) {                                                                                       \
        float b;                                                                                                       \
        b = as_float(warp_swap(as_uint(a), 1)), a = combined;                                                          \
        b = as_float(warp_swap(as_uint(a), 2)), a = combined;                                                          \
        b = as_float(warp_swap(as_uint(a), 4)), a = combined;                                                          \
        b = as_float(warp_swap(as_uint(a), 8)), a = combined;                                                          \
        b = as_float(warp_swap(as_uint(a), 16));                                                                       \
        return combined;                                                                                               \
    }
WARP_REDUCTION(warp_sum, a + b)
WARP_REDUCTION(warp_max, __builtin_fmaxf(a, b))
#undef WARP_REDUCTION

// The sum of this lane's value and those of the lanes below.
INLINE uint warp_prefix_sum(uint value) {
    value += row_shift_up(value, 1);
    value += row_shift_up(value, 2);
    value += row_shift_up(value, 4);
    value += row_shift_up(value, 8);
    uint first_row = warp_shuffle(value, 15);
    return warp_lane() < 16 ? value : value + first_row;
}
