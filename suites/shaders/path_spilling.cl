// The megakernel held to fewer registers than it wants, as renderers do to gain occupancy.
#include "render/path.h"

__attribute__((amdgpu_num_vgpr(64)))
SCENE_KERNEL(path_spilling, int bounces) {
    out[item_index()] = trace_path(SCENE, seed, bounces, SHADER_NODES);
}
