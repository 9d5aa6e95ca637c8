// Ray queries on the scene's tree.
#pragma once

#include "scene.h"

#define FAR 1e3f

// Möller and Trumbore's test. Records the hit if it is nearer than `hit->t`.
INLINE bool hit_triangle(Scene scene, Ray ray, int index, Hit *hit) {
    global const float4 *corner = scene.triangles[index].corner;
    float3 first = (corner[1] - corner[0]).xyz, second = (corner[2] - corner[0]).xyz;
    float3 p = cross(ray.direction, second), s = ray.origin - corner[0].xyz;
    float inverse = 1.0f / dot(first, p), u = dot(s, p) * inverse;
    if (!(u >= 0.0f && u <= 1.0f))
        return false;
    float3 q = cross(s, first);
    float v = dot(ray.direction, q) * inverse, t = dot(second, q) * inverse;
    if (!(v >= 0.0f && u + v <= 1.0f && t > 0.0f && t < hit->t))
        return false;
    *hit = (Hit){t, u, v, index};
    return true;
}

// The distance at which a ray enters a box, or FAR if it does not before `limit`.
INLINE float enter_box(float3 low, float3 high, float3 origin, float3 inverse, float limit) {
    float3 a = (low - origin) * inverse, b = (high - origin) * inverse;
    float enter = fmax(greatest(fmin(a, b)), 0.0f), leave = fmin(least(fmax(a, b)), limit);
    return enter <= leave ? enter : FAR;
}

// A walk over the leaves that a ray may touch, nearer child first, with a private stack.
typedef struct {
    float3 origin, inverse;
    int depth;
} Walk;

enum { STACK_DEPTH = 64, WALK_DONE = -1 };

INLINE Walk start_walk(Ray ray, int *stack) {
    stack[0] = 0;
    return (Walk){ray.origin, 1.0f / ray.direction, 1};
}

// The first triangle of the next leaf, or WALK_DONE.
INLINE int next_leaf(Scene scene, Walk *walk, int *stack, float limit) {
    if (walk->depth == 0)
        return WALK_DONE;
    int at = stack[--walk->depth];
    while (at >= 0) {
        Node node = scene.nodes[at];
        float left = enter_box(node.low[0].xyz, node.high[0].xyz, walk->origin, walk->inverse, limit);
        float right = enter_box(node.low[1].xyz, node.high[1].xyz, walk->origin, walk->inverse, limit);
        if (fmin(left, right) < FAR) {
            at = left <= right ? node.low[0].w : node.low[1].w;
            if (fmax(left, right) < FAR)
                stack[walk->depth++] = left <= right ? node.low[1].w : node.low[0].w;
        } else if (walk->depth > 0) {
            at = stack[--walk->depth];
        } else {
            return WALK_DONE;
        }
    }
    return ~at;
}

INLINE Hit trace(Scene scene, Ray ray, float limit, bool any_will_do) {
    int stack[STACK_DEPTH];
    Hit hit = {limit, 0.0f, 0.0f, -1};
    Walk walk = start_walk(ray, stack);
    for (int leaf; (leaf = next_leaf(scene, &walk, stack, hit.t)) != WALK_DONE;)
        for (int k = 0; k < LEAF_TRIANGLES; k++)
            if (hit_triangle(scene, ray, leaf + k, &hit) && any_will_do)
                return hit;
    return hit;
}

INLINE Hit closest_hit(Scene scene, Ray ray, float limit) { return trace(scene, ray, limit, false); }
INLINE bool occluded(Scene scene, Ray ray, float limit) { return trace(scene, ray, limit, true).triangle >= 0; }

// The part of the hemisphere, by cosine, that is open for `reach`.
INLINE float openness(Scene scene, Surface surface, float reach, int samples, Random *random) {
    Frame frame = frame_around(surface.normal);
    float open = 0.0f;
    for (int s = 0; s < samples; s++)
        open += !occluded(scene, ray_from(surface, to_world(frame, sample_cosine(random_float2(random)))), reach);
    return open / samples;
}
