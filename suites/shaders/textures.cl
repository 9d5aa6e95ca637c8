// Procedural textures, on a slice through space, and the shader interpreter.
#include "render/bvh.h"
#include "render/nodes.h"

INLINE float3 slice_point(float scale) {
    float x = (uint)get_global_id(0), y = (uint)get_global_id(1);
    return (float3)(x - 20.3f, y - 9.7f, 0.37f * x + 0.21f * y) * scale;
}

// Fractal noise whose domain is itself distorted by noise.
kernel void noise_perlin(global float *out, float scale, int octaves) {
    float3 p = slice_point(scale);
    out[item_index()] = fractal_noise(p + 0.5f * perlin(p + 7.0f), octaves, 0.55f);
}

// Musgrave's ridged multifractal.
kernel void noise_ridged(global float *out, float scale, float dimension, float lacunarity, int octaves) {
    float3 p = slice_point(scale);
    float sum = 0.0f, weight = 1.0f;
    for (int octave = 0; octave < octaves && weight > 0.0f; octave++, p *= lacunarity) {
        float ridge = weight * square(1.0f - fabs(perlin(p)));
        sum += ridge * powr(lacunarity, -dimension * octave);
        weight = saturate(2.0f * ridge - 0.3f);
    }
    out[item_index()] = sum;
}

kernel void noise_voronoi(global float *out, float scale) {
    Voronoi v = voronoi(slice_point(scale));
    out[item_index()] = v.nearest + 2.0f * v.second;
}

// The distance to the nearest face of a Voronoi cell, which takes a second pass.
kernel void noise_voronoi_edges(global float *out, float scale) {
    float3 p = slice_point(scale), nearest = voronoi(p).offset;
    float distance = 8.0f;
    FOR_EACH_NEIGHBOUR(step) {
        float3 other = to_feature(p, step), across = other - nearest;
        if (dot(across, across) > 1e-4f)
            distance = fmin(distance, dot(0.5f * (nearest + other), normalize(across)));
    }
    out[item_index()] = distance;
}

// Lagae and others' sparse convolution with Gabor kernels, in the plane.
kernel void noise_gabor(global float *out, float scale, float frequency, int impulses) {
    float2 p = slice_point(scale).xy, cell = {floor(p.x), floor(p.y)};
    float sum = 0.0f;
#pragma nounroll
    for (int k = 0; k < 9; k++) {
        float2 corner = cell + (float2)(k % 3 - 1, k / 3 - 1);
        Random random = {hash_cell((int3)((int)corner.x, (int)corner.y, 0))};
        for (int impulse = 0; impulse < impulses; impulse++) {
            float3 u = random_float3(&random);
            float2 offset = p - corner - u.xy;
            float distance2 = dot(offset, offset);
            if (distance2 < 1.0f)
                sum += square(1.0f - distance2) * exp(-M_PI_F * distance2) * cos(frequency * dot(offset, on_circle(u.z)));
        }
    }
    out[item_index()] = sum;
}

INLINE float material_digest(Material m) {
    return grey(m.colour + m.emission) + m.roughness + 0.3f * m.metallic + 0.5f * m.transmission + 0.7f * m.sheen +
           1.1f * m.coat + 1.3f * m.subsurface + 1.7f * m.holdout;
}

// The interpreter at a point on each work-item's triangle. With a stride of 1 neighbours share a shader, as after
// sorting; with a large one every wave runs all five.
SCENE_KERNEL(shader_nodes, uint stride) {
    Random random = random_for(item_index(), seed);
    float2 u = 0.5f * random_float2(&random);
    Hit hit = {0.0f, u.x, u.y, item_index() * stride % TRIANGLES};
    Ray ray = {0.0f, sample_sphere(random_float2(&random))};
    out[item_index()] = material_digest(run_shader(surface_at(SCENE, ray, hit), -ray.direction));
}
