// An interpreter of shader graphs, with a private stack of colours, and the scene's five shaders.
#pragma once

#include "bsdf.h"
#include "noise.h"
#include "scene.h"

enum Operation {
    END, JUMP_IF_DARK, CONSTANT, POSITION, NORMAL, MAPPING, FRESNEL, FACING,
    NOISE, VORONOI, CHECKER, WAVE, BRICK, RADIAL,
    ADD, MULTIPLY, DIVIDE, POWER, PING_PONG, SMOOTH_MINIMUM, ARC_TANGENT, CROSS, NORMALIZE, REFLECT, DISTANCE,
    MAP_RANGE, RAMP, MIX, SCREEN, OVERLAY, HUE_SHIFT,
    SET_COLOUR, SET_EMISSION, SET_ROUGHNESS, SET_LAYERS, SET_VOLUME, SET_HOLDOUT,
};

// Writes slot `to`, from slots `a`, `b` and `c` and three constants.
typedef struct {
    uchar operation, to, a, b, c;
    float k[3];
} ShaderNode;

enum { SHADER_SLOTS = 16, SHADER_LENGTH = 16 };

static constant ShaderNode SHADERS[][SHADER_LENGTH] = {
    [GROUND] = {
        {POSITION, 0},
        {MAPPING, 1, 0, .k = {1.1f, 0.4f, 0.5f}},
        {CHECKER, 2, 1},
        {CONSTANT, 3, .k = {0.7f, 0.65f, 0.55f}},
        {JUMP_IF_DARK, .a = 2, .k = {3}},
        {NOISE, 4, 0, .k = {1.5f, 2, 0.5f}},
        {RAMP, 5, 4},
        {OVERLAY, 3, 5, 3},
        {SET_COLOUR, .a = 3},
        {RADIAL, 4, 0, .k = {0.2f}},
        {MAP_RANGE, 4, 4, .k = {0.5f, 0.9f}},
        {SET_ROUGHNESS, .a = 4},
    },
    [BACKDROP] = {
        {POSITION, 0},
        {BRICK, 1, 0, .k = {0.9f, 2.0f, 0.1f}},
        {CONSTANT, 2, .k = {0.6f, 0.25f, 0.15f}},
        {CONSTANT, 3, .k = {0.5f, 0.5f, 0.5f}},
        {MIX, 2, 3, 2, 1},
        {SET_COLOUR, .a = 2},
        {CONSTANT, 4, .k = {2.5f, 3.0f, 1.5f}},
        {DISTANCE, 5, 0, 4},
        {MAP_RANGE, 5, 5, .k = {0.8f, 0.0f}},
        {MULTIPLY, 6, 5, 4},
        {SET_EMISSION, .a = 6},
        {RADIAL, 7, 0, .k = {0.18f}},
        {POWER, 7, 7, .k = {12.0f}},
        {SET_HOLDOUT, .a = 7},
    },
    [BALL] = {
        {FACING, 0},
        {CONSTANT, 1, .k = {0.5f, 0.9f, 0.7f}},
        {HUE_SHIFT, 1, 1, 0, .k = {0.3f}},
        {FRESNEL, 2, .k = {1.45f}},
        {SCREEN, 1, 1, 2},
        {SET_COLOUR, .a = 1},
        {CONSTANT, 2, .k = {0.35f, 0.35f, 0.35f}},
        {SET_ROUGHNESS, .a = 2},
        {SET_VOLUME, .k = {0.7f, 0.8f}},
    },
    [RING] = {
        {POSITION, 0},
        {NORMAL, 1},
        {CROSS, 2, 0, 1},
        {ADD, 2, 2, 1},
        {NORMALIZE, 2, 2},
        {REFLECT, 2, 2, 1},
        {WAVE, 3, 2, .k = {2.0f}},
        {MAP_RANGE, 3, 3, .k = {0.4f, 0.6f}},
        {SET_ROUGHNESS, .a = 3},
        {CONSTANT, 4, .k = {0.95f, 0.7f, 0.3f}},
        {SET_COLOUR, .a = 4},
        {SET_LAYERS, .k = {1.0f, 0.0f, 0.0f}},
    },
    [VASE] = {
        {POSITION, 0},
        {VORONOI, 1, 0, .k = {2.5f}},
        {PING_PONG, 2, 0, .k = {0.5f}},
        {SMOOTH_MINIMUM, 1, 1, 2, .k = {0.3f}},
        {CONSTANT, 3, .k = {2.0f, 1.2f, 0.5f}},
        {DIVIDE, 1, 1, 3},
        {ARC_TANGENT, 1, 1, 3},
        {CONSTANT, 3, .k = {0.1f, 0.2f, 0.3f}},
        {SCREEN, 1, 1, 3},
        {SET_COLOUR, .a = 1},
        {SET_LAYERS, .k = {0.0f, 0.5f, 0.8f}},
    },
};

static constant float3 RAMP_COLOURS[5] = {
    {0.05f, 0.1f, 0.02f}, {0.1f, 0.2f, 0.05f}, {0.2f, 0.35f, 0.1f}, {0.5f, 0.4f, 0.2f}, {0.9f, 0.9f, 0.8f}};

INLINE float fraction(float x) { return x - floor(x); }
INLINE float3 clamp_colour(float3 c) { return fmin(fmax(c, (float3)0.0f), (float3)1.0f); }

