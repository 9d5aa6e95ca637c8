// Work-items that cooperate through LDS, lane operations and atomics.
#include "prelude.h"

// A tree reduction of each row, in LDS that the launch provides.
kernel void reduce_tree(global float *sums, global const float *in, local float *partial, int rows) {
    int lane = get_local_id(0), size = get_local_size(0);
    for (int row = get_group_id(0); row < rows; row += get_num_groups(0)) {
        partial[lane] = in[2 * row * size + lane] + in[(2 * row + 1) * size + lane];
        for (int stride = size / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lane < stride)
                partial[lane] += partial[lane + stride];
        }
        if (lane == 0)
            sums[row] = partial[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// A warp sums each row of 64 without touching LDS memory.
kernel void reduce_warp(global float *sums, global const float2 *in, int rows) {
    for (int row = get_global_id(0) / 32; row < rows; row += get_global_size(0) / 32) {
        float2 pair = in[row * 32 + warp_lane()];
        float sum = warp_sum(pair.x + pair.y);
        if (warp_lane() == 0)
            sums[row] = sum;
    }
}

// Blelloch's work-efficient exclusive scan of 512 elements a work-group.
kernel GROUP_SIZE(256, 1, 1) void scan_tree(global ushort2 *data) {
    local uint tree[512];
    int lane = get_local_id(0);
    ushort2 pair = data[get_global_id(0)];
    tree[2 * lane] = pair.x;
    tree[2 * lane + 1] = pair.y;
    for (int stride = 1; stride < 512; stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * stride * (lane + 1) - 1;
        if (right < 512)
            tree[right] = stride == 256 ? 0 : tree[right] + tree[right - stride];
    }
    for (int stride = 256; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * stride * (lane + 1) - 1;
        if (right < 512) {
            uint left = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = (ushort2)(tree[2 * lane], tree[2 * lane + 1]);
}

// A running scan along rows, by data-parallel primitives. Each work-item hashes the prefixes that it saw.
kernel void scan_warp(global uint *out, global const uint *in, int count) {
    uint carry = 0, hash = 0;
    FOR_EACH_ITEM(k, count) {
        uint prefix = carry + warp_prefix_sum(in[k]);
        carry = warp_shuffle(prefix, 31);
        hash = hash * 31 + prefix;
    }
    out[get_global_id(0)] = hash;
}

// Batcher's bitonic sort of 512 keys a work-group.
kernel GROUP_SIZE(256, 1, 1) void bitonic_sort(global ushort *keys) {
    local ushort sorted[512];
    uint lane = get_local_id(0);
    keys += get_group_id(0) * 512;
    sorted[lane] = keys[lane];
    sorted[lane + 256] = keys[lane + 256];
    for (uint run = 2; run <= 512; run *= 2)
        for (uint stride = run / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * lane - (lane & (stride - 1));
            ushort a = sorted[low], b = sorted[low + stride];
            if ((a > b) == !(low & run)) {
                sorted[low] = b;
                sorted[low + stride] = a;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[lane] = sorted[lane];
    keys[lane + 256] = sorted[lane + 256];
}

// A stable radix sort of 256 keys a work-group, a bit at a time, ranked by ballots.
kernel GROUP_SIZE(256, 1, 1) void radix_sort(global ushort *keys, int bits) {
    local uint ones_in_warp[8], moved[256];
    uint lane = get_local_id(0), key = keys[get_global_id(0)];
    for (int bit = 0; bit < bits; bit++) {
        bool one = key >> bit & 1;
        uint ballot = warp_ballot(one);
        if (warp_lane() == 0)
            ones_in_warp[lane / 32] = popcount(ballot);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint ones_before = popcount(ballot & ((1u << warp_lane()) - 1)), ones = 0;
        for (uint warp = 0; warp < 8; warp++) {
            ones += ones_in_warp[warp];
            ones_before += warp < lane / 32 ? ones_in_warp[warp] : 0;
        }
        moved[one ? 256 - ones + ones_before : lane - ones_before] = key;
        barrier(CLK_LOCAL_MEM_FENCE);
        key = moved[lane];
    }
    keys[get_global_id(0)] = key;
}

// Adds the transposes of a stack of square matrices, through padded tiles.
kernel GROUP_SIZE(16, 16, 1) void transpose(global ushort *out, global const ushort *in, int matrices) {
    local ushort tile[16][17];
    int n = get_global_size(0), x = get_local_id(0), y = get_local_id(1);
    for (int m = 0; m < matrices; m++) {
        tile[y][x] = in[(m * n + get_global_id(1)) * n + get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] += tile[x][y];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Counts bytes in LDS, then merges the counts.
kernel GROUP_SIZE(256, 1, 1) void histogram(global uint *bins, global const uchar4 *in, int count) {
    local uint own[256];
    own[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ITEM(k, count) {
        uchar4 bytes = in[k];
        for (int b = 0; b < 4; b++)
            atomic_add(&own[bytes[b]], 1u);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}

// Amble and Knuth's ordered hash table: a key displaces any smaller one, so the order of insertion leaves no trace.
kernel void hash_set_insert(global uint *slots, global const uint *keys, uint mask, int count) {
    FOR_EACH_ITEM(k, count)
        for (uint key = keys[k], slot = pcg_hash(key); key != 0; slot++) {
            uint found = atomic_max(&slots[slot & mask], key);
            key = found == key ? 0 : min(found, key);
        }
}

// Softmax over rows of 128 scores, a warp to a row, accumulated as attention weights are.
kernel void softmax(global float *out, global const float4 *scores, global const float4 *values, int count) {
    float sum = 0.0f;
    FOR_EACH_ITEM(k, count) {
        float4 s = scores[k];
        s -= warp_max(fmax(fmax(s.x, s.y), fmax(s.z, s.w)));
        float4 e = {exp(s.x), exp(s.y), exp(s.z), exp(s.w)};
        sum += dot(e, values[warp_lane()]) / warp_sum(e.x + e.y + e.z + e.w);
    }
    out[get_global_id(0)] = sum;
}
