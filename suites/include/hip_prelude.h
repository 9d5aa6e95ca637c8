// The few HIP names that the suites use, for AMDGPU without ROCm's headers and for the host.
#pragma once

#include "prelude/machine.h"

#ifdef __AMDGCN__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#else
#define __global__
#define __device__
#define __shared__ static
#endif

struct dim3 {
    unsigned x, y, z;
};

#define MACHINE_DIM3(name) (dim3{(unsigned)MACHINE(name##_x)(), (unsigned)MACHINE(name##_y)(), (unsigned)MACHINE(name##_z)()})
#define threadIdx MACHINE_DIM3(workitem_id)
#define blockIdx MACHINE_DIM3(workgroup_id)
#define blockDim MACHINE_DIM3(workgroup_size)
#define __syncthreads() WORK_GROUP_BARRIER()
