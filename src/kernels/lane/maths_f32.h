/* The hottest f32 functions, inline, for CPUs with fused multiply-add. bench/maths.c times them
 * against SLEEF and checks them on every f32. The polynomials are weighted minimax fits. */
#ifndef TN_KERNELS_LANE_MATHS_F32_H
#define TN_KERNELS_LANE_MATHS_F32_H

#include "kernels/lane/vector.h"

typedef uint32_t bits __attribute__((vector_size(VECTOR_BYTES)));

/* ln 2 in two parts. The first is short, so that its product with an exponent is exact. */
#define LN2_HEAD 0.693359375F
#define LN2_TAIL (-2.12194440e-4F)

/* Adding this rounds to a whole number and leaves it in the low bits. */
#define ROUNDER 0x1.8p23F

TN_INLINE vec polynomial(vec x, const float *coefficients, int count) {
    vec sum = splat(coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

/* Splits e^a into 2^n * (1 + result), and stores n + ROUNDER in `shifted`. */
TN_INLINE vec reduced_exponential(vec a, vec *shifted) {
    static const float fit[] = {0.49999997F, 0.166665465F, 0.0416674353F, 0.00836627278F,
                                0.00138707075F};
    *shifted = multiply_add(a, splat((float)M_LOG2E), splat(ROUNDER));
    vec n = *shifted - ROUNDER;
    vec rest = multiply_add(n, splat(-LN2_TAIL), multiply_add(n, splat(-LN2_HEAD), a));
    return multiply_add(polynomial(rest, fit, TN_LENGTH(fit)), rest * rest, rest);
}

/* 2^n for the n from -126 to 127 that is in the low bits. */
TN_INLINE vec power_of_two(bits n) {
    return (vec)((n << 23) + (bits)splat(1));
}

TN_INLINE vec exponential(vec a) {
    vec shifted;
    vec fraction = 1 + reduced_exponential(below(splat(89), above(splat(-104), a)), &shifted);
#ifdef __AVX512F__
    return _mm512_scalef_ps(fraction, shifted - ROUNDER);
#else
    /* Two factors reach the subnormals and infinity. */
    bits half = (bits)shifted >> 1;
    return fraction * power_of_two(half) * power_of_two((bits)shifted - half);
#endif
}

/* t / (t + 2) with t = e^(2|a|) - 1, which has no cancellation near 0. */
TN_INLINE vec hyperbolic_tangent(vec a) {
    vec shifted;
    vec rest = reduced_exponential(below(splat(20), magnitude(a + a)), &shifted);
    vec scale = power_of_two((bits)shifted);
    return with_sign(multiply_add(scale, rest, scale - 1) / multiply_add(scale, rest, scale + 1),
                     a);
}

/* Splits a positive a into 2^exponent * m with m near 1, and returns log(m). For any other a, the
 * exponent is the logarithm's special value. */
TN_INLINE vec reduced_logarithm(vec a, vec *exponent) {
    static const float fit[] = {-0.499999911F, 0.333339483F, -0.250017822F, 0.199621513F,
                                -0.165701091F, 0.149169251F, -0.143093601F, 0.0873943046F};
#ifdef __AVX512F__
    vec m = _mm512_getmant_ps(a, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_nan);
    __mmask16 high = _mm512_cmp_ps_mask(m, splat((float)M_SQRT2), _CMP_GT_OQ);
    *exponent = _mm512_getexp_ps(a);
    *exponent = _mm512_mask_add_ps(*exponent, high, *exponent, splat(1));
    m = _mm512_mask_mul_ps(m, high, m, splat(0.5F));
#else
    mask tiny = a < FLT_MIN;
    bits offset = (bits)pick(tiny, a * 0x1p23F, a) - (bits)splat((float)M_SQRT1_2);
    vec m = (vec)((offset & 0x7FFFFF) + (bits)splat((float)M_SQRT1_2));
    *exponent = __builtin_convertvector(((mask)offset >> 23) - (tiny & 23), vec);
    *exponent = pick(a == 0, splat(-INFINITY), pick(a < INFINITY, *exponent, a));
    m = (vec)((mask)m | (a < 0));
#endif
    vec f = m - 1;
    return multiply_add(polynomial(f, fit, TN_LENGTH(fit)), f * f, f);
}

TN_INLINE vec logarithm(vec a) {
    vec exponent;
    vec rest = reduced_logarithm(a, &exponent);
    return multiply_add(exponent, splat((float)M_LN2), rest);
}

TN_INLINE vec binary_logarithm(vec a) {
    vec exponent;
    vec rest = reduced_logarithm(a, &exponent);
    return multiply_add(rest, splat((float)M_LOG2E), exponent);
}

#endif
