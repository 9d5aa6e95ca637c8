// The megakernel with shader graphs.
#include "render/path.h"

SCENE_KERNEL(path_surfaces, int bounces) {
    out[item_index()] = trace_path(SCENE, seed, bounces, SHADER_NODES);
}
