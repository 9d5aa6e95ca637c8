// A call through a pointer that differs between lanes, which takes a waterfall loop. OpenCL C has no such pointers.
#include "hip_prelude.h"

using Step = unsigned (*)(unsigned, unsigned);

static __device__ unsigned multiply(unsigned x, unsigned y) { return x * (y | 1); }
static __device__ unsigned fold(unsigned x, unsigned y) { return (x ^ x >> 11) + y; }
static __device__ unsigned turn(unsigned x, unsigned y) { return __builtin_rotateleft32(x, y) + 1; }

extern "C" __global__ void call_indirect(unsigned *out, const unsigned *in, int rounds) {
    static constexpr Step steps[4] = {multiply, fold, turn, fold};
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, x = in[i];
    for (int round = 0; round < rounds; round++)
        x = steps[x >> 30](x, in[i + round]);
    out[i] = x;
}
