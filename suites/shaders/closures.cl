// BSDFs. Each work-item estimates the albedo of one material from one direction.
#include "render/bsdf.h"

#define BSDF_KERNEL(name) kernel void name(global float *out, global const float4 *parameters, uint seed, int samples)

// A direction of view that is clear of the horizon.
INLINE float3 random_view(Random *random) {
    float2 u = random_float2(random);
    return around_z(0.15f + 0.8f * u.x, u.y);
}

// Oren and Nayar's rough diffuse surface, under Estevez and Kulla's sheen.
BSDF_KERNEL(bsdf_cloth) {
    Random random = random_for(get_global_id(0), seed);
    float4 p = parameters[get_global_id(0)];
    float3 wo = random_view(&random), sum = 0.0f;
    float variance = square(p.w), a = 1.0f - 0.5f * variance / (variance + 0.33f);
    float b = 0.45f * variance / (variance + 0.09f), sharpness = 1.0f / (0.3f + 0.7f * p.w);
    for (int s = 0; s < samples; s++) {
        float3 wi = sample_cosine(random_float2(&random)), h = normalize(wo + wi);
        float facing = dot(wo.xy, wi.xy);
        sum += p.xyz * (facing > 0.0f ? a + b * facing / fmax(wo.z, wi.z) : a);
        float fibres = (2.0f + sharpness) * powr(dot(h.xy, h.xy), 0.5f * sharpness);
        sum += fibres / (8.0f * (wo.z + wi.z - wo.z * wi.z));
    }
    out[get_global_id(0)] = grey(sum) / samples;
}

// Exact reflectance of a metal with the complex index eta + ik.
INLINE float3 fresnel_conductor(float cosine, float3 eta, float3 k) {
    float cosine2 = cosine * cosine, sine2 = 1.0f - cosine2;
    float3 real = eta * eta - k * k - sine2, modulus = sqrt(real * real + 4.0f * eta * eta * k * k);
    float3 twice_a = cosine * sqrt(2.0f * (modulus + real));
    float3 across = (modulus + cosine2 - twice_a) / (modulus + cosine2 + twice_a);
    float3 base = cosine2 * modulus + sine2 * sine2;
    return 0.5f * across * (1.0f + (base - twice_a * sine2) / (base + twice_a * sine2));
}

// Brushed metal.
BSDF_KERNEL(bsdf_ggx) {
    Random random = random_for(get_global_id(0), seed);
    float4 p = parameters[get_global_id(0)];
    float2 alpha = 0.05f + 0.5f * p.xy;
    float3 wo = random_view(&random), sum = 0.0f;
    float3 eta = (float3)(0.2f, 0.5f, 1.3f) + p.z, k = (float3)(3.4f, 2.4f, 1.8f) + p.w;
    for (int s = 0; s < samples; s++) {
        float3 h = ggx_sample_normal(wo, alpha, random_float2(&random)), wi = reflect(wo, h);
        if (wi.z > 0.0f)
            sum += fresnel_conductor(dot(wo, h), eta, k) * ggx_unshadowed(wo, wi, alpha);
    }
    out[get_global_id(0)] = grey(sum) / samples;
}

// Frosted glass, from either side, lit from above and to the left.
BSDF_KERNEL(bsdf_glass) {
    Random random = random_for(get_global_id(0), seed);
    float4 p = parameters[get_global_id(0)];
    float3 wo = random_view(&random);
    float index = 1.2f + 0.6f * p.y, sum = 0.0f;
    for (int s = 0; s < samples; s++) {
        Scattered glass = glass_sample(wo, 0.05f + 0.4f * p.x, p.z < 0.5f ? index : 1.0f / index, random_float3(&random));
        sum += glass.weight.x * (2.0f + grey(glass.direction));
    }
    out[get_global_id(0)] = sum / samples;
}

