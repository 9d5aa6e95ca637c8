// OpenCL 1.2's atomics: relaxed, and returning the old value.
#pragma once

#include "types.h"

#define ATOMIC(name, builtin, T, space, scope)                                                                         \
    OVERLOAD T name(volatile space T *p, T value) {                                                                    \
        return __opencl_atomic_##builtin((volatile space atomic_##T *)p, value, __ATOMIC_RELAXED, scope);              \
    }

#define ATOMICS(T, space, scope)                                                                                       \
    ATOMIC(atomic_add, fetch_add, T, space, scope)                                                                     \
    ATOMIC(atomic_sub, fetch_sub, T, space, scope)                                                                     \
    ATOMIC(atomic_min, fetch_min, T, space, scope)                                                                     \
    ATOMIC(atomic_max, fetch_max, T, space, scope)                                                                     \
    ATOMIC(atomic_and, fetch_and, T, space, scope)                                                                     \
    ATOMIC(atomic_or, fetch_or, T, space, scope)                                                                       \
    ATOMIC(atomic_xor, fetch_xor, T, space, scope)                                                                     \
    ATOMIC(atomic_xchg, exchange, T, space, scope)                                                                     \
    OVERLOAD T atomic_cmpxchg(volatile space T *p, T expected, T value) {                                              \
        __opencl_atomic_compare_exchange_strong((volatile space atomic_##T *)p, &expected, value, __ATOMIC_RELAXED,    \
                                                __ATOMIC_RELAXED, scope);                                              \
        return expected;                                                                                               \
    }

#define IN_BOTH_SPACES(T)                                                                                              \
    ATOMICS(T, global, __OPENCL_MEMORY_SCOPE_DEVICE)                                                                   \
    ATOMICS(T, local, __OPENCL_MEMORY_SCOPE_WORK_GROUP)

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
IN_BOTH_SPACES(int) IN_BOTH_SPACES(uint) IN_BOTH_SPACES(ulong)

#undef IN_BOTH_SPACES
#undef ATOMICS
#undef ATOMIC
