// Instruction selection and peephole passes: work that should vanish into an operand or a modifier.
#include "prelude.h"

// Negations, absolute values, clamps and literal constants, defined outside two loops and used inside them.
kernel void fold_modifiers(global float *values, float width, int rows, int columns) {
    float x = values[get_global_id(0)], step = -1.0f / (width + x), size = fabs(x - 0.5f);
    for (int row = 0; row < rows; row++) {
        if (row & 1)
            for (int column = 0; column < columns; column++)
                x = clamp(0.5f * fabs(x - size) - step, 0.0f, 1.0f) * 0.731f + 0.0625f;
        x = fmax(-x, -0.9f) * -0.875f + 0.01f * size;
    }
    values[get_global_id(0)] = x;
}

// Bytes and halves of words as operands, which SDWA or op_sel reads in place.
kernel void fold_subwords(global uint *out, global const uint2 *in, int count) {
    uint sum = 0;
    FOR_EACH_ITEM(k, count) {
        uint a = in[k].x, b = in[k].y;
        sum += (a & 255) * (b >> 24) + (a >> 8 & 255) * (b >> 16 & 255);
        sum ^= (a >> 16) + (b & 0xffff);
        sum += max(a >> 16 & 255, b >> 8 & 255) ^ ((int)a >> 24) * (short)b;
        sum -= (a >> 24) | (b >> 16);
    }
    out[get_global_id(0)] = sum;
}

// Shifts and masks that are bit-field extracts, inserts, funnel shifts and byte permutes.
kernel void fold_bit_fields(global uint *out, global const uint2 *in, int count) {
    uint x = 0;
    FOR_EACH_ITEM(k, count) {
        uint a = in[k].x, b = in[k].y;
        x += (a >> 5 & 0x7ff) + ((int)(b << 7) >> 20);
        x = (x & a) | (b & ~a);
        x ^= __builtin_bswap32(a) + ((a & 0xff00ff00) | (b >> 8 & 0x00ff00ff));
        x = (x << 3) + b + ((ulong)a << 32 | x) / 2048;
        x += clamp((int)b >> 16, -100, 2000);
    }
    out[get_global_id(0)] = x;
}

// Lane shifts that should merge into the instructions that use them.
kernel void fold_lane_shifts(global uint *out, global const uint *in, int count) {
    uint x = 0;
    FOR_EACH_ITEM(k, count) {
        x += in[k];
        x ^= row_shift_up(x, 1);
        x += row_shift_up(x, 3);
        x = max(x, row_shift_up(x, 5)) - in[k];
        x |= row_shift_up(x, 8) & 0x11;
    }
    out[get_global_id(0)] = x;
}

// Constant offsets from one address, both within and beyond the reach of an instruction's offset field.
kernel void fold_offsets(global uint *out, global const uint *in, int rounds) {
    global const uint *p = in + 4096 + get_global_id(0);
    uint sum = 0;
    for (int round = 0; round < rounds; round++, p += 64)
        sum = sum * 3 + (p[-4096] ^ p[-513]) + (p[100] ^ p[511]) + (p[1024] ^ p[1100]) + (p[8192] ^ p[8200]) + p[20000];
    out[get_global_id(0)] = sum;
}

// Two independent chains, which RDNA 3 can issue in pairs and CDNA can pack.
kernel void paired_arithmetic(global float *values, float a, float b, int rounds) {
    float x = values[get_global_id(0)], y = 1.0f - x, u = 0.5f * x, v = 0.25f + x;
#pragma unroll 4
    for (int round = 0; round < rounds; round++) {
        float next_x = x * a + u, next_y = y * a + v;
        u = u * b + 0.125f * y, v = v * b + 0.125f * x;
        x = 0.5f * next_x + 0.25f, y = 0.5f * next_y + 0.125f;
    }
    values[get_global_id(0)] = x * y + u - v;
}

// Integer and floating-point work that is the same in every lane, and belongs on the scalar unit where there is one.
kernel void uniform_arithmetic(global float *values, ulong seed, float decay, int rounds) {
    float x = values[get_global_id(0)], gain = 1.0f;
    seed += get_group_id(0);
    for (int round = 0; round < rounds; round++) {
        seed = seed * 6364136223846793005ul + 1442695040888963407ul;
        gain = gain * decay + unit_float(seed >> 32);
        x += gain * (float)((uint)(seed >> 40) % 7) / (1.0f + x);
    }
    values[get_global_id(0)] = x;
}

// A 128-bit sum and comparison, which should become chains of carries.
kernel void carry_chains(global uint *out, global const ulong2 *in, int count) {
    ulong low = 0, high = 0;
    FOR_EACH_ITEM(k, count) {
        ulong2 term = in[k];
        low += term.x;
        high += term.y + (low < term.x);
        if (high > term.y || (high == term.y && low >= term.x))
            high -= (term.y >> 1) + (low < 12345), low -= 12345;
    }
    out[get_global_id(0)] = (low ^ high) >> 32 ^ (low + high);
}
