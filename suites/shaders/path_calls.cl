// The megakernel with its large steps as calls, so that live values cross them.
#include "render/path.h"

SCENE_KERNEL(path_calls, int bounces) {
    out[item_index()] = trace_path(SCENE, seed, bounces, SHADER_NODES | CALLS);
}
