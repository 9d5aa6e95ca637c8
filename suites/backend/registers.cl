// Register allocation, spilling and scheduling under pressure.
#include "prelude.h"

// Stirs SIZE values that are all live around a loop.
#define WINDOW_KERNEL(name, SIZE)                                                                                      \
    kernel void name(global float *out, global const float *in, int rounds) {                                          \
        float w[SIZE], sum = 0.0f;                                                                                     \
        _Pragma("unroll") for (int k = 0; k < SIZE; k++) w[k] = in[get_global_id(0) + 32 * k];                         \
        _Pragma("nounroll") for (int round = 0; round < rounds; round++)                                               \
            _Pragma("unroll") for (int k = 0; k < SIZE; k++) w[k] = w[k] * w[(k + 7) % SIZE] * 0.5f + 0.5f * w[(k + 20) % SIZE]; \
        _Pragma("unroll") for (int k = 0; k < SIZE; k++) sum += w[k];                                                  \
        out[get_global_id(0)] = sum;                                                                                   \
    }

// These fit in 64 and in 96 registers with next to nothing to spare: a few more cost a wave on most targets.
WINDOW_KERNEL(occupancy_edge_64, 60)
WINDOW_KERNEL(occupancy_edge_96, 92)

__attribute__((amdgpu_num_vgpr(40))) WINDOW_KERNEL(spill_vectors, 96)

// More uniform values are live than there are scalar registers, so some are kept in the lanes of a vector register.
kernel void spill_scalars(global uint *out, constant uint *keys, int rounds) {
    uint key[120], x = get_global_id(0);
#pragma unroll
    for (int k = 0; k < 120; k++)
        key[k] = keys[k];
#pragma nounroll
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int k = 0; k < 120; k++) {
            key[k] += key[(k + 31) % 120];
            x = rotate(x, 3u) ^ key[k];
        }
    out[get_global_id(0)] = x;
}

// An 8 by 8 outer product from LDS. A scheduler that hoists every load above the arithmetic loses occupancy.
kernel GROUP_SIZE(256, 1, 1) void outer_product(global float *out, global const float *in, int rounds) {
    local float tile[2][4][128];
    uint lane = get_local_id(0);
    float sums[64] = {0};
    for (int round = 0; round < rounds; round++) {
        for (int k = 0; k < 4; k++)
            tile[lane / 128][k][lane % 128] = in[(round * 4 + k) * get_global_size(0) + get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < 4; k++)
#pragma unroll
            for (int i = 0; i < 64; i++)
                sums[i] += tile[0][k][lane / 16 + i / 8 * 16] * tile[1][k][lane % 16 + i % 8 * 16];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float total = 0.0f;
#pragma unroll
    for (int i = 0; i < 64; i++)
        total = 0.96875f * total + sums[i];
    out[get_global_id(0)] = total;
}

// Sixty 64-bit constants in a loop: hoisted, they fill the scalar registers, so they are better made again in place.
kernel void rematerialise(global double *values, int rounds) {
    double x = values[get_global_id(0)];
#pragma nounroll
    for (int round = 0; round < rounds; round++) {
        double sum = 0.0;
#pragma unroll
        for (int term = 60; term > 0; term--)
            sum = sum * x + 1.0 / (term * term + 2);
        x = 0.5 * x + sum;
    }
    values[get_global_id(0)] = x;
}

// Values that rotate through wide registers each round, which the coalescer should manage with few copies.
kernel void rotate_tuples(global uint *out, global const uint4 *in, int count) {
    uint4 a = 1, b = 2, c = 3;
    FOR_EACH_ITEM(k, count) {
        uint4 next = in[k];
        if (next.x & 1)
            next = (uint4)(next.yz + a.wx, c.xy);
        a = b.yzwx + c, b = c, c = next;
    }
    uint4 all = a ^ b * 3 ^ c * 5;
    out[get_global_id(0)] = all.x + 3 * all.y + 5 * all.z + 7 * all.w;
}
