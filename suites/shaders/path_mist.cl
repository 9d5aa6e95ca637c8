// The megakernel in a participating medium.
#include "render/path.h"

SCENE_KERNEL(path_mist, int bounces) {
    out[item_index()] = trace_path(SCENE, seed, bounces, MIST);
}
