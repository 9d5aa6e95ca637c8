// Work-item functions and the barrier. Every work-group is whole, and there is no global offset.
#pragma once

#include "machine.h"
#include "types.h"

#define BY_DIMENSION(name, d)                                                                                          \
    (d == 0 ? (uint)MACHINE(name##_x)() : d == 1 ? (uint)MACHINE(name##_y)() : (uint)MACHINE(name##_z)())

OVERLOAD size_t get_local_id(uint d) { return BY_DIMENSION(workitem_id, d); }
OVERLOAD size_t get_group_id(uint d) { return BY_DIMENSION(workgroup_id, d); }
OVERLOAD size_t get_local_size(uint d) { return BY_DIMENSION(workgroup_size, d); }
OVERLOAD size_t get_global_size(uint d) { return BY_DIMENSION(grid_size, d); }
OVERLOAD size_t get_num_groups(uint d) { return (uint)get_global_size(d) / (uint)get_local_size(d); }
OVERLOAD size_t get_global_id(uint d) { return (uint)(get_group_id(d) * get_local_size(d) + get_local_id(d)); }

#undef BY_DIMENSION

// Orders both local and global memory, whatever the flags say.
OVERLOAD void barrier(uint flags) { WORK_GROUP_BARRIER(); }

// A loop in which the work-items of a one-dimensional grid share the numbers below `count`, neighbours taking neighbours.
#define FOR_EACH_ITEM(k, count) for (int k = get_global_id(0); k < (count); k += get_global_size(0))
