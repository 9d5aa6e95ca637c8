// Half, bfloat16 and double precision.
#include "prelude.h"

// A leaky filter on packed halves.
kernel void half_axpy(global half2 *y, global const half2 *x, float gain, int count) {
    half2 sum = y[get_global_id(0)];
    FOR_EACH_ITEM(k, count)
        sum = sum * 0.75h + x[k] * (half)gain;
    y[get_global_id(0)] = sum;
}

// Halves multiplied and summed in single precision, as mixed-precision instructions do.
kernel void half_matrix_vector(global float *y, global const half4 *matrix, constant half4 *x, int depth) {
    float sum = 0.0f;
#pragma unroll 4
    for (int k = 0; k < depth; k++)
        sum += dot(convert_float4(matrix[k * get_global_size(0) + get_global_id(0)]), convert_float4(x[k]));
    y[get_global_id(0)] = sum;
}

// Unpacked 16-bit arithmetic: the greatest hard-swish activation, after a softsign, in each pool.
kernel void half_activation(global half *out, global const half *in, int count) {
    half greatest = -1.0h;
    FOR_EACH_ITEM(k, count) {
        half x = in[k], swish = x * clamp(x * 0.1667h + 0.5h, 0.0h, 1.0h);
        greatest = fmax(greatest * 0.875h, swish / (1.0h + fabs(swish)));
    }
    out[get_global_id(0)] = greatest;
}

INLINE float from_bfloat(ushort bits) { return as_float((uint)bits << 16); }
INLINE ushort to_bfloat(float x) { return (as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1)) >> 16; }

// Gradient descent on weights that are rounded to bfloat16 at every step. The explicit fma leaves no choice of
// rounding, so the result is exact.
kernel void bfloat_update(global ushort2 *weights, global const ushort2 *gradients, float rate, int count) {
    ushort2 w = weights[get_global_id(0)];
    FOR_EACH_ITEM(k, count) {
        w.x = to_bfloat(fma(-rate, from_bfloat(gradients[k].x), from_bfloat(w.x)));
        w.y = to_bfloat(fma(-rate, from_bfloat(gradients[k].y), from_bfloat(w.y)));
    }
    weights[get_global_id(0)] = w;
}

// Leapfrog steps of a Kepler orbit: double-precision division and square root.
kernel void double_orbit(global double *radius, global const double2 *starts, double dt, int steps) {
    double2 x = {starts[get_global_id(0)].x, 0.0}, v = {0.0, starts[get_global_id(0)].y};
    double r = 0.0;
    for (int step = 0; step < steps; step++) {
        x += 0.5 * dt * v;
        r = sqrt(x.x * x.x + x.y * x.y);
        v -= dt / (r * r * r) * x;
        x += 0.5 * dt * v;
    }
    radius[get_global_id(0)] = r;
}

// e^x by range reduction and Taylor's series, for results that are normal numbers.
INLINE double exponential(double x) {
    double n = rint(x * 1.4426950408889634), r = x - n * 0.6931471805599453, sum = 1.0;
#pragma unroll
    for (int term = 13; term > 0; term--)
        sum = 1.0 + sum * (r * (1.0 / term));
    return sum * as_double((long)((int)n + 1023) << 52);
}

// The normal distribution's integral, by Abramowitz and Stegun 26.2.17.
INLINE double normal_integral(double x) {
    double t = 1.0 / (1.0 + 0.2316419 * fabs(x));
    double series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
    double tail = 0.3989422804014327 * exponential(-0.5 * x * x) * series;
    return x > 0.0 ? 1.0 - tail : tail;
}

// The value of a portfolio of calls with a strike of 1, each given by its log-moneyness and its years to run.
kernel void double_black_scholes(global double *value, global const double2 *options, double rate, double volatility,
                                 int count) {
    double sum = 0.0;
    FOR_EACH_ITEM(k, count) {
        double moneyness = options[k].x - 1.0, years = options[k].y, spread = volatility * sqrt(years);
        double d = (moneyness + rate * years) / spread + 0.5 * spread;
        sum += exponential(moneyness) * normal_integral(d) - exponential(-rate * years) * normal_integral(d - spread);
    }
    value[get_global_id(0)] = sum;
}

// Ogita, Rump and Oishi's compensated dot product, which is right only if no operation is fused or reordered.
kernel void double_compensated_dot(global double *errors, global const double2 *pairs, int count) {
#pragma OPENCL FP_CONTRACT OFF
    double sum = 0.0, error = 0.0;
    FOR_EACH_ITEM(k, count) {
        double product = pairs[k].x * pairs[k].y, next = sum + product, part = next - sum;
        error += fma(pairs[k].x, pairs[k].y, -product) + ((sum - (next - part)) + (product - part));
        sum = next;
    }
    errors[get_global_id(0)] = error;
}

// Escape times of the Mandelbrot set: a divergent loop of double-precision arithmetic.
kernel void double_mandelbrot(global uchar *out, double left, double top, double step, int limit) {
    double cx = left + step * (int)get_global_id(0), cy = top + step * (int)get_global_id(1), x = 0.0, y = 0.0;
    int n = 0;
    for (; n < limit && x * x + y * y < 4.0; n++) {
        double next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
    }
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = n;
}
