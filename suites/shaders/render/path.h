// A path tracer whose features are chosen at compile time, as a production renderer's are.
#pragma once

#include "light.h"
#include "nodes.h"
#include "volume.h"

enum Feature {
    SHADER_NODES = 1,      // Materials come from the interpreter.
    MIST = 2,              // The air scatters.
    SUBSURFACE = 4,        // Light walks through the ball.
    AMBIENT_OCCLUSION = 8, // The first hit gets light from nearby open sky.
    CALLS = 16,            // The large steps are functions, not inlined.
};

typedef struct {
    float3 radiance, throughput;
    float alpha;
} Path;

// Adds a surface's own light, and takes out the part of the path that a holdout cuts from the picture.
INLINE void meet_surface(Path *path, Material m, bool from_camera) {
    if (from_camera && m.holdout > 0.0f) {
        path->alpha -= m.holdout * average(path->throughput);
        path->throughput *= 1.0f - m.holdout;
    }
    path->radiance += path->throughput * m.emission;
}

// Russian roulette.
INLINE bool survives(Path *path, Random *random) {
    float odds = fmin(safe_sqrt(greatest(path->throughput)), 1.0f);
    if (random_float(random) >= odds)
        return false;
    path->throughput /= odds;
    return true;
}

// Limits the brightness of one contribution, against fireflies.
INLINE float3 clamp_light(float3 light) { return light * fmin(1.0f, 10.0f / fmax(greatest(light), 1e-6f)); }

#define CALLED NOINLINE __attribute__((unused))
CALLED Hit call_trace(Scene scene, Ray ray, float limit, bool any_will_do) { return trace(scene, ray, limit, any_will_do); }
CALLED Material call_run_shader(Surface surface, float3 view) { return run_shader(surface, view); }
CALLED LightSample call_sample_light(float3 p, Random *random) { return sample_light(p, random); }
#undef CALLED
#define STEP(name, ...) (features & CALLS ? call_##name(__VA_ARGS__) : name(__VA_ARGS__))

// One path from this work-item's pixel, as a grey level.
INLINE float trace_path(Scene scene, uint seed, int bounces, const int features) {
    const float mist_anisotropy = 0.4f, mist_depth = 6.0f;
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    Path path = {0.0f, 1.0f, 1.0f};
    for (int bounce = 0; bounce < bounces; bounce++) {
        Hit hit = STEP(trace, scene, ray, FAR, false);
        float limit = fmin(hit.t, mist_depth), collision = features & MIST ? cloud_collision(ray, limit, &random) : FAR;
        if (collision < limit) {
            ray.origin += collision * ray.direction;
            LightSample light = STEP(sample_light, ray.origin, &random);
            Ray shadow = {ray.origin, light.direction};
            path.throughput *= 0.9f;
            if (STEP(trace, scene, shadow, light.distance, true).triangle < 0)
                path.radiance += path.throughput * light.weight * cloud_transmittance(shadow, 2.0f, &random) *
                                 phase_eval(dot(ray.direction, light.direction), mist_anisotropy);
            ray.direction = phase_sample(ray.direction, mist_anisotropy, random_float2(&random));
            continue;
        }
        if (hit.triangle < 0) {
            path.radiance += path.throughput * sky(ray.direction);
            break;
        }

        Surface surface = surface_at(scene, ray, hit);
        float3 view = -ray.direction;
        Material m = features & SHADER_NODES ? STEP(run_shader, surface, view) : PLAIN_MATERIALS[surface.object];
        meet_surface(&path, m, bounce == 0);
        if (features & AMBIENT_OCCLUSION && bounce == 0)
            path.radiance += 0.2f * path.throughput * m.colour * openness(scene, surface, 1.0f, 1, &random);
        if (features & SUBSURFACE && !surface.inside && random_float(&random) < m.subsurface) {
            path.throughput *= subsurface_walk(scene, &surface, m.colour, 3, &random);
            m = (Material){.colour = 1.0f, .roughness = 1.0f};
            view = surface.normal;
        }

        Frame frame = frame_around(surface.normal);
        float3 wo = to_local(frame, view);
        LightSample light = STEP(sample_light, surface.position, &random);
        float pdf;
        float3 direct = principled_eval(m, wo, to_local(frame, light.direction), &pdf) * light.weight;
        Ray shadow = ray_from(surface, light.direction);
        if (pdf > 0.0f && STEP(trace, scene, shadow, light.distance, true).triangle < 0) {
            direct *= features & MIST ? cloud_transmittance(shadow, 2.0f, &random) : 1.0f;
            path.radiance += clamp_light(path.throughput * (1.0f - m.transmission) * direct);
        }

        Scattered scattered = principled_sample(m, wo, surface.inside, &random);
        path.throughput *= scattered.weight;
        if (!survives(&path, &random))
            break;
        ray = ray_from(surface, to_world(frame, scattered.direction));
    }
    // Holdouts show a flat grey.
    return grey(path.radiance) + 0.5f * (1.0f - path.alpha);
}

#undef STEP
