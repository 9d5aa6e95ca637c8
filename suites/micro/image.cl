// Image filters. Each work-item makes one pixel of an image as large as the grid, unless its kernel says otherwise.
#include "prelude.h"

// The index of the pixel at an offset from this work-item's, with the edges repeated.
INLINE int pixel(int dx, int dy) {
    int width = get_global_size(0), height = get_global_size(1);
    return clamp((int)get_global_id(1) + dy, 0, height - 1) * width + clamp((int)get_global_id(0) + dx, 0, width - 1);
}

kernel void box_blur(global uchar *out, global const uchar *in, int radius) {
    uint sum = 0, side = 2 * radius + 1;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += in[pixel(dx, dy)];
    out[pixel(0, 0)] = sum / (side * side);
}

// A separable binomial filter of nine taps, through a tile in LDS, averaged over a burst of frames.
kernel GROUP_SIZE(16, 16, 1) void gaussian_blur(global float *out, global const float *in, int frames) {
    const float taps[9] = {1, 8, 28, 56, 70, 56, 28, 8, 1};
    local float tile[24][24], rows[24][16];
    int x = get_local_id(0), y = get_local_id(1);
    float sum = 0.0f;
    for (int frame = 0; frame < frames; frame++, in += get_global_size(0) * get_global_size(1)) {
        for (int i = y * 16 + x; i < 24 * 24; i += 256)
            tile[i / 24][i % 24] = in[pixel(i % 24 - 4 - x, i / 24 - 4 - y)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int row = y; row < 24; row += 16) {
            float across = 0.0f;
            for (int k = 0; k < 9; k++)
                across += taps[k] * tile[row][x + k];
            rows[row][x] = across;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 9; k++)
            sum += taps[k] * rows[y + k][x];
    }
    out[pixel(0, 0)] = sum / (65536.0f * frames);
}

// Tomasi and Manduchi's filter.
kernel void bilateral(global float *out, global const float *in, int radius, float space_falloff, float range_falloff) {
    float centre = in[pixel(0, 0)], sum = 0.0f, weights = 0.0f;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            float value = in[pixel(dx, dy)], gap = value - centre;
            float weight = exp(-space_falloff * (dx * dx + dy * dy) - range_falloff * gap * gap);
            sum += weight * value;
            weights += weight;
        }
    out[pixel(0, 0)] = sum / weights;
}

// Harris and Stephens's corner response: Sobel gradients, and their products summed over 5 by 5 pixels.
kernel void harris(global float *out, global const float *in) {
    float w[7][7], xx = 0.0f, xy = 0.0f, yy = 0.0f;
#pragma unroll
    for (int i = 0; i < 49; i++)
        w[i / 7][i % 7] = in[pixel(i % 7 - 3, i / 7 - 3)];
#pragma unroll
    for (int i = 0; i < 25; i++) {
        int y = i / 5, x = i % 5;
        float gx = w[y][x + 2] - w[y][x] + 2.0f * (w[y + 1][x + 2] - w[y + 1][x]) + w[y + 2][x + 2] - w[y + 2][x];
        float gy = w[y + 2][x] - w[y][x] + 2.0f * (w[y + 2][x + 1] - w[y][x + 1]) + w[y + 2][x + 2] - w[y][x + 2];
        xx += gx * gx, xy += gx * gy, yy += gy * gy;
    }
    out[pixel(0, 0)] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
}

INLINE int median_of(int a, int b, int c) { return max(min(a, b), min(max(a, b), c)); }

// The median of nine, from each row's least, middle and greatest; the brightest over several frames is kept.
kernel void median_filter(global uchar *out, global const uchar *in, int frames) {
    int brightest = 0;
    for (int frame = 0; frame < frames; frame++, in += get_global_size(0) * get_global_size(1)) {
        int low = 0, high = 255, middle[3];
        for (int row = 0; row < 3; row++) {
            int a = in[pixel(-1, row - 1)], b = in[pixel(0, row - 1)], c = in[pixel(1, row - 1)];
            low = max(low, min(min(a, b), c));
            high = min(high, max(max(a, b), c));
            middle[row] = median_of(a, b, c);
        }
        brightest = max(brightest, median_of(low, median_of(middle[0], middle[1], middle[2]), high));
    }
    out[pixel(0, 0)] = brightest;
}

// Bayer's ordered dither. Each work-item packs a run of 32 pixels into a word.
kernel void ordered_dither(global uint *out, global const uchar4 *in) {
    int y = get_global_id(1), word = y * get_global_size(0) + get_global_id(0);
    uint bits = 0;
    for (int x = 0; x < 32; x++) {
        uchar4 rgb = in[word * 32 + x];
        uint threshold = 0;
        for (int level = 0; level < 3; level++)
            threshold = threshold << 2 | ((x ^ y) >> level & 1) << 1 | (y >> level & 1);
        bits |= (uint)((77 * rgb.x + 150 * rgb.y + 29 * rgb.z) >> 10 > threshold) << x;
    }
    out[word] = bits;
}

