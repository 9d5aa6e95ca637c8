// The calling convention: arguments, results, saved registers and the stack.
#include "prelude.h"

NOINLINE uint leaf(uint x, uint y) { return pcg_hash(x) + y; }

// A call in a divergent branch, with eight values live across it.
kernel void call_in_loop(global uint *out, global const uint8 *in, int rounds) {
    uint8 live = in[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        if (live.s0 & 3)
            live.s1 = leaf(live.s2, live.s3);
        live = live.s12345670 + live.s0;
    }
    out[get_global_id(0)] = live.s0 ^ live.s5;
}

NOINLINE uint middle(uint x, uint y) { return leaf(x, 1) * leaf(y, x) + y; }
NOINLINE uint outer(uint x, uint y) { return middle(x, y) - middle(y, 7) + x; }

// Three levels, so that callees save the return address and registers of their own.
kernel void call_nested(global uint *out, int rounds) {
    uint x = get_global_id(0);
    for (int round = 0; round < rounds; round++)
        x = outer(x, round);
    out[get_global_id(0)] = x;
}

typedef struct {
    uint words[20];
} Block;

NOINLINE Block shuffle_block(Block block, uint16 a, uint16 b, uchar place) {
    uint16 mixed = a * b;
    block.words[place % 20] += mixed.s0 + mixed.s5 + mixed.sa + mixed.sf;
    block.words[(place + 7) % 20] ^= block.words[place % 20];
    return block;
}

// More arguments than registers hold, and a structure that is passed and returned in memory.
kernel void call_stack_arguments(global uint *out, global const uint16 *in, int rounds) {
    uint16 a = in[get_global_id(0)];
    Block block = {{0}};
    for (int round = 0; round < rounds; round++) {
        block = shuffle_block(block, a, a + round, a.s3 >> round);
        a += block.words[round];
    }
    uint hash = 0;
    for (int k = 0; k < 20; k++)
        hash = hash * 31 + block.words[k];
    out[get_global_id(0)] = hash;
}
