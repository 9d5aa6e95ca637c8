// HIP's own path through the compiler: templates, generic pointers, contraction across statements and correctly
// rounded division.
#include "hip_prelude.h"

// Welford's running mean and variance, merged by Chan, Golub and LeVeque's rule.
struct Moments {
    float count, mean, squares;

    __device__ Moments operator+(const Moments &other) const {
        float total = count + other.count, gap = other.mean - mean, share = other.count / total;
        return {total, mean + gap * share, squares + other.squares + gap * gap * count * share};
    }
};

template <int Size, typename T> __device__ T block_sum(T value) {
    __shared__ T partial[Size];
    partial[threadIdx.x] = value;
    for (unsigned stride = Size / 2; stride > 0; stride /= 2) {
        __syncthreads();
        if (threadIdx.x < stride)
            partial[threadIdx.x] = partial[threadIdx.x] + partial[threadIdx.x + stride];
    }
    __syncthreads();
    return partial[0];
}

// Normalises each block's row, and pools it.
extern "C" __global__ void layer_norm(float *out, const float *in, int length) {
    const float *row = in + blockIdx.x * length;
    Moments own = {0.0f, 0.0f, 0.0f};
    for (int k = threadIdx.x; k < length; k += 256)
        own = own + Moments{1.0f, row[k], 0.0f};
    Moments all = block_sum<256>(own);
    float scale = 1.0f / __builtin_sqrtf(all.squares / all.count + 1e-5f), greatest = 0.0f;
    for (int k = threadIdx.x; k < length; k += 256)
        greatest = __builtin_fmaxf(greatest, (row[k] - all.mean) * scale);
    out[blockIdx.x * blockDim.x + threadIdx.x] = greatest;
}

// A value and its derivative.
struct Dual {
    float value, slope;

    __device__ Dual operator+(Dual b) const { return {value + b.value, slope + b.slope}; }
    __device__ Dual operator*(Dual b) const { return {value * b.value, slope * b.value + value * b.slope}; }
};

template <int Degree> __device__ Dual polynomial(const float *coefficients, Dual x) {
    return Dual{coefficients[0], 0.0f} + x * polynomial<Degree - 1>(coefficients + 1, x);
}
template <> __device__ Dual polynomial<0>(const float *coefficients, Dual) { return {coefficients[0], 0.0f}; }

// Newton's method with automatic differentiation: where a rising polynomial reaches each target.
extern "C" __global__ void newton_dual(float *targets, const float *coefficients, int steps) {
    float &target = targets[blockIdx.x * blockDim.x + threadIdx.x], x = 1.0f;
    for (int step = 0; step < steps; step++) {
        Dual y = polynomial<7>(coefficients, {x, 1.0f});
        x -= (y.value - target) / y.slope;
    }
    target = x;
}
