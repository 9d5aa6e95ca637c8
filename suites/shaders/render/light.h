// The scene's lamps and sky.
#pragma once

#include "bvh.h"

enum LampKind { SPHERE_LAMP, SPOT_LAMP, AREA_LAMP, SUN_LAMP };

typedef struct {
    float3 position, axis, strength;
    float size; // A radius, the cosine of a cone's half angle, or half a side.
    enum LampKind kind;
} Lamp;

enum { LAMP_COUNT = 4 };
static constant Lamp LAMPS[LAMP_COUNT] = {
    {{-3.0f, -2.5f, 3.5f}, {0.0f, 0.0f, -1.0f}, {30.0f, 26.0f, 20.0f}, 0.9f, SPHERE_LAMP},
    {{3.0f, -1.0f, 4.5f}, {-0.6f, 0.0f, -0.8f}, {14.0f, 18.0f, 26.0f}, 0.8f, SPOT_LAMP},
    {{0.0f, -0.5f, 5.0f}, {0.0f, 0.0f, -1.0f}, {5.0f, 5.0f, 4.5f}, 1.0f, AREA_LAMP},
    {{0.0f, 0.0f, 0.0f}, {-0.36f, 0.48f, -0.8f}, {1.2f, 1.1f, 0.9f}, 0.98f, SUN_LAMP},
};

typedef struct {
    float3 direction, weight; // The weight is radiance over density.
    float distance;
} LightSample;

// Picks a lamp, and a point on it as seen from `p`.
INLINE LightSample sample_light(float3 p, Random *random) {
    Lamp lamp = LAMPS[(int)(random_float(random) * LAMP_COUNT)];
    float2 u = random_float2(random);
    float3 gap = lamp.position - p, strength = lamp.strength * LAMP_COUNT;
    float distance = length(gap);
    switch (lamp.kind) {
    case SPHERE_LAMP: {
        float sine2 = fmin(square(lamp.size / distance), 1.0f), cone = sine2 / (1.0f + sqrt(1.0f - sine2));
        float3 direction = to_world(frame_around(gap / distance), around_z(1.0f - u.x * cone, u.y));
        return (LightSample){direction, strength * (2.0f * cone / square(lamp.size)), distance - lamp.size};
    }
    case SPOT_LAMP: {
        float falloff = smoothstep(lamp.size, 1.0f, -dot(gap, lamp.axis) / distance);
        return (LightSample){gap / distance, strength * (falloff / square(distance)), distance};
    }
    case AREA_LAMP: {
        gap += to_world(frame_around(lamp.axis), (float3)((2.0f * u - 1.0f) * lamp.size, 0.0f));
        distance = length(gap);
        float projected = 4.0f * square(lamp.size) * fmax(-dot(gap, lamp.axis) / distance, 0.0f);
        return (LightSample){gap / distance, strength * (projected / square(distance)), distance};
    }
    default:
        return (LightSample){to_world(frame_around(-lamp.axis), around_z(mix(1.0f, lamp.size, u.x), u.y)), strength, FAR};
    }
}

INLINE float3 sky(float3 direction) {
    float glow = exp(8.0f * (-dot(direction, LAMPS[SUN_LAMP].axis) - 1.0f));
    return mix((float3)(0.5f, 0.5f, 0.55f), (float3)(0.15f, 0.3f, 0.7f), saturate(direction.z)) + glow;
}
