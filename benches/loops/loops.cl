// Two long loops, on which the simulator's speed is compared with llvm-mca's.
#define KERNEL __kernel __attribute__((reqd_work_group_size(256, 1, 1))) void

// Dependent integer and floating-point arithmetic.
KERNEL arithmetic(__global unsigned *out, unsigned steps) {
  unsigned item = __builtin_amdgcn_workitem_id_x(), state = item * 2654435761u + 1;
  float mean = 0, spread = 0;
#pragma unroll 4
  for (unsigned step = 0; step < steps; step++) {
    state = (state ^ state >> 15) + (state << 7) + step;
    float sample = state >> 24;
    mean = __builtin_fmaf(sample - mean, 0.125f, mean);
    spread = __builtin_fmaf(spread, 0.5f, __builtin_fabsf(sample - mean));
  }
  out[item] = state + (unsigned)spread;
}

// A streaming load, a table look-up in LDS with bank conflicts, and a streaming store.
KERNEL memory(__global unsigned *out, __global const unsigned *in, unsigned steps) {
  __local unsigned table[256];
  unsigned item = __builtin_amdgcn_workitem_id_x(), sum = 0;
  table[item] = in[item];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#pragma unroll 4
  for (unsigned step = 0; step < steps; step++) {
    unsigned place = (step * 256 + item) % 65536;
    sum += table[(in[place] ^ step) % 256];
    out[place] = sum;
  }
}
