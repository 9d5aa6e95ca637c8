// Loops after McMahon's Livermore kernels. Where the original is a recurrence, each work-item solves a system of its
// own. Arrays are laid out so that neighbouring work-items touch neighbouring elements.
#include "prelude.h"

// Kernel 1, a fragment of a hydrodynamics code, relaxed over several time steps.
kernel void hydro_fragment(global float *x, global const float *y, global const float *z, float q, float r, float t,
                           int steps) {
    int n = get_global_size(0), i = get_global_id(0);
    for (int step = 0, k = i; step < steps; step++, k += n)
        x[i] = 0.9f * x[i] + q + y[k] * (r * z[k + 10] + t * z[k + 11]);
}

// Kernel 2, incomplete Cholesky conjugate gradient: each level of the reduction is half as long as the last.
kernel GROUP_SIZE(256, 1, 1) void iccg(global float *out, global const float *first, global const float *v,
                                       int sweeps) {
    local float x[1024];
    int lane = get_local_id(0);
    float sum = 0.0f;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        int base = (sweep * get_num_groups(0) + get_group_id(0)) * 512;
        x[lane] = first[base + lane];
        x[lane + 256] = first[base + lane + 256];
        for (int from = 0, size = 512; size > 1; from += size, size /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lane < size / 2) {
                int k = from + 2 * lane + 1, next = min(k + 1, from + size - 1);
                x[from + size + lane] = x[k] - v[k] * x[k - 1] - v[k + 1] * x[next];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += x[512 + lane] + x[767 + lane];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}

// Kernel 3.
kernel void inner_product(global float *out, global const float4 *x, global const float4 *z, int count) {
    float q = 0.0f;
    FOR_EACH_ITEM(k, count)
        q += dot(x[k], z[k]);
    out[get_global_id(0)] = q;
}

// Kernel 5 and its back substitution: the Thomas algorithm for 16 unknowns, all in registers.
kernel void tridiagonal(global float *out, global const float *lower, global const float *upper,
                        global const float *rhs) {
    int n = get_global_size(0), i = get_global_id(0);
    float c[16], d[16], last_c = 0.0f, last_d = 0.0f;
#pragma unroll
    for (int k = 0; k < 16; k++) {
        float a = lower[k * n + i], pivot = 1.0f / (4.0f - a * last_c);
        c[k] = last_c = upper[k * n + i] * pivot;
        d[k] = last_d = (rhs[k * n + i] - a * last_d) * pivot;
    }
    float x = 0.0f, sum = 0.0f;
#pragma unroll
    for (int k = 15; k >= 0; k--) {
        x = d[k] - c[k] * x;
        sum += x;
    }
    out[i] = sum;
}

// Kernel 6, a general linear recurrence: a triangular loop over a private array.
kernel void linear_recurrence(global float *out, global const float *first, constant float *b, int order) {
    float w[16];
    w[0] = first[get_global_id(0)];
    for (int i = 1; i < order; i++) {
        float sum = 0.01f;
        for (int k = 0; k < i; k++)
            sum += b[k * 16 + i] * w[i - k - 1];
        w[i] = sum;
    }
    out[get_global_id(0)] = w[order - 1];
}

// Kernel 7. The seven neighbouring loads can be merged.
kernel void equation_of_state(global float *x, global const float *u, global const float *y, global const float *z,
                              float q, float r, float t, int steps) {
    int n = get_global_size(0), i = get_global_id(0);
    for (int step = 0, k = i; step < steps; step++, k += n) {
        global const float *v = u + k;
        x[i] += v[0] + r * (z[k] + r * y[k]) +
                t * (v[3] + r * (v[2] + r * v[1]) + t * (v[6] + q * (v[5] + q * v[4])));
    }
}

// Kernel 9: a weighted sum along each row of 13.
kernel void integrate_predictors(global float *out, global const float *px, constant float *dm, int rows) {
    float sum = 0.0f;
    FOR_EACH_ITEM(row, rows) {
        global const float *p = px + row * 13;
        sum += dm[6] * p[12] + dm[5] * p[11] + dm[4] * p[10] + dm[3] * p[9] + dm[2] * p[8] + dm[1] * p[7] +
               dm[0] * p[6] + dm[7] * (p[4] + p[5]) + p[2];
    }
    out[get_global_id(0)] = sum;
}

// Kernel 10: a table of differences that is pushed along in memory.
kernel void difference_predictors(global float *out, global float *px, global const float *cx, int steps) {
    int n = get_global_size(0), i = get_global_id(0);
    for (int step = 0; step < steps; step++) {
        float carried = cx[step * n + i];
        for (int order = 0; order < 9; order++) {
            float difference = carried - px[order * n + i];
            px[order * n + i] = carried;
            carried = 0.5f * difference;
        }
        out[i] += carried;
    }
}

// Kernel 13, particle in cell on a 32 by 32 mesh. Positions have 8 fractional bits, so cells are found exactly.
kernel void particle_in_cell_2d(global uint *density, global const int4 *particles, global const int2 *field,
                                int steps) {
    int4 p = particles[get_global_id(0)];
    for (int step = 0; step < steps; step++) {
        p.zw += field[(p.y >> 8 & 31) * 32 + (p.x >> 8 & 31)];
        p.xy += p.zw >> 4;
        atomic_add(&density[(p.y >> 8 & 31) * 32 + (p.x >> 8 & 31)], 1u);
    }
}

// Kernel 14, particle in cell on a line. The field is interpolated, so it is continuous from cell to cell.
kernel void particle_in_cell_1d(global float *position, global const float *ex, float dt, int steps) {
    float x = position[get_global_id(0)], v = 0.0f;
    for (int step = 0; step < steps; step++) {
        float cell = floor(x);
        v += dt * mix(ex[(int)cell & 255], ex[((int)cell + 1) & 255], x - cell);
        x += dt * v;
    }
    position[get_global_id(0)] = x;
}

// Kernel 18, explicit hydrodynamics: the flux through a zone's faces, summed over layers with a border of one zone.
kernel void hydro_2d(global float *out, global const float *zp, global const float *zq, global const float *zr,
                     global const float *zm, int layers) {
    int width = get_global_size(0), row = width + 2, layer = row * (get_global_size(1) + 2);
    int k = (get_global_id(1) + 1) * row + get_global_id(0) + 1;
    float sum = 0.0f;
    for (int l = 0; l < layers; l++, k += layer) {
        float za = (zp[k + row - 1] + zq[k + row - 1] - zp[k - 1] - zq[k - 1]) * (zr[k] + zr[k - 1]) /
                   (zm[k - 1] + zm[k + row - 1]);
        float zb = (zp[k - 1] + zq[k - 1] - zp[k] - zq[k]) * (zr[k] + zr[k - row]) / (zm[k] + zm[k - 1]);
        sum += za * (zr[k] - zr[k + 1]) - zb * (zr[k] - zr[k + row]);
    }
    out[get_global_id(1) * width + get_global_id(0)] = sum;
}

// Kernel 22.
kernel void planck_distribution(global float *out, global const float *u, global const float *v, int count) {
    float sum = 0.0f;
    FOR_EACH_ITEM(k, count) {
        float y = fmin(u[k] / v[k], 20.0f);
        sum += y * y * y / (exp(y) - 1.0f);
    }
    out[get_global_id(0)] = sum;
}

// Kernel 24.
kernel void first_minimum(global uchar *out, global const float *x, int length) {
    int n = get_global_size(0), i = get_global_id(0), m = 0;
    for (int k = 1; k < length; k++)
        if (x[k * n + i] < x[m * n + i])
            m = k;
    out[i] = m;
}

// Real roots of quadratics. Whole coefficients make the discriminant, and so each branch, exact.
kernel void quadratic_roots(global float *out, global const char4 *coefficients, int count) {
    float sum = 0.0f;
    FOR_EACH_ITEM(k, count) {
        float4 c = convert_float4(coefficients[k]);
        float discriminant = c.y * c.y - 4.0f * c.x * c.z;
        if (c.x == 0.0f) {
            if (c.y != 0.0f)
                sum += fabs(c.z / c.y);
        } else if (discriminant > 0.0f) {
            float q = -0.5f * (c.y + copysign(sqrt(discriminant), c.y));
            sum += fabs(q / c.x) + 2.0f * fabs(c.z / q);
        } else if (discriminant == 0.0f) {
            sum += fabs(0.5f * c.y / c.x);
        }
    }
    out[get_global_id(0)] = sum;
}
