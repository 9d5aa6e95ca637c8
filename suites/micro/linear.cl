// Dense and sparse linear algebra, transforms and particle sums, in single precision.
#include "prelude.h"

// Livermore kernel 21, as it is written: one element of the product a work-item.
kernel void matrix_product(global float *c, global const float *a, global const float *b, int depth) {
    int n = get_global_size(0), column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * n + column];
    c[row * n + column] = sum;
}

// A 64 by 64 tile of the product a work-group, 4 by 4 a work-item; `a` is stored by columns. The result is each
// work-item's block times a vector.
kernel GROUP_SIZE(16, 16, 1) void matrix_product_tiled(global float *out, global const float4 *a,
                                                       global const float4 *b, float4 weights, int depth) {
    local float4 a_tile[16][16], b_tile[16][16];
    int x = get_local_id(0), y = get_local_id(1), columns = get_global_size(0), rows = get_global_size(1);
    float4 c[4] = {0};
    for (int first = 0; first < depth; first += 16) {
        a_tile[y][x] = a[(first + y) * rows + get_group_id(1) * 16 + x];
        b_tile[y][x] = b[(first + y) * columns + get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
        for (int k = 0; k < 16; k++)
            for (int r = 0; r < 4; r++)
                c[r] += a_tile[k][y][r] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(1) * columns + get_global_id(0)] = dot(c[0] + 2.0f * c[1] + 3.0f * c[2] + 4.0f * c[3], weights);
}

// A sparse matrix times a vector, in the ELLPACK-R layout: rows differ in length, and the vector is gathered.
kernel void sparse_product(global float *y, global const uchar *lengths, global const ushort *columns,
                           global const float *values, global const float *x) {
    int n = get_global_size(0), row = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < lengths[row]; k++)
        sum += values[k * n + row] * x[columns[k * n + row]];
    y[row] = sum;
}

INLINE float2 complex_product(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
INLINE float2 twiddle(float turns) { return (float2)(cos(2.0f * M_PI_F * turns), -sin(2.0f * M_PI_F * turns)); }

// Stockham's radix-2 transform of 512 points in LDS, and the power in pairs of bins, summed over windows.
kernel GROUP_SIZE(256, 1, 1) void fft_shared(global float *power, global const float2 *signal, int windows) {
    local float2 points[512];
    int lane = get_local_id(0);
    float sum = 0.0f;
    for (int window = get_group_id(0); window < windows; window += get_num_groups(0)) {
        float2 a = signal[window * 512 + lane], b = signal[window * 512 + lane + 256];
        for (int span = 1; span < 512; span *= 2) {
            int k = lane & (span - 1);
            b = complex_product(b, twiddle(0.5f * k / span));
            barrier(CLK_LOCAL_MEM_FENCE);
            points[2 * lane - k] = a + b;
            points[2 * lane - k + span] = a - b;
            barrier(CLK_LOCAL_MEM_FENCE);
            a = points[lane], b = points[lane + 256];
        }
        sum += dot(a, a) + 0.5f * dot(b, b);
    }
    power[get_global_id(0)] = sum;
}

// A transform of 32 points in one work-item's registers, by decimation in frequency, and its spectral centroid.
kernel void fft_registers(global float *centroid, global const float2 *signal) {
    float2 x[32];
#pragma unroll
    for (int k = 0; k < 32; k++)
        x[k] = signal[k * get_global_size(0) + get_global_id(0)];
#pragma unroll
    for (int butterfly = 0; butterfly < 80; butterfly++) {
        int span = 16 >> butterfly / 16, k = butterfly % 16 % span, low = butterfly % 16 * 2 - k;
        float2 difference = x[low] - x[low + span];
        x[low] += x[low + span];
        x[low + span] = k == 0 ? difference : complex_product(difference, twiddle(0.5f * k / span));
    }
    float moment = 0.0f, power = 0.0f;
#pragma unroll
    for (uint k = 0; k < 32; k++) {
        moment += (__builtin_bitreverse32(k) >> 27) * dot(x[k], x[k]);
        power += dot(x[k], x[k]);
    }
    centroid[get_global_id(0)] = moment / power;
}

// Softened gravity from bodies that pass through LDS in tiles.
kernel GROUP_SIZE(64, 1, 1) void n_body(global float *pull, global const float4 *bodies, int sources) {
    local float4 tile[64];
    float3 own = bodies[get_global_id(0)].xyz, acceleration = 0.0f;
    for (int first = 0; first < sources; first += 64) {
        tile[get_local_id(0)] = bodies[first + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
        for (int k = 0; k < 64; k++) {
            float3 gap = tile[k].xyz - own;
            float inverse = rsqrt(dot(gap, gap) + 0.01f);
            acceleration += gap * (tile[k].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    pull[get_global_id(0)] = length(acceleration);
}

// The energy of the seven-point Laplacian, on a three-dimensional grid whose fields have a border of one cell.
kernel void stencil_3d(global float *energy, global const float *u, int fields) {
    int nx = get_global_size(0), ny = get_global_size(1), x = get_global_id(0), y = get_global_id(1);
    int z = get_global_id(2), row = nx + 2, plane = row * (ny + 2);
    u += (z + 1) * plane + (y + 1) * row + x + 1;
    float sum = 0.0f;
    for (int field = 0; field < fields; field++, u += plane * (get_global_size(2) + 2)) {
        float laplacian = u[-1] + u[1] + u[-row] + u[row] + u[-plane] + u[plane] - 6.0f * u[0];
        sum += laplacian * laplacian;
    }
    energy[(z * ny + y) * nx + x] = sum;
}

// The log-determinant of a diagonally dominant 10 by 10 matrix, by Cholesky's factorisation in registers.
kernel void cholesky(global float *out, global const float *matrices) {
    float l[10][10], determinant = 1.0f;
    matrices += get_global_id(0) * 56;
#pragma unroll
    for (int i = 0; i < 10; i++)
#pragma unroll
        for (int j = 0; j <= i; j++) {
            float sum = *matrices++ + (i == j ? 6.0f : 0.0f);
#pragma unroll
            for (int k = 0; k < j; k++)
                sum -= l[i][k] * l[j][k];
            // The diagonal holds reciprocals.
            l[i][j] = i == j ? rsqrt(sum) : sum * l[j][j];
            determinant *= i == j ? sum : 1.0f;
        }
    out[get_global_id(0)] = log(determinant);
}
