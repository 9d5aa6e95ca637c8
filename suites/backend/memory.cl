// Wait insertion, merging of accesses, address spaces and private arrays.
#include "prelude.h"

// Loads that are issued two rounds before they are used: a wait for all of them would undo the prefetch.
kernel void wait_prefetch(global uint *out, global const uint *in, int count) {
    uint stride = get_global_size(0), now = in[get_global_id(0)], next = in[get_global_id(0) + stride], hash = 0;
#pragma unroll 3
    FOR_EACH_ITEM(k, count) {
        uint later = in[k + 2 * stride];
        hash = pcg_hash(pcg_hash(hash ^ now));
        now = next, next = later;
    }
    out[get_global_id(0)] = hash;
}

// Scalar, vector and LDS loads in flight at once, with a branch between their issue and their use.
kernel GROUP_SIZE(256, 1, 1) void wait_mixed(global uint *out, global const uint *in, constant uint *keys, int count) {
    local uint table[256];
    table[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint hash = get_global_id(0), round = 0;
    FOR_EACH_ITEM(k, count) {
        uint far = in[k], near = table[hash & 255], key = keys[round++];
        if (hash & 256)
            hash += in[hash >> 22];
        hash = (hash ^ key) * 31 + table[near & 255];
        hash += far;
    }
    out[get_global_id(0)] = hash;
}

// Neighbouring accesses, written one by one, to global, constant and local memory.
kernel GROUP_SIZE(256, 1, 1) void merge_accesses(global uint *restrict out, global const uint *restrict in,
                                                 constant uint *weights, int count) {
    local uint shared[4][256], pairs[512];
    uint lane = get_local_id(0), sum = 0;
    FOR_EACH_ITEM(k, count) {
        for (int row = 0; row < 4; row++)
            shared[row][lane] = in[4L * k + row] * weights[row];
        pairs[2 * lane] = sum, pairs[2 * lane + 1] = k;
        weights += 4;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int row = 0; row < 4; row++)
            sum = sum * 5 + shared[row][255 - lane];
        sum += pairs[lane] ^ pairs[lane + 7];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}

// A pointer that is global, local or private by the lane's choice, so that only a flat access can follow it.
kernel GROUP_SIZE(256, 1, 1) void flat_pointers(global uint *cells, global const uchar *choices, int count) {
    local uint shared[256];
    uint own[2] = {1, 2}, lane = get_local_id(0);
    shared[lane] = lane;
    FOR_EACH_ITEM(k, count) {
        uint *cell = &cells[get_global_id(0)];
        if (choices[k] == 0)
            cell = &shared[lane];
        else if (choices[k] < 3)
            cell = &own[choices[k] - 1];
        *cell = *cell * 7 + k;
    }
    cells[get_global_id(0)] ^= shared[lane] + 3 * own[0] + 5 * own[1];
}

// A small private array with a per-lane index, which should live in registers and not in scratch memory.
kernel void private_array(global uint *out, global const uchar *in, int count) {
    uint bins[8] = {0}, hash = 0;
    FOR_EACH_ITEM(k, count) {
        hash += bins[in[k] & 7] += in[k];
    }
    out[get_global_id(0)] = hash;
}

// A vector with a uniform index, for relative register addressing.
kernel void indexed_registers(global uint *out, global const uint16 *in, constant uchar2 *moves, int rounds) {
    uint16 v = in[get_global_id(0)];
    uint carried = 0;
    for (int round = 0; round < rounds; round++) {
        carried += v[uniform(moves[round].x) & 15];
        v[uniform(moves[round].y) & 15] = rotate(carried, 5u);
    }
    out[get_global_id(0)] = carried;
}

typedef struct __attribute__((packed)) {
    uchar tag;
    uint key;
    ushort parts[9];
} Record;

// Unaligned structures, copied whole into private memory and read by a per-lane index.
kernel void packed_records(global uint *out, global const Record *records, int count) {
    uint hash = 0;
    FOR_EACH_ITEM(k, count) {
        Record record = records[k];
        hash = hash * 33 + record.key + record.parts[record.tag % 9];
    }
    out[get_global_id(0)] = hash;
}

// Atomics on an address that all lanes share, which the atomic optimiser turns into one for the wave.
kernel void atomics_shared_address(global uint4 *totals, global const uint *in, int count) {
    FOR_EACH_ITEM(k, count) {
        global uint *total = (global uint *)totals++;
        atomic_add(&total[0], 1u);
        atomic_add(&total[1], in[k]);
        if (in[k] & 1)
            atomic_max(&total[2], in[k]);
    }
}

// The element at `index`, or 0 past `length`, through a buffer descriptor.
#ifdef __AMDGCN__
float raw_buffer_load(uint4 descriptor, int offset, int scalar_offset, int flags) __asm("llvm.amdgcn.raw.buffer.load.f32");

INLINE float checked_load(global const float *base, uint length, uint index) {
    // The last word says "32-bit elements, checked by byte offset", as RDNA or as GCN and CDNA encode it.
    uint format = __amdgcn_processor__[3] == '1' ? 0x31016000 : 0x20000;
    return raw_buffer_load((uint4)((ulong)base, (ulong)base >> 32 & 0xffff, 4 * length, format), 4 * index, 0, 0);
}
#else
INLINE float checked_load(global const float *base, uint length, uint index) { return index < length ? base[index] : 0; }
#endif

// A descriptor that differs between lanes, which takes a waterfall loop inside the kernel's own loop.
kernel void waterfall_descriptors(global float *out, global const float *tables, global const uchar2 *lookups,
                                  int count) {
    float sum = 0.0f;
    FOR_EACH_ITEM(k, count) {
        sum += checked_load(tables + 256 * (lookups[k].x & 3), 200, lookups[k].y);
    }
    out[get_global_id(0)] = sum;
}