// Floyd and Steinberg's error diffusion. Each work-item dithers a tile of 8 by 4 pixels into a word.
kernel void error_diffusion(global uint *out, global const uchar *in) {
    int tile = get_global_id(0);
    short below[10] = {0};
    uint bits = 0;
#pragma nounroll
    for (int y = 0; y < 4; y++) {
        short next[10] = {0}, right = 0;
#pragma unroll
        for (int x = 0; x < 8; x++) {
            short value = in[tile * 32 + y * 8 + x] + (right + below[x + 1]) / 16;
            short error = value > 127 ? value - 255 : value;
            bits = bits << 1 | (value > 127);
            right = 7 * error;
            next[x] += 3 * error, next[x + 1] += 5 * error, next[x + 2] += error;
        }
#pragma unroll
        for (int x = 0; x < 10; x++)
            below[x] = next[x];
    }
    out[tile] = bits;
}

// A texel of a 64 by 64 texture that repeats.
INLINE float texel(global const float *texture, int x, int y) { return texture[(y & 63) * 64 + (x & 63)]; }

// Rotational blur, with bilinear interpolation.
kernel void bilinear_spin(global float *out, global const float *texture, float step, int samples) {
    float x = get_global_id(0) - 31.5f, y = get_global_id(1) - 15.5f, sum = 0.0f;
    for (int s = 0; s < samples; s++) {
        float u = x * cos(s * step) - y * sin(s * step), v = x * sin(s * step) + y * cos(s * step);
        int i = floor(u), j = floor(v);
        float top = mix(texel(texture, i, j), texel(texture, i + 1, j), u - i);
        float bottom = mix(texel(texture, i, j + 1), texel(texture, i + 1, j + 1), u - i);
        sum += mix(top, bottom, v - j);
    }
    out[pixel(0, 0)] = sum / samples;
}

INLINE float catmull_rom(float4 p, float t) {
    float cubic = 3.0f * (p.y - p.z) + p.w - p.x, square = 2.0f * p.x - 5.0f * p.y + 4.0f * p.z - p.w;
    return p.y + 0.5f * t * (p.z - p.x + t * (square + t * cubic));
}

// Zoom blur, with bicubic interpolation.
kernel void bicubic_zoom(global float *out, global const float *texture, float step, int samples) {
    float sum = 0.0f;
    for (int s = 1; s <= samples; s++) {
        float u = get_global_id(0) * (s * step), v = get_global_id(1) * (s * step);
        int i = u, j = v;
        float4 rows;
        for (int r = 0; r < 4; r++) {
            int y = j + r - 1;
            float4 row = {texel(texture, i - 1, y), texel(texture, i, y), texel(texture, i + 1, y),
                          texel(texture, i + 2, y)};
            rows[r] = catmull_rom(row, u - i);
        }
        sum += catmull_rom(rows, v - j);
    }
    out[pixel(0, 0)] = sum / samples;
}

// Perona and Malik's edge-preserving diffusion, within tiles that wrap around.
kernel GROUP_SIZE(16, 16, 1) void anisotropic_diffusion(global float *image, float sharpness, int steps) {
    local float tile[2][16][16];
    int x = get_local_id(0), y = get_local_id(1);
    float value = image[pixel(0, 0)];
    for (int step = 0; step < steps; step++) {
        int now = step & 1;
        tile[now][y][x] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        float4 around = {tile[now][y][(x + 1) & 15], tile[now][y][(x - 1) & 15], tile[now][(y + 1) & 15][x],
                         tile[now][(y - 1) & 15][x]};
        float4 gradient = around - value;
        value += 0.1f * dot(gradient, 1.0f / (1.0f + sharpness * gradient * gradient));
    }
    image[pixel(0, 0)] = value;
}

// Blends layers of 8-bit RGBA with the "over" operator, dividing by 255 exactly.
kernel void alpha_blend(global uchar4 *canvas, global const uchar4 *layers, int count) {
    uchar4 under = canvas[get_global_id(0)];
    FOR_EACH_ITEM(k, count) {
        int4 over = convert_int4(layers[k]);
        int alpha = over.w >> 2;
        int4 blend = over * alpha + convert_int4(under) * (255 - alpha) + 128;
        under = convert_uchar4((blend + (blend >> 8)) >> 8);
    }
    canvas[get_global_id(0)] = under;
}

// Motion search: the offset, of 16, at which a block of 16 pixels has the least sum of absolute differences.
kernel void block_match(global uchar *best_offset, global const uchar16 *blocks, global const uchar *reference) {
    int i = get_global_id(0);
    uchar16 block = blocks[i];
    uint best = ~0u;
#pragma nounroll
    for (uint offset = 0; offset < 16; offset++) {
        uint sum = 0;
#pragma unroll
        for (int k = 0; k < 16; k++)
            sum += abs(block[k] - reference[i * 16 + offset + k]);
        best = min(best, sum << 4 | offset);
    }
    best_offset[i] = best & 15;
}