BSDF_KERNEL(bsdf_principled) {
    Random random = random_for(get_global_id(0), seed);
    float4 p = parameters[2 * get_global_id(0)], q = parameters[2 * get_global_id(0) + 1];
    Material m = {p.xyz, 0.0f, 0.3f + 0.7f * p.w, q.x, 0.4f * q.y, q.z, fmax(2.0f * q.w - 1.0f, 0.0f)};
    float3 wo = random_view(&random), sum = 0.0f;
    for (int s = 0; s < samples; s++)
        sum += principled_sample(m, wo, false, &random).weight;
    out[get_global_id(0)] = grey(sum) / samples;
}

// The modified Bessel function I0, by its series.
INLINE float bessel_i0(float x) {
    float sum = 1.0f;
#pragma unroll
    for (int k = 12; k > 0; k--)
        sum = 1.0f + sum * (x * x) * (0.25f / (k * k));
    return sum;
}

// D'Eon's longitudinal lobe. An inclination is given as its sine and cosine.
INLINE float hair_longitudinal(float2 in, float2 out, float variance) {
    float a = in.y * out.y / variance, b = in.x * out.x / variance;
    float log_i0 = a > 10.0f ? a - 0.5f * log(2.0f * M_PI_F * a) + log(1.0f + 0.125f / a) : log(bessel_i0(a));
    return exp(log_i0 - b - 1.0f / variance) / (variance * (1.0f - exp(-2.0f / variance)));
}

// A logistic distribution, wrapped around the fibre.
INLINE float hair_azimuthal(float angle, float scale) {
    angle -= 2.0f * M_PI_F * rint(angle * (0.5f * M_1_PI_F));
    float e = exp(-fabs(angle) / scale), tail = exp(-M_PI_F / scale);
    return e * (1.0f + tail) / (scale * square(1.0f + e) * (1.0f - tail));
}

// Chiang and others' hair: reflection, transmission, and transmission with one inner reflection.
BSDF_KERNEL(bsdf_hair) {
    const float index = 1.55f, variances[3] = {1.0f, 0.25f, 4.0f}, tilts[3] = {-0.012f, 0.006f, 0.024f};
    Random random = random_for(get_global_id(0), seed);
    float4 p = parameters[get_global_id(0)];
    float offset = 1.8f * p.x - 0.9f, variance = 0.06f + 0.3f * p.y, scale = 0.2f + 0.5f * p.z;
    float3 wo = random_view(&random), absorption = p.w * (float3)(0.42f, 0.7f, 1.37f), sum = 0.0f;
    float2 view = {wo.x, sqrt(1.0f - wo.x * wo.x)};
    float inner = offset * view.y / sqrt(index * index - view.x * view.x);
    float3 kept = exp(-absorption * 2.0f * sqrt((1.0f - inner * inner) / (1.0f - square(view.x / index))));
    float f = fresnel_dielectric(view.y * sqrt(1.0f - offset * offset), index);
    float3 attenuation[3] = {f, square(1.0f - f) * kept, square(1.0f - f) * f * kept * kept};
    for (int s = 0; s < samples; s++) {
        float3 wi = sample_sphere(random_float2(&random)).zxy;
        float2 light = {wi.x, safe_sqrt(1.0f - wi.x * wi.x)};
        float azimuth = atan2(wi.z, wi.y) - atan2(wo.z, wo.y);
#pragma unroll
        for (int lobe = 0; lobe < 3; lobe++) {
            float2 turn = on_circle(tilts[lobe]);
            float2 tilted = {view.x * turn.x + view.y * turn.y, fabs(view.y * turn.x - view.x * turn.y)};
            float exit = lobe * (2.0f * asin(inner) + M_PI_F) - 2.0f * asin(offset);
            sum += attenuation[lobe] * hair_longitudinal(light, tilted, variance * variances[lobe]) *
                   hair_azimuthal(azimuth - exit, scale);
        }
    }
    out[get_global_id(0)] = 4.0f * M_PI_F * grey(sum) / samples;
}
