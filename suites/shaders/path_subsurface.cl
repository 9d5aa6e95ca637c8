// The megakernel with random walks under surfaces, and ambient occlusion.
#include "render/path.h"

SCENE_KERNEL(path_subsurface, int bounces) {
    out[item_index()] = trace_path(SCENE, seed, bounces, SUBSURFACE | AMBIENT_OCCLUSION);
}
