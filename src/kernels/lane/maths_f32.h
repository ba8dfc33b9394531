/* What the inline f32 functions for x86 share. bench/maths.c times those functions against SLEEF
 * and checks them on every f32. All their polynomials are minimax fits of the relative error, with
 * one coefficient after another rounded to f32 and the rest fitted again. */
#ifndef TN_KERNELS_LANE_MATHS_F32_H
#define TN_KERNELS_LANE_MATHS_F32_H

#include "kernels/lane/vector.h"

typedef uint32_t bits __attribute__((vector_size(VECTOR_BYTES)));

/* ln 2 in two parts. The first is short, so that its product with an exponent is exact. */
#define LN2_HEAD 0.693359375F
#define LN2_TAIL (-2.12194440e-4F)

TN_INLINE vec polynomial(vec x, const float *coefficients, int count) {
    vec sum = splat(coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

/* a - n ln 2 */
TN_INLINE vec less_doublings(vec a, vec n) {
    return multiply_add(n, splat(-LN2_TAIL), multiply_add(n, splat(-LN2_HEAD), a));
}

/* Adding this rounds to a whole number and leaves it in the low bits. */
#define ROUNDER 0x1.8p23F

/* (e^(k a) - 1) / k, for a constant power of two k and k a within ln 2 / 2 of 0. */
TN_INLINE vec exp_less_one(vec a, float k) {
    const float fit[] = {0.49999997F * k, 0.166665465F * k * k, 0.0416674353F * k * k * k,
                         0.00836627278F * k * k * k * k, 0.00138707075F * k * k * k * k * k};
    return multiply_add(polynomial(a, fit, TN_LENGTH(fit)), a * a, a);
}

/* Splits e^a into 2^n (1 + q). Returns q, and leaves n plus an even bias in the low bits. */
TN_INLINE vec split_exponential(vec a, float bias, bits *biased) {
    vec shifted = multiply_add(a, splat((float)M_LOG2E), splat(ROUNDER + bias));
    *biased = (bits)shifted;
    return exp_less_one(less_doublings(a, shifted - (ROUNDER + bias)), 1);
}

/* e^a - 1 for a number that is not positive. */
TN_INLINE vec decay_less_one(vec a) {
    bits n;
    vec q = split_exponential(above(splat(-20), a), 128, &n);
    vec power = (vec)((n - 1) << 23);
    return with_sign(magnitude(multiply_add(q, power, power - 1)), a);
}

/* log(1 + a) for a in [0, 1]. */
TN_INLINE vec log1p_of_fraction(vec a) {
    static const float fit[] = {-0.499999315F, 0.333304644F,  -0.24958019F,
                                0.196921021F,  -0.153448805F, 0.106611282F,
                                -0.057457231F, 0.0200862419F, -0.00329046859F};
    return multiply_add(polynomial(a, fit, TN_LENGTH(fit)), a * a, a);
}

/* The entries that the low four bits of each lane pick. */
TN_INLINE vec look_up(const float table[16], bits index) {
#ifdef __AVX512F__
    return _mm512_permutexvar_ps((__m512i)index, load(table));
#else
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load(table), (__m256i)index),
                            _mm256_permutevar8x32_ps(load(table + 8), (__m256i)index),
                            (vec)(index << 28));
#endif
}

#endif
