// Volumes and subsurface scattering.
#include "render/light.h"
#include "render/volume.h"

// Fixed steps through the mist, with single scattering from the sun, until little light gets through.
kernel void volume_march(global float *out, uint seed, int steps) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    float step = 10.0f / steps, start = random_float(&random) * step;
    float phase = phase_eval(-dot(ray.direction, LAMPS[SUN_LAMP].axis), 0.4f);
    float3 kept = 1.0f, radiance = 0.0f;
    for (int s = 0; s < steps && greatest(kept) > 0.2f; s++) {
        float density = cloud_density(ray.origin + (start + s * step) * ray.direction);
        float3 passed = exp(-density * step * (float3)(0.9f, 1.0f, 1.2f));
        radiance += kept * (1.0f - passed) * phase * LAMPS[SUN_LAMP].strength;
        kept *= passed;
    }
    out[item_index()] = grey(radiance + kept * sky(ray.direction));
}

// Multiple scattering by delta tracking: loops whose lengths differ widely from lane to lane.
kernel void volume_delta_tracking(global float *out, uint seed, int bounces) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    float kept = 1.0f;
    for (int bounce = 0; bounce < bounces; bounce++, kept *= 0.8f) {
        float reach = bounce == 0 ? 8.0f : 2.0f, t = cloud_collision(ray, reach, &random);
        if (t >= reach)
            break;
        ray = (Ray){ray.origin + t * ray.direction, phase_sample(ray.direction, 0.4f, random_float2(&random))};
    }
    out[item_index()] = kept * grey(sky(ray.direction));
}

// Kulla and Fajardo's equiangular sampling of a lamp in even fog.
kernel void volume_equiangular(global float *out, uint seed, float extinction, int samples) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    float3 gap = LAMPS[SPOT_LAMP].position - ray.origin;
    float along = dot(gap, ray.direction), apart = length(gap - along * ray.direction), sum = 0.0f;
    float first = atan2(-along, apart), last = atan2(9.0f - along, apart);
    for (int s = 0; s < samples; s++) {
        float angle = mix(first, last, random_float(&random));
        float t = along + apart * sin(angle) / cos(angle), distance = apart / cos(angle);
        sum += exp(-extinction * (t + distance)) * phase_eval(-sin(angle), 0.4f);
    }
    out[item_index()] = 100.0f * extinction * sum * (last - first) / (apart * samples);
}

// Aims at the ball from a random side, and finds where it is hit.
INLINE bool point_on_ball(Scene scene, Surface *surface, Random *random) {
    float3 outwards = around_z(1.4f * random_float(random) - 0.7f, random_float(random));
    Ray ray = {BALL_CENTRE + 0.82f * outwards, -outwards};
    Hit hit = closest_hit(scene, ray, 0.5f);
    if (hit.triangle >= 0)
        *surface = surface_at(scene, ray, hit);
    return hit.triangle >= 0;
}

SCENE_KERNEL(subsurface_random_walk, int steps) {
    Random random = random_for(item_index(), seed);
    Surface surface;
    float3 radiance = 0.0f;
    if (point_on_ball(SCENE, &surface, &random)) {
        radiance = subsurface_walk(SCENE, &surface, (float3)(0.95f, 0.8f, 0.6f), steps, &random);
        radiance *= sky(surface.normal);
    }
    out[item_index()] = grey(radiance);
}

// Christensen and Burley's diffusion profile, sampled on a disc that is projected onto the surface.
SCENE_KERNEL(subsurface_diffusion, float reach) {
    Random random = random_for(item_index(), seed);
    Surface surface;
    out[item_index()] = 0.0f;
    if (!point_on_ball(SCENE, &surface, &random))
        return;
    // Newton's method inverts the profile's distribution.
    float wanted = 0.05f + 0.9f * random_float(&random), radius = exp(2.4f * wanted * wanted) - 1.0f;
    for (int k = 0; k < 4; k++) {
        float slow = exp(-radius * (1.0f / 3.0f)), fast = slow * slow * slow;
        radius -= (1.0f - 0.25f * fast - 0.75f * slow - wanted) / (0.25f * (fast + slow));
    }
    float3 above = (float3)(radius * reach * on_circle(random_float(&random)), 0.1f);
    Ray probe = {surface.position + to_world(frame_around(surface.normal), above), -surface.normal};
    Hit hit = closest_hit(SCENE, probe, 0.6f);
    if (hit.triangle >= 0) {
        Surface exit = surface_at(SCENE, probe, hit);
        float3 scaled = length(exit.position - surface.position) / (reach * (float3)(1.0f, 0.5f, 0.3f));
        out[item_index()] = grey((exp(-scaled) + exp(-scaled * (1.0f / 3.0f))) * sky(exit.normal));
    }
}
