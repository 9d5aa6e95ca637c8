// Procedural noise.
#pragma once

#include "sampling.h"

INLINE uint hash_cell(int3 cell) {
    return pcg_hash((uint)cell.x * 73856093u ^ (uint)cell.y * 19349663u ^ (uint)cell.z * 83492791u);
}

// A point of the unit cube, ten bits to an axis.
INLINE float3 unpack_point(uint bits) { return (float3)(bits & 1023, bits >> 10 & 1023, bits >> 20 & 1023) * 0x1p-10f; }

// The dot product of an offset and one of the twelve directions to a cube's edges.
INLINE float gradient(int3 cell, float3 offset, int3 corner) {
    uint h = hash_cell(cell + corner) & 15;
    float3 p = offset - convert_float3(corner);
    float u = h < 8 ? p.x : p.y, v = h < 4 ? p.y : h == 12 || h == 14 ? p.x : p.z;
    return (h & 1 ? -u : u) + (h & 2 ? -v : v);
}

// Perlin's improved noise, between about -1 and 1.
INLINE float perlin(float3 p) {
    int3 cell = convert_int3(floor(p));
    float3 f = p - floor(p), fade = f * f * f * (f * (f * 6.0f - 15.0f) + 10.0f);
    float edge[4];
#pragma unroll
    for (int k = 0; k < 4; k++)
        edge[k] = mix(gradient(cell, f, (int3)(0, k & 1, k / 2)), gradient(cell, f, (int3)(1, k & 1, k / 2)), fade.x);
    return mix(mix(edge[0], edge[1], fade.y), mix(edge[2], edge[3], fade.y), fade.z);
}

// Octaves of Perlin noise, between about 0 and 1.
INLINE float fractal_noise(float3 p, int octaves, float roughness) {
    float sum = 0.0f, amplitude = 1.0f, total = 0.0f;
#pragma nounroll
    for (int octave = 0; octave < octaves; octave++, p *= 2.0f) {
        sum += amplitude * perlin(p);
        total += amplitude;
        amplitude *= roughness;
    }
    return 0.5f + 0.5f * sum / total;
}

// From `p` to the feature point of one of the 27 cells around it.
INLINE float3 to_feature(float3 p, int3 step) {
    return convert_float3(step) + unpack_point(hash_cell(convert_int3(floor(p)) + step)) - (p - floor(p));
}

#define FOR_EACH_NEIGHBOUR(step)                                                                                       \
    _Pragma("nounroll") for (int row = 0; row < 9; row++)                                                              \
        _Pragma("unroll") for (int3 step = {-1, row % 3 - 1, row / 3 - 1}; step.x <= 1; step.x++)

typedef struct {
    float nearest, second;
    float3 offset; // To the nearest feature.
} Voronoi;

// Worley's cellular noise.
INLINE Voronoi voronoi(float3 p) {
    Voronoi v = {8.0f, 8.0f, 0.0f};
    FOR_EACH_NEIGHBOUR(step) {
        float3 offset = to_feature(p, step);
        float distance = dot(offset, offset);
        v.second = fmin(v.second, fmax(v.nearest, distance));
        if (distance < v.nearest)
            v.nearest = distance, v.offset = offset;
    }
    return (Voronoi){sqrt(v.nearest), sqrt(v.second), v.offset};
}
