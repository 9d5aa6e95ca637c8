// Builds the scene that the other kernels render.
#include "render/scene.h"

INLINE float3 revolve(float radius, float height, float turns) { return (float3)(radius * on_circle(turns), height); }

// A point of an object's surface, for u and v from 0 to 1.
INLINE float3 surface_point(int object, float u, float v) {
    switch (object) {
    case GROUND:
        return (float3)(9.0f * u - 4.5f, 7.0f * v - 3.5f, 0.08f * sin(7.0f * u) * cos(5.0f * v));
    case BACKDROP:
        return (float3)(9.0f * u - 4.5f, 3.3f - 5.0f * square(u - 0.5f) + 0.3f * v, 2.6f * v - 0.2f);
    case BALL: {
        float2 meridian = 0.8f * on_circle(0.48f * v - 0.24f);
        return BALL_CENTRE + revolve(meridian.x, meridian.y, u);
    }
    case RING: {
        float2 tube = 0.25f * on_circle(v + 0.125f);
        float3 p = revolve(0.6f + tube.x, tube.y, u);
        return (float3)(0.5f + p.x, -1.3f + 0.8f * p.y - 0.6f * p.z, 0.65f + 0.6f * p.y + 0.8f * p.z);
    }
    default:
        return (float3)(1.35f, 0.7f, -0.1f) + revolve(0.5f + 0.25f * sin(5.5f * v), 2.0f * v, u);
    }
}

// One triangle a work-item. The mesh is eight patches of 4 by 4 quads, each in Morton order, so triangles that are
// near in the array are near in space. The ground and the backdrop take a patch each, and the other objects two.
kernel void scene_tessellate(global Triangle *triangles) {
    uint index = get_global_id(0), patch = index / 32, quad = index / 2 % 16;
    int object = patch < 2 ? patch : patch / 2 + 1;
    uint column = (quad & 1) | (quad >> 1 & 2), row = (quad >> 1 & 1) | (quad >> 2 & 2);
    for (uint k = 0; k < 3; k++) {
        // Counter-clockwise corners of the quad: 0, 1, 2 for one triangle and 0, 2, 3 for the other.
        uint corner = k == 0 ? 0 : k + index % 2;
        float u = 0.25f * (column + (corner == 1 || corner == 2)), v = 0.25f * (row + corner / 2);
        u = patch < 2 ? u : 0.5f * (u + patch % 2);
        const float step = 0.015f;
        float3 along_u = surface_point(object, u + step, v) - surface_point(object, u - step, v);
        float3 along_v = surface_point(object, u, v + step) - surface_point(object, u, v - step);
        triangles[index].corner[k] = (float4)(surface_point(object, u, v), object);
        triangles[index].normal[k] = (float4)(normalize(cross(along_u, along_v)), 0.0f);
    }
}

// A complete binary tree over the triangles in their order, fitted from the leaves up. Node n has the children
// 2n + 1 and 2n + 2.
kernel GROUP_SIZE(LEAVES, 1, 1) void bvh_build(global Node *nodes, global const Triangle *triangles) {
    local float4 low[2 * LEAVES - 1], high[2 * LEAVES - 1];
    int lane = get_local_id(0), first = lane * LEAF_TRIANGLES;
    float3 least_corner = FLT_MAX, greatest_corner = -FLT_MAX;
    for (int k = 0; k < 3 * LEAF_TRIANGLES; k++) {
        least_corner = fmin(least_corner, triangles[first + k / 3].corner[k % 3].xyz);
        greatest_corner = fmax(greatest_corner, triangles[first + k / 3].corner[k % 3].xyz);
    }
    // With a margin, no rounding in a box test can hide a triangle.
    low[LEAVES - 1 + lane] = (float4)(least_corner - 1e-3f, ~first);
    high[LEAVES - 1 + lane] = (float4)(greatest_corner + 1e-3f, 0.0f);
    for (int width = LEAVES / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int n = width - 1 + lane, left = 2 * n + 1, right = left + 1;
        if (lane < width) {
            nodes[n] = (Node){{low[left], low[right]}, {high[left], high[right]}};
            low[n] = (float4)(fmin(low[left].xyz, low[right].xyz), n);
            high[n] = (float4)(fmax(high[left].xyz, high[right].xyz), 0.0f);
        }
    }
}
