// Accumulation, denoising and conversion of the picture, which is as large as the grid.
#include "render/sampling.h"

INLINE int neighbour(int dx, int dy) {
    int width = get_global_size(0), height = get_global_size(1);
    return clamp((int)get_global_id(1) + dy, 0, height - 1) * width + clamp((int)get_global_id(0) + dx, 0, width - 1);
}

// Buades, Coll and Morel's non-local means, with patches of 3 by 3 whose distance is scaled by the variance in w.
kernel void denoise_patches(global float *out, global const float4 *image, int radius) {
    float4 own[9];
    for (int k = 0; k < 9; k++)
        own[k] = image[neighbour(k % 3 - 1, k / 3 - 1)];
    float3 sum = 0.0f;
    float weights = 0.0f;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            float distance = 0.0f;
#pragma unroll
            for (int k = 0; k < 9; k++) {
                float4 other = image[neighbour(dx + k % 3 - 1, dy + k / 3 - 1)];
                float3 gap = (other - own[k]).xyz;
                distance += (dot(gap, gap) - 0.1f * fmin(own[k].w, other.w)) / (0.1f + own[k].w + other.w);
            }
            float weight = exp(-0.3f * fmax(distance, 0.0f));
            sum += weight * image[neighbour(dx, dy)].xyz;
            weights += weight;
        }
    out[item_index()] = grey(sum) / weights;
}

// One level of Dammertz and others' edge-avoiding wavelet. The guide is a normal and a depth, in halves.
kernel void denoise_wavelet(global float *out, global const half4 *image, global const half4 *guide, int spacing) {
    const float taps[5] = {1.0f, 4.0f, 6.0f, 4.0f, 1.0f};
    float4 colour = convert_float4(image[item_index()]), shape = convert_float4(guide[item_index()]), sum = 0.0f;
#pragma nounroll
    for (int y = 0; y < 5; y++)
#pragma unroll
        for (int x = 0; x < 5; x++) {
            int at = neighbour((x - 2) * spacing, (y - 2) * spacing);
            float4 other = convert_float4(image[at]), other_shape = convert_float4(guide[at]);
            float alike = fmax(dot(normalize(shape.xyz), normalize(other_shape.xyz)), 0.0f);
            float edge = fabs(shape.w - other_shape.w) + fabs(grey((colour - other).xyz)) * rsqrt(0.1f + colour.w);
            sum += taps[x] * taps[y] * square(square(alike)) * exp(-edge) * (float4)(other.xyz, 1.0f);
        }
    out[item_index()] = grey(sum.xyz) / sum.w;
}

// The mean of a pixel's samples, which lie one picture apart. A sample's w is its filter weight.
INLINE float3 resolve(global const float4 *samples, int count) {
    float4 sum = 0.0f;
    for (int s = 0; s < count; s++) {
        float4 sample = samples[s * get_global_size(0) * get_global_size(1) + item_index()];
        sum += sample.w * (float4)(sample.xyz, 1.0f);
    }
    return sum.xyz / sum.w;
}

// Scene-linear halves, with the colour divided by the albedo where there is one.
kernel void film_to_half(global half4 *out, global const float4 *samples, global const uchar4 *albedo, float exposure,
                         int count) {
    float4 colour = (float4)(exposure * resolve(samples, count), 1.0f), divisor = convert_float4(albedo[item_index()]);
    for (int k = 0; k < 4; k++)
        colour[k] = divisor[k] > 16.0f ? fmin(colour[k] * 255.0f / divisor[k], 65504.0f) : 0.0f;
    out[item_index()] = convert_half4(colour);
}

// Narkowicz's filmic curve, the sRGB transfer function and dither.
kernel void film_to_display(global uchar4 *out, global const float4 *samples, float exposure, int count) {
    float3 c = exposure * resolve(samples, count);
    c = c * (2.51f * c + 0.03f) / (c * (2.43f * c + 0.59f) + 0.14f);
    float4 display = 1.0f;
    for (int k = 0; k < 3; k++)
        display[k] = saturate(c[k] < 0.0031308f ? 12.92f * c[k] : 1.055f * powr(c[k], 1.0f / 2.4f) - 0.055f);
    out[item_index()] = convert_uchar4(255.0f * display + 0.99f * unit_float(pcg_hash(item_index())));
}

// Adaptive sampling: how many samples a pixel takes before its even ones agree with all of them.
kernel void film_converge(global uchar *taken, global const float4 *samples, float threshold, int count) {
    float3 all = 0.0f, even = 0.0f;
    int n = 0, pixels = get_global_size(0) * get_global_size(1);
    while (n < count) {
        float3 first = samples[n * pixels + item_index()].xyz, second = samples[(n + 1) * pixels + item_index()].xyz;
        all += first + second, even += 2.0f * first, n += 2;
        if (n >= 4 && average(fabs(all - even)) < threshold * sqrt(n * average(all)))
            break;
    }
    taken[item_index()] = n;
}

// Splats samples with a compare-and-swap loop. Whole-number values add exactly, in any order.
kernel void film_splat(global float *film, global const ushort2 *splats, int count) {
    FOR_EACH_ITEM(k, count) {
        global uint *pixel = (global uint *)&film[splats[k].x];
        uint guess, found = 0;
        do {
            guess = found;
            found = atomic_cmpxchg(pixel, guess, as_uint(as_float(guess) + splats[k].y));
        } while (found != guess);
    }
}

// Cryptomatte: the coverage of up to six objects in a pixel, in private slots, ranked at the end.
kernel void film_object_mattes(global uint *out, global const uchar2 *samples, int count) {
    uint objects[6], coverage[6];
    int used = 0;
    FOR_EACH_ITEM(k, count) {
        uint object = samples[k].x % 8;
        int slot = 0;
        while (slot < used && objects[slot] != object)
            slot++;
        if (slot == 6)
            continue;
        if (slot == used)
            objects[used] = object, coverage[used++] = 0;
        coverage[slot] += samples[k].y;
    }
    uint ranking = 0;
    for (int slot = 0; slot < used; slot++) {
        int rank = 0;
        for (int other = 0; other < used; other++)
            rank += coverage[other] > coverage[slot];
        ranking += (objects[slot] + 1) << 4 * rank;
    }
    out[get_global_id(0)] = ranking;
}