// Turns a colour's hue by a part of the circle.
INLINE float3 shift_hue(float3 c, float turns) {
    float value = greatest(c), chroma = value - least(c);
    if (chroma <= 0.0f)
        return c;
    float sixths = value == c.x ? (c.y - c.z) / chroma : value == c.y ? 2.0f + (c.z - c.x) / chroma : 4.0f + (c.x - c.y) / chroma;
    float3 hue = sixths * (1.0f / 6.0f) + turns + (float3)(1.0f, 2.0f / 3.0f, 1.0f / 3.0f);
    return value - chroma + chroma * clamp_colour(fabs(6.0f * (hue - floor(hue)) - 3.0f) - 1.0f);
}

INLINE float overlay(float a, float b) { return a < 0.5f ? 2.0f * a * b : 1.0f - 2.0f * (1.0f - a) * (1.0f - b); }

// Runs the shader of a surface that is seen from the direction `view`.
INLINE Material run_shader(Surface surface, float3 view) {
    Material m = {.colour = 0.8f, .roughness = 0.6f};
    float3 stack[SHADER_SLOTS];
    // A node reads both slots whether it needs them or not, and one that is left out is slot 0.
    stack[0] = 0.0f;
    for (constant ShaderNode *node = SHADERS[surface.object]; node->operation != END; node++) {
        float3 a = stack[node->a], b = stack[node->b], k = {node->k[0], node->k[1], node->k[2]}, result;
        switch (node->operation) {
        case JUMP_IF_DARK: node += a.x < 0.5f ? (int)k.x : 0; continue;
        case CONSTANT: result = k; break;
        case POSITION: result = surface.position; break;
        case NORMAL: result = surface.normal; break;
        case MAPPING: {
            float2 turn = on_circle(k.y);
            result = k.x * (float3)(a.x * turn.x - a.y * turn.y, a.x * turn.y + a.y * turn.x, a.z) + k.z;
            break;
        }
        case FRESNEL: result = fresnel_dielectric(dot(view, surface.normal), k.x); break;
        case FACING: result = 1.0f - fabs(dot(view, surface.normal)); break;
        case NOISE: result = fractal_noise(a * k.x, k.y, k.z); break;
        case VORONOI: result = voronoi(a * k.x).nearest; break;
        case CHECKER: result = ((int)floor(a.x) ^ (int)floor(a.y) ^ (int)floor(a.z)) & 1; break;
        case WAVE: result = 0.5f + 0.5f * sin(k.x * (a.x + a.y + a.z)); break;
        case BRICK: {
            float row = a.z * k.y, column = a.x * k.x + 0.5f * floor(row);
            result = smoothstep(0.0f, k.z, 0.5f - fmax(fabs(fraction(row) - 0.5f), fabs(fraction(column) - 0.5f)));
            break;
        }
        case RADIAL: result = saturate(length(a) * k.x); break;
        case ADD: result = a + b; break;
        case MULTIPLY: result = a * b; break;
        case DIVIDE: result = a / b; break;
        case POWER: result = exp(k.x * log(fmax(a, (float3)1e-6f))); break;
        case PING_PONG: result = fabs(fraction((a.z - k.x) / (2.0f * k.x)) * 2.0f * k.x - k.x); break;
        case SMOOTH_MINIMUM: {
            float3 h = fmax(k.x - fabs(a - b), (float3)0.0f) / k.x;
            result = fmin(a, b) - h * h * h * k.x * (1.0f / 6.0f);
            break;
        }
        case ARC_TANGENT: result = (float3)(atan2(a.x, b.x), atan2(a.y, b.y), atan2(a.z, b.z)); break;
        case CROSS: result = cross(a, b); break;
        case NORMALIZE: result = normalize(a); break;
        case REFLECT: result = reflect(a, b); break;
        case DISTANCE: result = length(a - b); break;
        case MAP_RANGE: result = k.x + (k.y - k.x) * clamp_colour(a); break;
        case RAMP: {
            float place = 4.0f * saturate(a.x);
            int stop = min((int)place, 3);
            result = mix(RAMP_COLOURS[stop], RAMP_COLOURS[stop + 1], place - stop);
            break;
        }
        case MIX: result = mix(a, b, stack[node->c].x); break;
        case SCREEN: result = 1.0f - (1.0f - a) * (1.0f - b); break;
        case OVERLAY: result = (float3)(overlay(a.x, b.x), overlay(a.y, b.y), overlay(a.z, b.z)); break;
        case HUE_SHIFT: result = shift_hue(a, k.x * b.x); break;
        case SET_COLOUR: m.colour = clamp_colour(a); continue;
        case SET_EMISSION: m.emission = a; continue;
        case SET_ROUGHNESS: m.roughness = a.x; continue;
        case SET_LAYERS: m.metallic = k.x, m.sheen = k.y, m.coat = k.z; continue;
        case SET_VOLUME: m.transmission = k.x, m.subsurface = k.y; continue;
        case SET_HOLDOUT: m.holdout = a.x; continue;
        default: continue;
        }
        stack[node->to] = result;
    }
    return m;
}

// What the shaders give on average, for kernels that leave the interpreter out.
static constant Material PLAIN_MATERIALS[] = {
    [GROUND] = {.colour = {0.5f, 0.5f, 0.35f}, .roughness = 0.7f},
    [BACKDROP] = {.colour = {0.6f, 0.3f, 0.2f}, .emission = {0.1f, 0.12f, 0.06f}, .roughness = 0.6f, .holdout = 0.1f},
    [BALL] = {.colour = {0.5f, 0.9f, 0.8f}, .roughness = 0.35f, .transmission = 0.7f, .subsurface = 0.8f},
    [RING] = {.colour = {0.95f, 0.7f, 0.3f}, .roughness = 0.5f, .metallic = 1.0f},
    [VASE] = {.colour = {0.2f, 0.3f, 0.6f}, .roughness = 0.6f, .sheen = 0.5f, .coat = 0.8f},
};
