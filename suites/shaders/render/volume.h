// Participating media: a cloud in the air, and scattering under a surface.
#pragma once

#include "bvh.h"
#include "noise.h"

#define CLOUD_MAJORANT 0.6f

// Extinction in a bank of mist that thins with height.
INLINE float cloud_density(float3 p) {
    return CLOUD_MAJORANT * saturate(0.5f + perlin(0.8f * p)) * exp(-0.8f * fmax(p.z, 0.0f));
}

// Henyey and Greenstein's phase function.
INLINE float phase_eval(float cosine, float g) {
    float d = 1.0f + g * g - 2.0f * g * cosine;
    return 0.25f * M_1_PI_F * (1.0f - g * g) / (d * sqrt(d));
}
INLINE float3 phase_sample(float3 direction, float g, float2 u) {
    float cosine = (1.0f + g * g - square((1.0f - g * g) / (1.0f - g + 2.0f * g * u.x))) / (2.0f * g);
    return to_world(frame_around(direction), around_z(cosine, u.y));
}

INLINE float free_flight(float extinction, Random *random) { return -log(1.0f - random_float(random)) / extinction; }

// Woodcock's delta tracking: the distance to a real collision, or at least `limit` if there is none.
INLINE float cloud_collision(Ray ray, float limit, Random *random) {
    float t = 0.0f;
    do
        t += free_flight(CLOUD_MAJORANT, random);
    while (t < limit && random_float(random) * CLOUD_MAJORANT >= cloud_density(ray.origin + t * ray.direction));
    return t;
}

// Ratio tracking.
INLINE float cloud_transmittance(Ray ray, float limit, Random *random) {
    float kept = 1.0f;
    for (float t = 0.0f; (t += free_flight(CLOUD_MAJORANT, random)) < limit;)
        kept *= 1.0f - cloud_density(ray.origin + t * ray.direction) * (1.0f / CLOUD_MAJORANT);
    return kept;
}

// A random walk from a point on a surface, through the object, to where it comes out; `surface` is moved there.
// Distances are drawn for one channel at a time and weighted for all. Gives the walk's weight, or 0 if it is lost.
INLINE float3 subsurface_walk(Scene scene, Surface *surface, float3 albedo, int steps, Random *random) {
    const float3 extinction = {1.5f, 2.5f, 4.0f};
    float3 inwards = to_world(frame_around(-surface->flat_normal), sample_cosine(random_float2(random)));
    Ray ray = ray_from(*surface, inwards);
    float3 weight = 1.0f;
    for (int step = 0; step < steps; step++) {
        float flight = free_flight(extinction[(int)(3.0f * random_float(random))], random);
        Hit hit = closest_hit(scene, ray, flight);
        float3 kept = exp(-extinction * hit.t);
        if (hit.triangle >= 0) {
            *surface = surface_at(scene, ray, hit);
            surface->normal = -surface->normal, surface->flat_normal = -surface->flat_normal, surface->inside = false;
            return weight * kept / average(kept);
        }
        weight *= albedo * extinction * kept / average(extinction * kept);
        ray = (Ray){ray.origin + flight * ray.direction, sample_sphere(random_float2(random))};
    }
    return 0.0f;
}
