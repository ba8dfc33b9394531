/* The hottest f32 functions with AVX2 and fused multiply-add. */
#ifndef TN_KERNELS_LANE_MATHS_AVX2_H
#define TN_KERNELS_LANE_MATHS_AVX2_H

#include "kernels/lane/maths_f32.h"

/* Adding this rounds to a whole number and leaves it in the low bits. */
#define ROUNDER 0x1.8p23F

/* (e^(k a) - 1) / k, for a constant power of two k and k a within ln 2 / 2 of 0. */
TN_INLINE vec exp_less_one(vec a, float k) {
    const float fit[] = {0.49999997F * k, 0.166665465F * k * k, 0.0416674353F * k * k * k,
                         0.00836627278F * k * k * k * k, 0.00138707075F * k * k * k * k * k};
    return multiply_add(polynomial(a, fit, TN_LENGTH(fit)), a * a, a);
}

/* 2^n for the n from -126 to 127 that is in the low bits. */
TN_INLINE vec power_of_two(bits n) {
    return (vec)((n << 23) + (bits)splat(1));
}

TN_INLINE vec exponential(vec a) {
    a = below(splat(89), above(splat(-104), a));
    vec shifted = multiply_add(a, splat((float)M_LOG2E), splat(ROUNDER));
    vec fraction = 1 + exp_less_one(less_doublings(a, shifted - ROUNDER), 1);
    /* Two factors reach the subnormals and infinity. */
    bits half = (bits)shifted >> 1;
    return fraction * power_of_two(half) * power_of_two((bits)shifted - half);
}

/* With e^(2|a|) = 2^n (1 + 2q), that is (q + (1 - 2^-n) / 2) / (q + (1 + 2^-n) / 2), which has no
 * cancellation near 0. The bias leaves the exponent field of 2^-n / 2 in the low bits. */
TN_INLINE vec hyperbolic_tangent(vec a) {
    const float biased = ROUNDER + 126;
    vec size = below(splat(10), magnitude(a));
    vec shifted = multiply_add(size, splat(-2 * (float)M_LOG2E), splat(biased));
    vec q = exp_less_one(multiply_add(shifted - biased, splat((float)M_LN2 / 2), size), 2);
    vec half = (vec)((bits)shifted << 23);
    return with_sign((q + (0.5F - half)) / (q + (0.5F + half)), a);
}

/* Splits a positive a into 2^exponent * m with m near 1, and returns log(m). For any other a, the
 * exponent is the logarithm's special value. */
TN_INLINE vec reduced_logarithm(vec a, vec *exponent) {
    static const float fit[] = {-0.499999911F, 0.333339483F, -0.250017822F, 0.199621513F,
                                -0.165701091F, 0.149169251F, -0.143093601F, 0.0873943046F};
    mask tiny = a < FLT_MIN;
    bits offset = (bits)pick(tiny, a * 0x1p23F, a) - (bits)splat((float)M_SQRT1_2);
    vec m = (vec)((offset & 0x7FFFFF) + (bits)splat((float)M_SQRT1_2));
    *exponent = __builtin_convertvector(((mask)offset >> 23) - (tiny & 23), vec);
    *exponent = pick(a == 0, splat(-INFINITY), pick(a < INFINITY, *exponent, a));
    m = (vec)((mask)m | (a < 0));
    vec f = m - 1;
    return multiply_add(polynomial(f, fit, TN_LENGTH(fit)), f * f, f);
}

#endif
