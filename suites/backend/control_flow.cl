// Structurisation, lane masks, phis and branch folding.
#include "prelude.h"

// One constant reaches a join from several early exits; each copy of it is a move that machine CSE should remove.
kernel void phi_constants(global float *out, global const float *levels, constant int *modes, int count) {
    float sum = 0.0f;
    int round = 0;
    FOR_EACH_ITEM(k, count) {
        float gain = 4.0f;
        if (modes[round++] == 3 || modes[round] == 2) {
            float level = levels[k];
            if (level < 0.25f)
                gain = levels[k + 1] < 0.5f ? 4.0f : 0.5f;
            else if (level < 0.75f)
                gain = 2.0f;
        }
        sum = 0.75f * sum + gain;
    }
    out[get_global_id(0)] = sum;
}

// Divergent guards around stores: a compare and a saveexec, which can become one v_cmpx.
kernel void compare_exec(global short *low, global short *high, global const short *in, int count) {
    int i = get_global_id(0);
    FOR_EACH_ITEM(k, count) {
        short value = in[k];
        if (value < low[i])
            low[i] = value;
        if (value > high[i])
            high[i] = value;
    }
}

// Four arms that are too costly to turn into selects.
INLINE uint pick_arm(uint choice, uint x, global const uint *table) {
    if (choice & 1)
        return choice & 2 ? table[x & 255] + x : table[x >> 24] ^ x * 5;
    return choice & 2 ? pcg_hash(table[x >> 8 & 255] - x) : rotate(x, 7u) + 1;
}

// The same branches, on a condition that the work-group shares and on one that it does not.
kernel void branches_uniform(global uint *out, global const uint *table, int rounds) {
    uint x = get_global_id(0);
    for (int round = 0; round < rounds; round++)
        x = pick_arm(table[(get_group_id(0) + round) & 255], x, table);
    out[get_global_id(0)] = x;
}

kernel void branches_divergent(global uint *out, global const uint *table, int rounds) {
    uint x = get_global_id(0);
    for (int round = 0; round < rounds; round++)
        x = pick_arm(table[(get_global_id(0) + round) & 255], x, table);
    out[get_global_id(0)] = x;
}

// Uniform arms whose last instructions are the same, for tail merging.
kernel void common_tails(global ushort *left, global ushort *right, constant int *ways, int rounds) {
    int i = get_global_id(0);
    for (int round = 0; round < rounds; round++) {
        if (ways[round] > 6) {
            left[i] = left[i] * 3 + i;
            right[i] += 41;
        } else if (ways[round] < 2) {
            right[i] = right[i] * 5 + round;
            left[i] += 41;
        } else if (ways[round] == 4) {
            left[i] ^= right[i];
            right[i] += 41;
        }
    }
}

// Lanes leave nested loops by continue, break and return, and a uniform counter is read after they have diverged.
kernel void loop_exits(global uint *out, global const uchar *maze, int rows) {
    uint i = get_global_id(0), score = 0;
    int row = 0;
    for (; row < rows; row++) {
        int column = 0;
        for (; column < 8; column++) {
            uchar cell = maze[(row * 8 + column) * get_global_size(0) + i];
            if (cell < 64)
                continue;
            if (cell < 96)
                break;
            if (cell == 255) {
                out[i] = ~score;
                return;
            }
            score += cell;
        }
        score = score * 3 + column;
        if (score % 32 == 0)
            break;
    }
    out[i] = score * 16 + row;
}

// Booleans that live across divergent branches and around a loop, as lane masks.
kernel void lane_masks(global uint *out, global const uchar *text, int count) {
    bool quoted = false, escaped = false, in_word = false, in_comment = false;
    uint words = 0;
    FOR_EACH_ITEM(k, count) {
        uchar letter = text[k];
        if (in_comment) {
            in_comment = letter != 0 && text[k + 1] != 0;
        } else if (escaped) {
            escaped = false;
        } else if (letter == 1) {
            escaped = true;
        } else if (letter == 2) {
            quoted = !quoted;
        } else if (!quoted && letter == 3 && text[k + 1] > 3) {
            in_comment = true;
        } else {
            bool was_in_word = in_word;
            in_word = quoted || letter > 4;
            words += in_word && !was_in_word;
        }
        words = rotate(words, 1u);
    }
    out[get_global_id(0)] = words;
}

// A divergent switch, with cases that fall through.
kernel void switch_divergent(global uint *out, global const uchar *code, int count) {
    uint a = get_global_id(0), b = 1;
    FOR_EACH_ITEM(k, count) {
        switch (code[k]) {
        case 0: a += b; break;
        case 1: b ^= a >> 3; // Falls through.
        case 2: a *= 0x9e3779b1u; break;
        case 3: a = rotate(a, b); break;
        case 4: b += popcount(a); // Falls through.
        case 5: b = b * 5 + 1; break;
        case 6: continue;
        case 9: a = mul_hi(a, b) + code[k + 1]; break;
        case 11: a = ~a; break;
        default: b -= a;
        }
        a ^= b << 1;
    }
    out[get_global_id(0)] = a + b;
}

// A loop with two entries, which must be made reducible.
kernel void irreducible_loop(global uint *out, global const uint *starts, int limit) {
    uint x = starts[get_global_id(0)];
    int steps = 0;
    if (x & 16)
        goto scramble;
advance:
    x = x * 1664525u + 1013904223u;
    if (++steps >= limit)
        goto done;
    if (x >> 30 == 0)
        goto advance;
scramble:
    x ^= x >> 13 ^ starts[x >> 22];
    if (++steps < limit)
        goto advance;
done:
    out[get_global_id(0)] = x;
}
