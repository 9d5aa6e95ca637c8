// The small steps between tracing and shading in a wavefront path tracer.
#include "render/path.h"

// Burley's hash-based Owen scrambling, on Laine and Karras's permutation.
INLINE uint owen_scramble(uint x, uint seed) {
    x = __builtin_bitreverse32(x) + seed;
    x ^= x * 0x6c50b47cu;
    x ^= x * 0xb82f1e52u;
    x ^= x * 0xc7afe638u;
    x ^= x * 0x8d22f6e6u;
    return __builtin_bitreverse32(x);
}

// Shuffled, scrambled Sobol points in three dimensions, whose polynomials are 1, x + 1 and x² + x + 1. Each
// work-item sums the products of its points' coordinates, in fixed point.
kernel GROUP_SIZE(64, 1, 1) void sobol_sample(global uint *out, uint seed, uint samples) {
    local uint4 directions[32];
    uint4 v = 1u << 31, before = {0, 0, 1u << 31, 0};
    for (uint bit = 0; bit < min((uint)get_local_id(0), 31u); bit++) {
        uint third = bit == 0 ? 3u << 30 : v.z ^ before.z ^ before.z >> 2;
        before = v;
        v = (uint4)(v.x >> 1, v.y ^ v.y >> 1, third, 0);
    }
    if (get_local_id(0) < 32)
        directions[get_local_id(0)] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint pixel = pcg_hash(get_global_id(0) + seed), sum = 0;
    for (uint sample = 0; sample < samples; sample++) {
        uint4 point = 0;
        for (uint index = owen_scramble(sample, pixel) & 0xffff; index != 0; index &= index - 1)
            point ^= directions[ctz(index)];
        uint area = mul_hi(owen_scramble(point.x, pixel + 1), owen_scramble(point.y, pixel + 2));
        sum += mul_hi(area, owen_scramble(point.z, pixel + 3)) / 16;
    }
    out[get_global_id(0)] = sum;
}

// Rays of a thin lens or a fisheye, whichever the launch asks for, and the sky that they see.
kernel void camera_lens(global float *out, uint seed, float aperture, float focus, int fisheye, int samples) {
    Random random = random_for(item_index(), seed);
    float3 sum = 0.0f;
    for (int s = 0; s < samples; s++) {
        Ray ray = camera_ray(&random);
        if (fisheye) {
            float angle = 2.0f * asin(sqrt(dot(ray.direction.xz, ray.direction.xz)));
            ray.direction = around_z(cos(angle), atan2(ray.direction.z, ray.direction.x) * 0.5f * M_1_PI_F).xzy;
        } else {
            float2 lens = aperture * sample_disc(random_float2(&random));
            ray.direction = normalize(ray.direction * (focus / ray.direction.y) - (float3)(lens.x, 0.0f, lens.y));
        }
        sum += sky(ray.direction) + ray.direction.x;
    }
    out[item_index()] = grey(sum) / samples + 1.0f;
}

enum PathFlag { FROM_CAMERA = 1, SHADOW_CATCHER = 2, TRANSPARENT = 4, WANTS_OCCLUSION = 8, ENDS_AFTER_EMISSION = 16 };

// The decisions at the end of a bounce, each a divergent branch with an early exit: holdout, emission, ambient
// occlusion in place of deep bounces, and roulette. A vertex is its flags, object, occlusion and depth.
kernel void path_termination(global float *out, global const uchar4 *vertices, uint seed, int occlusion_depth,
                             int count) {
    Random random = random_for(get_global_id(0), seed);
    Path path = {0.0f, 1.0f, 1.0f};
    FOR_EACH_ITEM(k, count) {
        uchar4 vertex = vertices[k];
        Material m = PLAIN_MATERIALS[vertex.y % 5];
        if (vertex.x & TRANSPARENT && m.transmission > 0.0f) {
            path.throughput *= m.colour;
            continue;
        }
        if (vertex.x & SHADOW_CATCHER && vertex.x & FROM_CAMERA)
            m.holdout = vertex.z * (0.5f / 255.0f);
        meet_surface(&path, m, vertex.x & FROM_CAMERA);
        if (vertex.x & WANTS_OCCLUSION)
            path.radiance += clamp_light(path.throughput * m.colour * (vertex.z * (1.0f / 255.0f)));
        path.throughput *= m.colour;
        bool ends = vertex.x & ENDS_AFTER_EMISSION && vertex.w > occlusion_depth;
        // A new path takes the place of one that ends.
        if (ends || !survives(&path, &random))
            path.throughput = 1.0f;
    }
    out[get_global_id(0)] = grey(path.radiance) + fabs(path.alpha - 1.0f);
}

// Packs the live paths of a work-group into a queue, with one atomic a warp, and advances them on dense lanes.
// The queue's order depends on timing, but what happens to each path does not.
kernel GROUP_SIZE(256, 1, 1) void queue_compact(global uint *states, global uint *live_counts, int rounds) {
    local uint queue[256], length;
    uint lane = get_local_id(0);
    states += get_group_id(0) * 256;
    for (int round = 0; round < rounds; round++) {
        if (lane == 0)
            length = 0;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        bool live = states[lane] % 16 != 0;
        uint ballot = warp_ballot(live), start = 0;
        if (warp_lane() == 0)
            start = atomic_add(&length, popcount(ballot));
        start = warp_shuffle(start, 0);
        if (live)
            queue[start + popcount(ballot & ((1u << warp_lane()) - 1))] = lane;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < length) {
            states[queue[lane]] = pcg_hash(states[queue[lane]]);
            atomic_add(&live_counts[round], 1u);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// A counting sort of paths by shader. The order within a shader depends on timing, so only the shaders are kept.
kernel GROUP_SIZE(256, 1, 1) void queue_sort(global uint *out, global const uchar *shaders, int count) {
    local uint starts[32], sorted[256];
    uint lane = get_local_id(0), hash = 0;
    FOR_EACH_ITEM(k, count) {
        if (lane < 32)
            starts[lane] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint rank = atomic_add(&starts[shaders[k]], 1u);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < 32) {
            uint size = starts[lane];
            starts[lane] = warp_prefix_sum(size) - size;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        sorted[starts[shaders[k]] + rank] = k;
        barrier(CLK_LOCAL_MEM_FENCE);
        hash = hash * 33 + shaders[sorted[lane]];
    }
    out[get_global_id(0)] = hash;
}
