// Scattering at surfaces. Directions are in the shading frame and point away from the surface; `wo.z` is positive.
#pragma once

#include "sampling.h"

typedef struct {
    float3 colour, emission;
    float roughness, metallic, transmission, sheen, coat, subsurface, holdout;
} Material;

#define GLASS_INDEX 1.45f

typedef struct {
    float3 direction, weight; // The weight is the BSDF times the cosine over the density, and 0 for no sample.
} Scattered;

INLINE float3 reflect(float3 w, float3 n) { return 2.0f * dot(w, n) * n - w; }
INLINE float schlick(float cosine) { return square(square(1.0f - cosine)) * (1.0f - cosine); }

INLINE float fresnel_dielectric(float cosine, float eta) {
    float g = eta * eta - 1.0f + cosine * cosine;
    if (g <= 0.0f)
        return 1.0f;
    g = sqrt(g);
    float a = (g - cosine) / (g + cosine), b = (cosine * (g + cosine) - 1.0f) / (cosine * (g - cosine) + 1.0f);
    return 0.5f * a * a * (1.0f + b * b);
}

// Trowbridge and Reitz's distribution of normals, with Smith's masking.
INLINE float ggx_density(float3 h, float2 alpha) {
    float3 stretched = (float3)(h.xy / alpha, h.z);
    return M_1_PI_F / (alpha.x * alpha.y * square(dot(stretched, stretched)));
}
INLINE float ggx_lambda(float3 w, float2 alpha) {
    return 0.5f * (sqrt(1.0f + dot(w.xy * alpha, w.xy * alpha) / (w.z * w.z)) - 1.0f);
}

// The part of the light that escapes towards `wi`, of that which a visible microfacet sends there.
INLINE float ggx_unshadowed(float3 wo, float3 wi, float2 alpha) {
    float masking = 1.0f + ggx_lambda(wo, alpha);
    return masking / (masking + ggx_lambda(wi, alpha));
}

// A visible normal, by Dupuy and Benyoub's spherical caps.
INLINE float3 ggx_sample_normal(float3 wo, float2 alpha, float2 u) {
    float3 view = normalize((float3)(wo.xy * alpha, wo.z));
    float3 h = view + around_z((1.0f - u.x) * (1.0f + view.z) - view.z, u.y);
    return normalize((float3)(h.xy * alpha, h.z));
}

// The density with which reflection about such a normal gives `wi`.
INLINE float ggx_pdf(float3 wo, float3 h, float2 alpha) {
    return ggx_density(h, alpha) / (4.0f * wo.z * (1.0f + ggx_lambda(wo, alpha)));
}

// Walter and others' rough dielectric.
INLINE Scattered glass_sample(float3 wo, float2 alpha, float eta, float3 u) {
    float3 h = ggx_sample_normal(wo, alpha, u.xy);
    float cosine = dot(wo, h);
    bool reflects = u.z < fresnel_dielectric(cosine, eta);
    float3 wi = reflects ? reflect(wo, h) : (cosine / eta - safe_sqrt(1.0f - (1.0f - cosine * cosine) / (eta * eta))) * h - wo / eta;
    return (Scattered){wi, (wi.z > 0.0f) == reflects ? ggx_unshadowed(wo, wi, alpha) : 0.0f};
}

#define COAT_ALPHA ((float2)0.12f)

// How often the diffuse, specular and coat lobes are sampled.
INLINE float3 lobe_odds(Material m) {
    float3 odds = {1.0f - m.metallic, 0.3f + 0.7f * m.metallic, 0.3f * m.coat};
    return odds / (odds.x + odds.y + odds.z);
}

// Burley's principled BRDF times the cosine, without transmission.
INLINE float3 principled_eval(Material m, float3 wo, float3 wi, float *pdf) {
    *pdf = 0.0f;
    if (wi.z <= 0.0f)
        return 0.0f;
    float3 h = normalize(wo + wi), odds = lobe_odds(m);
    float cosine = dot(wi, h), grazing = 2.0f * m.roughness * cosine * cosine - 0.5f;
    float diffuse = (1.0f + grazing * schlick(wi.z)) * (1.0f + grazing * schlick(wo.z)) * M_1_PI_F;
    float3 value = (1.0f - m.metallic) * wi.z * (m.colour * diffuse + m.sheen * schlick(cosine));

    float2 alpha = square(m.roughness);
    float specular_pdf = ggx_pdf(wo, h, alpha);
    float3 tint = mix((float3)0.04f, m.colour, m.metallic);
    value += mix(tint, (float3)1.0f, schlick(cosine)) * specular_pdf * ggx_unshadowed(wo, wi, alpha);
    *pdf = odds.x * wi.z * M_1_PI_F + odds.y * specular_pdf;

    if (m.coat > 0.0f) {
        float coat_pdf = ggx_pdf(wo, h, COAT_ALPHA), reflected = m.coat * fresnel_dielectric(cosine, 1.5f);
        value = value * (1.0f - reflected) + reflected * coat_pdf * ggx_unshadowed(wo, wi, COAT_ALPHA);
        *pdf += odds.z * coat_pdf;
    }
    return value;
}

INLINE Scattered principled_sample(Material m, float3 wo, bool inside, Random *random) {
    float3 u = random_float3(random), odds = lobe_odds(m), wi;
    float2 alpha = square(m.roughness);
    if (random_float(random) < m.transmission) {
        Scattered glass = glass_sample(wo, alpha, inside ? 1.0f / GLASS_INDEX : GLASS_INDEX, u);
        return (Scattered){glass.direction, glass.weight * sqrt(m.colour)};
    }
    if (u.z < odds.x)
        wi = sample_cosine(u.xy);
    else
        wi = reflect(wo, ggx_sample_normal(wo, u.z < odds.x + odds.y ? alpha : COAT_ALPHA, u.xy));
    float pdf;
    float3 value = principled_eval(m, wo, wi, &pdf);
    return (Scattered){wi, pdf > 0.0f ? value / pdf : 0.0f};
}
