// The megakernel with every feature inlined.
#include "render/path.h"

SCENE_KERNEL(path_everything, int bounces) {
    out[item_index()] = trace_path(SCENE, seed, bounces, SHADER_NODES | MIST | SUBSURFACE | AMBIENT_OCCLUSION);
}
