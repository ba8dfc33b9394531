/* The hottest f32 functions with AVX2 and fused multiply-add. */
#ifndef TN_KERNELS_LANE_MATHS_AVX2_H
#define TN_KERNELS_LANE_MATHS_AVX2_H

#include "kernels/lane/maths_f32.h"

/* 2^n comes in two factors, which reach the subnormals and infinity. Each takes half of the bias.
 */
TN_INLINE vec exponential(vec a) {
    bits n;
    vec q = split_exponential(below(splat(89), above(splat(-104), a)), 2 * 127, &n);
    bits half = n << 22 & (bits)splat(INFINITY);
    return multiply_add(q, (vec)half, (vec)half) * (vec)((n << 23) - half);
}

/* The same for a number that is not positive, where one factor can be a constant. */
TN_INLINE vec decay(vec a) {
    bits n;
    vec q = split_exponential(above(splat(-104), a), 127 + 65, &n);
    return multiply_add(q, splat(0x1p-65F), splat(0x1p-65F)) * (vec)(n << 23);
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

/* The one of four entries whose bytes each lane names. A byte shuffle stays within half a vector,
 * which makes it four times as fast as look_up. */
TN_INLINE vec look_up_bytes(const float table[4], __m256i bytes) {
    return (vec)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), bytes);
}

/* In four pieces of width 1 / 0.99, and 1 from 4 on. Row 0 holds each piece's centre, and the
 * others the coefficients about it. */
TN_INLINE vec error_function(vec a) {
    static const float fit[10][4] = {
        {0, 1.55714214F, 2.52891207F, 4},
        {0, 0.972343981F, 0.99965167F, 1},
        {1.12837923F, 0.0998675376F, 0.00188354822F, 2.13617182e-06F},
        {-5.63240928e-06F, -0.155507013F, -0.00476330332F, 4.27985833e-05F},
        {-0.376039684F, 0.128150642F, 0.00740104495F, 0.000357238227F},
        {-0.000447721075F, -0.0479648821F, -0.00777108036F, 0.00143389148F},
        {0.113517366F, -0.00871342607F, 0.00566602359F, 0.00314878626F},
        {0.00147614069F, 0.0175084081F, -0.0026983968F, 0.0038051398F},
        {-0.033638522F, -0.0048598377F, 0.000466534897F, 0.00239741453F},
        {0.00945958216F, -0.00221366505F, 0.000257001113F, 0.000601782347F}};
    vec size = below(splat(4), magnitude(a));
    __m256i piece =
        _mm256_mullo_epi32(_mm256_cvttps_epi32(size * 0.99F), _mm256_set1_epi32(0x04040404));
    piece = (__m256i)((bits)piece + 0x03020100);
    vec offset = size - look_up_bytes(fit[0], piece);
    vec sum = look_up_bytes(fit[9], piece);
    UNROLL
    for (int row = 8; row > 0; row--)
        sum = multiply_add(sum, offset, look_up_bytes(fit[row], piece));
    return with_sign(sum, a);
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
