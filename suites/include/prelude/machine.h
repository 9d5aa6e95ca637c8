// MACHINE(name) is an AMDGPU built-in, or the host runner's function of the same meaning. OpenCL and HIP share it.
#pragma once

#ifdef __AMDGCN__
#define MACHINE(name) __builtin_amdgcn_##name
#define WORK_GROUP_FENCE(order) __builtin_amdgcn_fence(order, "workgroup")
#else
#define MACHINE(name) host_##name
#define WORK_GROUP_FENCE(order)
#ifdef __cplusplus
extern "C" {
#endif
unsigned host_workitem_id_x(void), host_workitem_id_y(void), host_workitem_id_z(void);
unsigned host_workgroup_id_x(void), host_workgroup_id_y(void), host_workgroup_id_z(void);
unsigned host_workgroup_size_x(void), host_workgroup_size_y(void), host_workgroup_size_z(void);
unsigned host_grid_size_x(void), host_grid_size_y(void), host_grid_size_z(void);
unsigned host_warp_lane(void);
unsigned host_warp_shuffle(unsigned value, unsigned lane);
unsigned host_warp_ballot(unsigned predicate);
void host_s_barrier(void);
#ifdef __cplusplus
}
#endif
#endif

#define WORK_GROUP_BARRIER()                                                                                           \
    do {                                                                                                               \
        WORK_GROUP_FENCE(__ATOMIC_RELEASE);                                                                            \
        MACHINE(s_barrier)();                                                                                          \
        WORK_GROUP_FENCE(__ATOMIC_ACQUIRE);                                                                            \
    } while (0)
