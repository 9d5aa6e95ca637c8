// Random numbers, tangent frames and maps from the unit square.
#pragma once

#include "prelude.h"

INLINE float square(float x) { return x * x; }
INLINE float saturate(float x) { return clamp(x, 0.0f, 1.0f); }
INLINE float safe_sqrt(float x) { return sqrt(fmax(x, 0.0f)); }
INLINE float greatest(float3 v) { return fmax(fmax(v.x, v.y), v.z); }
INLINE float least(float3 v) { return fmin(fmin(v.x, v.y), v.z); }
INLINE float average(float3 v) { return (v.x + v.y + v.z) * (1.0f / 3.0f); }

// One number that depends on all three channels, which keeps expected outputs short.
INLINE float grey(float3 colour) { return dot(colour, (float3)(0.3f, 0.5f, 0.2f)); }

// This work-item's place in a one- or two-dimensional grid.
INLINE uint item_index(void) { return (uint)get_global_id(1) * (uint)get_global_size(0) + (uint)get_global_id(0); }

typedef struct {
    uint state;
} Random;

INLINE Random random_for(uint index, uint seed) { return (Random){pcg_hash(index) + seed}; }
INLINE float random_float(Random *random) { return unit_float(random->state = pcg_hash(random->state)); }
INLINE float2 random_float2(Random *random) {
    float first = random_float(random);
    return (float2)(first, random_float(random));
}
INLINE float3 random_float3(Random *random) {
    float2 first = random_float2(random);
    return (float3)(first, random_float(random));
}

typedef struct {
    float3 x, y, z;
} Frame;

// Duff and others' orthonormal basis around a unit vector.
INLINE Frame frame_around(float3 n) {
    float sign = copysign(1.0f, n.z), a = -1.0f / (sign + n.z), b = n.x * n.y * a;
    return (Frame){{1.0f + sign * n.x * n.x * a, sign * b, -sign * n.x}, {b, sign + n.y * n.y * a, -n.y}, n};
}
INLINE float3 to_local(Frame f, float3 v) { return (float3)(dot(v, f.x), dot(v, f.y), dot(v, f.z)); }
INLINE float3 to_world(Frame f, float3 v) { return v.x * f.x + v.y * f.y + v.z * f.z; }

INLINE float2 on_circle(float turns) { return (float2)(cos(2.0f * M_PI_F * turns), sin(2.0f * M_PI_F * turns)); }
INLINE float3 around_z(float cosine, float turns) {
    return (float3)(safe_sqrt(1.0f - cosine * cosine) * on_circle(turns), cosine);
}
INLINE float3 sample_sphere(float2 u) { return around_z(1.0f - 2.0f * u.x, u.y); }
INLINE float3 sample_cosine(float2 u) { return (float3)(sqrt(u.x) * on_circle(u.y), sqrt(1.0f - u.x)); }

// Shirley and Chiu's concentric map.
INLINE float2 sample_disc(float2 u) {
    float2 p = 2.0f * u - 1.0f;
    if (fabs(p.x) > fabs(p.y))
        return p.x * on_circle(0.125f * p.y / p.x);
    return p.y == 0.0f ? 0.0f : p.y * on_circle(0.25f - 0.125f * p.x / p.y);
}
