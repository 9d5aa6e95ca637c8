// The scene: a ball, a ring and a vase on uneven ground before a backdrop. Z is up. The kernels of scene.cl make its
// triangles and its tree, and their expected outputs are every other kernel's input.
#pragma once

#include "sampling.h"

enum Object { GROUND, BACKDROP, BALL, RING, VASE };
enum { TRIANGLES = 256, LEAF_TRIANGLES = 2, LEAVES = TRIANGLES / LEAF_TRIANGLES };

// The first corner's w is the object.
typedef struct {
    float4 corner[3], normal[3];
} Triangle;

// The boxes of two children. A low corner's w is the child: a node's index, or the complement of a first triangle's.
typedef struct {
    float4 low[2], high[2];
} Node;

typedef struct {
    global const Node *nodes;
    global const Triangle *triangles;
} Scene;

// The parameters with which every kernel that looks at the scene begins.
#define SCENE_KERNEL(name, ...)                                                                                        \
    kernel void name(global float *out, global const Node *nodes, global const Triangle *triangles, uint seed,        \
                     ##__VA_ARGS__)
#define SCENE ((Scene){nodes, triangles})

#define BALL_CENTRE ((float3)(-1.25f, -0.3f, 0.85f))

typedef struct {
    float3 origin, direction;
} Ray;

// A ray through a random point of this work-item's pixel.
INLINE Ray camera_ray(Random *random) {
    float2 pixel = (float2)((uint)get_global_id(0), (uint)get_global_id(1)) + random_float2(random);
    float2 film = 2.0f * pixel / (float2)((uint)get_global_size(0), (uint)get_global_size(1)) - 1.0f;
    const Frame view = {{1.0f, 0.0f, 0.0f}, {0.0f, -0.28f, -0.96f}, {0.0f, 0.96f, -0.28f}};
    return (Ray){{0.1f, -5.0f, 2.5f}, normalize(to_world(view, (float3)(0.48f * film.x, 0.34f * film.y, 1.0f)))};
}

typedef struct {
    float t, u, v;
    int triangle; // Negative for a miss.
} Hit;

// Both normals face the ray's origin.
typedef struct {
    float3 position, normal, flat_normal;
    int object;
    bool inside;
} Surface;

INLINE Surface surface_at(Scene scene, Ray ray, Hit hit) {
    Triangle t = scene.triangles[hit.triangle];
    float3 first = (t.corner[1] - t.corner[0]).xyz, second = (t.corner[2] - t.corner[0]).xyz;
    float3 flat = normalize(cross(first, second));
    float3 smooth = normalize(((1.0f - hit.u - hit.v) * t.normal[0] + hit.u * t.normal[1] + hit.v * t.normal[2]).xyz);
    bool inside = dot(flat, ray.direction) > 0.0f;
    if (inside)
        flat = -flat, smooth = -smooth;
    // Near a silhouette the interpolated normal can face away; bend it back.
    smooth = normalize(smooth - fmax(dot(smooth, ray.direction) + 0.1f, 0.0f) * ray.direction);
    return (Surface){t.corner[0].xyz + hit.u * first + hit.v * second, smooth, flat, (int)t.corner[0].w, inside};
}

// A ray that starts just clear of a surface, on the side to which it leaves.
INLINE Ray ray_from(Surface surface, float3 direction) {
    float offset = copysign(1e-3f, dot(direction, surface.flat_normal));
    return (Ray){surface.position + offset * surface.flat_normal, direction};
}
