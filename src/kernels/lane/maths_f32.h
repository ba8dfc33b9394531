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
