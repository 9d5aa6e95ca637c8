// Sampling of lamps and of the sky. Each work-item estimates the light at one point.
#include "render/light.h"

INLINE float3 ground_point(Random *random) { return (float3)(6.0f * random_float2(random) - 3.0f, 0.0f); }

// Lamps of four kinds, picked at random.
kernel void light_lamps(global float *out, uint seed, int samples) {
    Random random = random_for(get_global_id(0), seed);
    float3 p = ground_point(&random), sum = 0.0f;
    for (int s = 0; s < samples; s++) {
        LightSample light = sample_light(p, &random);
        sum += light.weight * fmax(light.direction.z, 0.0f);
    }
    out[get_global_id(0)] = grey(sum) / samples;
}

// Energy over squared distance, times a bound on the cosine, after Conty Estevez and Kulla.
INLINE float cluster_importance(float4 cluster, float radius, float3 p) {
    float3 gap = 6.0f * cluster.xyz + (float3)(-3.0f, -3.0f, 1.0f) - p;
    float distance2 = dot(gap, gap), cosine = gap.z * rsqrt(distance2);
    float spread2 = radius * radius / (distance2 + radius * radius), spread_cosine = sqrt(1.0f - spread2);
    float bound = cosine >= spread_cosine ? 1.0f : cosine * spread_cosine + safe_sqrt(spread2 * (1.0f - cosine * cosine));
    return (0.1f + cluster.w) * bound / distance2;
}

// Descends a complete binary tree of clusters of lights, choosing each child by its importance.
kernel void light_tree(global float *out, global const float4 *clusters, uint seed, int levels, int samples) {
    Random random = random_for(get_global_id(0), seed);
    float3 p = ground_point(&random);
    float sum = 0.0f;
    for (int s = 0; s < samples; s++) {
        float odds = 1.0f, radius = 2.0f;
        int node = 1;
        for (int level = 0; level < levels; level++, radius *= 0.7f) {
            float left = cluster_importance(clusters[2 * node], radius, p);
            left /= left + cluster_importance(clusters[2 * node + 1], radius, p);
            bool goes_left = random_float(&random) < left;
            odds *= 2.0f * (goes_left ? left : 1.0f - left);
            node = 2 * node + !goes_left;
        }
        sum += clusters[node].w / odds;
    }
    out[get_global_id(0)] = sum / samples;
}

// Finds the interval of a running total that holds a part of the whole. Gives the place, and the density there.
INLINE float2 invert_total(local const uint *totals, int count, float part) {
    uint wanted = (ulong)(uint)(part * 0x1p24f) * totals[count] >> 24;
    int low = 0;
    for (int step = count / 2; step > 0; step /= 2)
        low += totals[low + step] <= wanted ? step : 0;
    float width = totals[low + 1] - totals[low];
    return (float2)(low + (wanted - totals[low] + 0.5f) / width, width * count / totals[count]);
}

// Importance sampling of an environment map of 32 by 32 texels, by its marginal and conditional distributions.
kernel GROUP_SIZE(64, 1, 1) void light_environment(global float *out, global const uchar *map, uint seed, int samples) {
    local uint rows[32][33], marginal[33];
    int lane = get_local_id(0);
    if (lane < 32) {
        rows[lane][0] = 0;
        for (int x = 0; x < 32; x++)
            rows[lane][x + 1] = rows[lane][x] + map[lane * 32 + x] + 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane <= 32) {
        uint total = 0;
        for (int y = 0; y < lane; y++)
            total += rows[y][32];
        marginal[lane] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    Random random = random_for(get_global_id(0), seed);
    float3 normal = sample_sphere(random_float2(&random)), sum = 0.0f;
    for (int s = 0; s < samples; s++) {
        float2 y = invert_total(marginal, 32, random_float(&random));
        float2 x = invert_total(rows[(int)y.x], 32, random_float(&random));
        float3 direction = sample_sphere((float2)(y.x, x.x) * 0x1p-5f);
        sum += sky(direction) * map[(int)y.x * 32 + (int)x.x] * fmax(dot(direction, normal), 0.0f) / (x.y * y.y);
    }
    out[get_global_id(0)] = grey(sum) / samples;
}

// Lambert's formula for the light from a run of glowing triangles, as linearly transformed cosines use it.
SCENE_KERNEL(light_polygons, int first, int count) {
    Random random = random_for(get_global_id(0), seed);
    float3 p = ground_point(&random) - (float3)(0.0f, 0.0f, 0.5f);
    float sum = 0.0f;
    for (int index = first; index < first + count; index++) {
        float3 corner[3];
        for (int k = 0; k < 3; k++)
            corner[k] = normalize(triangles[index].corner[k].xyz - p);
        float flux = 0.0f;
        for (int k = 0; k < 3; k++) {
            float3 pole = cross(corner[k], corner[(k + 1) % 3]);
            flux += atan2(length(pole), dot(corner[k], corner[(k + 1) % 3])) * normalize(pole).z;
        }
        sum += fabs(flux);
    }
    out[get_global_id(0)] = sum;
}

// How far it is to the top of the atmosphere. Lengths are in thousands of kilometres.
INLINE float to_space(float3 p, float3 direction) {
    float along = dot(p, direction);
    return sqrt(along * along - dot(p, p) + square(6.42f)) - along;
}

// The density of air and of haze.
INLINE float2 air_density(float3 p) {
    float height = length(p) - 6.36f;
    return (float2)(exp(-height * 125.0f), exp(-height * 400.0f));
}

// Nishita's single-scattering sky: a march along the view, with a march to the sun at each step.
kernel void light_atmosphere(global float *out, float4 sun, int steps, int sun_steps) {
    const float3 rayleigh = {5.8f, 13.5f, 33.1f}, eye = {0.0f, 0.0f, 6.361f};
    const float mie = 21.0f;
    float3 view = around_z((get_global_id(1) + 0.5f) / get_global_size(1), (float)get_global_id(0) / get_global_size(0));
    float step = to_space(eye, view) / steps, cosine = dot(view, sun.xyz);
    float2 depth = 0.0f;
    float3 sum = 0.0f;
    for (int s = 0; s < steps; s++) {
        float3 p = eye + (s + 0.5f) * step * view;
        float2 here = air_density(p) * step, total = depth += here;
        float sun_step = to_space(p, sun.xyz) / sun_steps;
        for (int k = 0; k < sun_steps; k++)
            total += air_density(p + (k + 0.5f) * sun_step * sun.xyz) * sun_step;
        float3 scattered = rayleigh * here.x * (1.0f + cosine * cosine) + mie * here.y * powr(1.58f - 1.52f * cosine, -1.5f);
        sum += scattered * exp(-rayleigh * total.x - 1.1f * mie * total.y);
    }
    out[item_index()] = sun.w * grey(sum);
}
