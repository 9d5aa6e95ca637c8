// Ray queries.
#include "render/light.h"

// Coherent rays: the depth and the slope of what the camera sees.
SCENE_KERNEL(intersect_camera) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    Hit hit = closest_hit(SCENE, ray, FAR);
    out[item_index()] = hit.triangle < 0 ? -1.0f : hit.t + grey(surface_at(SCENE, ray, hit).normal);
}

// A point in the air among the objects.
INLINE float3 random_point(Random *random) {
    return (random_float3(random) - (float3)(0.5f, 0.5f, -0.1f)) * (float3)(5.0f, 4.0f, 2.0f);
}

// Incoherent rays, as after several bounces.
SCENE_KERNEL(intersect_scattered) {
    Random random = random_for(item_index(), seed);
    Ray ray = {random_point(&random), sample_sphere(random_float2(&random))};
    Hit hit = closest_hit(SCENE, ray, FAR);
    out[item_index()] = hit.triangle < 0 ? -1.0f : hit.t;
}

// Shadow rays, which stop at any hit.
SCENE_KERNEL(intersect_shadow) {
    Random random = random_for(item_index(), seed);
    float3 p = random_point(&random);
    LightSample light = sample_light(p, &random);
    out[item_index()] = occluded(SCENE, (Ray){p, light.direction}, light.distance) ? -1.0f : grey(light.weight);
}

// Rays through tinted surfaces: the nearest four hits are kept in order, in a private array.
SCENE_KERNEL(intersect_transparent) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    Hit nearest[5];
    int count = 0, stack[STACK_DEPTH];
    Walk walk = start_walk(ray, stack);
    for (int leaf; (leaf = next_leaf(SCENE, &walk, stack, FAR)) != WALK_DONE;)
        for (int k = 0; k < LEAF_TRIANGLES; k++) {
            Hit hit = {FAR};
            if (!hit_triangle(SCENE, ray, leaf + k, &hit))
                continue;
            int place = count;
            for (; place > 0 && nearest[place - 1].t > hit.t; place--)
                nearest[place] = nearest[place - 1];
            nearest[place] = hit;
            count = min(count + 1, 4);
        }
    float seen = 0.0f, kept = 1.0f;
    for (int k = 0; k < count; k++) {
        seen += kept * nearest[k].t;
        kept *= 0.3f + 0.1f * triangles[nearest[k].triangle].corner[0].w;
    }
    out[item_index()] = seen;
}

SCENE_KERNEL(ambient_occlusion, int samples) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    Hit hit = closest_hit(SCENE, ray, FAR);
    out[item_index()] = hit.triangle < 0 ? -1.0f : openness(SCENE, surface_at(SCENE, ray, hit), 1.5f, samples, &random);
}

// Motion blur of the whole mesh: the ray goes into object space by a rotation that depends on its time.
SCENE_KERNEL(intersect_motion, float4 opening, float4 closing) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    float time = random_float(&random), angle = acos(dot(opening, closing));
    float4 q = (opening * sin((1.0f - time) * angle) + closing * sin(time * angle)) / sin(angle);
    ray.origin += 2.0f * cross(q.xyz, cross(q.xyz, ray.origin) + q.w * ray.origin);
    ray.direction += 2.0f * cross(q.xyz, cross(q.xyz, ray.direction) + q.w * ray.direction);
    out[item_index()] = closest_hit(SCENE, ray, FAR).t;
}

// Woop, Benthin and Wald's watertight test, against a run of triangles. Each ray permutes the axes in its own way.
SCENE_KERNEL(intersect_watertight, int first, int count) {
    Random random = random_for(item_index(), seed);
    float3 origin = BALL_CENTRE + 0.5f * (random_float3(&random) - 0.5f), d = sample_sphere(random_float2(&random));
    float3 size = fabs(d);
    int z = size.x > size.y ? (size.x > size.z ? 0 : 2) : (size.y > size.z ? 1 : 2), x = (z + 1) % 3, y = (z + 2) % 3;
    float3 shear = (float3)(d[x], d[y], 1.0f) / d[z];
    float nearest = FAR;
    for (int index = first; index < first + count; index++) {
        float3 p[3];
        for (int k = 0; k < 3; k++) {
            float3 corner = triangles[index].corner[k].xyz - origin;
            p[k] = (float3)(corner[x] - shear.x * corner[z], corner[y] - shear.y * corner[z], shear.z * corner[z]);
        }
        float3 edges = cross((float3)(p[0].x, p[1].x, p[2].x), (float3)(p[0].y, p[1].y, p[2].y));
        if (least(edges) < 0.0f && greatest(edges) > 0.0f)
            continue;
        float t = dot(edges, (float3)(p[0].z, p[1].z, p[2].z)) / (edges.x + edges.y + edges.z);
        if (t > 0.0f)
            nearest = fmin(nearest, t);
    }
    out[item_index()] = nearest;
}

INLINE float4 bezier(const float4 *p, float t) {
    float s = 1.0f - t;
    return s * s * s * p[0] + 3.0f * s * t * (s * p[1] + t * p[2]) + t * t * t * p[3];
}

// Hair: cubic Bézier ribbons that face the ray, cut into segments in the ray's own frame. A point's w is its radius.
kernel void intersect_curves(global float *out, global const float4 *points, uint seed, int curves) {
    Random random = random_for(item_index(), seed);
    Ray ray = camera_ray(&random);
    Frame frame = frame_around(ray.direction);
    float nearest = FAR, along = 0.0f;
    for (int curve = 0; curve < curves; curve++) {
        float4 p[4];
        float3 low = FAR, high = -FAR;
        for (int k = 0; k < 4; k++) {
            float4 point = points[4 * curve + k];
            float3 place = (float3)(4.0f * curve / curves - 2.5f, -0.5f, 0.7f * k - 0.5f) + point.xyz;
            p[k] = (float4)(to_local(frame, place - ray.origin), 0.03f + 0.05f * point.w);
            low = fmin(low, p[k].xyz - p[k].w), high = fmax(high, p[k].xyz + p[k].w);
        }
        if (low.x > 0.0f || low.y > 0.0f || high.x < 0.0f || high.y < 0.0f || low.z > nearest)
            continue;
        float4 start = p[0];
        for (int segment = 0; segment < 8; segment++) {
            float4 end = bezier(p, 0.125f * (segment + 1)), span = end - start;
            float t = saturate(-dot(start.xy, span.xy) / dot(span.xy, span.xy));
            float4 closest = start + t * span;
            if (dot(closest.xy, closest.xy) < square(closest.w) && closest.z < nearest)
                nearest = closest.z, along = 0.125f * (segment + t);
            start = end;
        }
    }
    out[item_index()] = nearest + along;
}
