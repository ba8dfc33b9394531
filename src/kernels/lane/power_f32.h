/* a^b for f32 on x86, as 2^(b log2 a) in f64. The spare digits make short series enough, and keep a
 * result exact that f32 can hold. bench/maths.c times it and checks it. */
#ifndef TN_KERNELS_LANE_POWER_F32_H
#define TN_KERNELS_LANE_POWER_F32_H

#include "kernels/lane/maths_f32.h"

typedef double wide __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t wide_bits __attribute__((vector_size(VECTOR_BYTES)));

#ifdef __AVX512F__
#define WIDE(name) _mm512_##name##_pd
#define HALF_OF(a, which) _mm512_cvtps_pd(_mm512_extractf32x8_ps(a, which))
#define JOINED(low, high) \
    _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1)
#else
#define WIDE(name) _mm256_##name##_pd
#define HALF_OF(a, which) _mm256_cvtps_pd(_mm256_extractf128_ps(a, which))
#define JOINED(low, high) _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low))
#endif

/* An even count of terms, in pairs, which halves the chain of dependent steps. */
TN_INLINE wide wide_polynomial(wide x, const double *coefficients, int count) {
#define TERMS(i) WIDE(fmadd)(x, WIDE(set1)(coefficients[(i) + 1]), WIDE(set1)(coefficients[i]))
    wide sum = TERMS(count - 2);
    UNROLL
    for (int i = count - 4; i >= 0; i -= 2)
        sum = WIDE(fmadd)(sum, x * x, TERMS(i));
    return sum;
}

/* (2^exponent * m)^b, for m between the square roots of 1/2 and 2. */
TN_INLINE wide wide_power(wide m, wide exponent, wide b) {
    /* log2(m) = 2 atanh(s) / ln 2, as a series in s^2. */
    static const double logarithm[] = {2 / M_LN2,     2 / M_LN2 / 3, 2 / M_LN2 / 5,
                                       2 / M_LN2 / 7, 2 / M_LN2 / 9, 2 / M_LN2 / 11};
    /* 2^r, interpolated at the Chebyshev nodes of [-1/2, 1/2]. */
    static const double doubling[] = {
        0.9999999999595609,   0.693147180556833,     0.24022651213498206,    0.055504109063276116,
        0.009618025613313812, 0.0013333478472782531, 0.00015469729226335387, 1.530370119031592e-05};
    const double rounder = 0x1.8p52;
    wide s = (m - 1) / (m + 1);
    wide t = b * WIDE(fmadd)(s, wide_polynomial(s * s, logarithm, TN_LENGTH(logarithm)), exponent);
    t = WIDE(min)(WIDE(max)(t, WIDE(set1)(-200)), WIDE(set1)(200));
    wide shifted = t + rounder;
    wide fraction = wide_polynomial(t - (shifted - rounder), doubling, TN_LENGTH(doubling));
    return (wide)((wide_bits)fraction + ((wide_bits)shifted << 52));
}

/* Zeros and negative bases are common; the rest is left to SLEEF. */
static TN_NOINLINE vec awkward_power(vec a, vec b, vec of_size) {
    vec half = b * 0.5F;
    mask is_whole = whole(b, INWARDS) == b;
    vec size = pick(a == 0, pick(b > 0, splat(0), pick(b < 0, splat(INFINITY), splat(1))), of_size);
    vec result = pick(is_whole & (whole(half, INWARDS) != half), with_sign(size, a), size);
    mask known = is_finite(a) & is_finite(b) & ((magnitude(a) >= FLT_MIN) | (a == 0)) &
                 ((a >= 0) | is_whole);
    return any(~known) ? pick(known, result, MATHS2(pow, u10, a, b)) : result;
}

TN_INLINE vec power(vec a, vec b) {
    const bits lowest = (bits)splat((float)M_SQRT1_2);
    bits offset = (bits)magnitude(a) - lowest;
    vec m = (vec)((offset & 0x7FFFFF) + lowest);
    vec exponent = __builtin_convertvector((mask)offset >> 23, vec);
    vec result = JOINED(wide_power(HALF_OF(m, 0), HALF_OF(exponent, 0), HALF_OF(b, 0)),
                        wide_power(HALF_OF(m, 1), HALF_OF(exponent, 1), HALF_OF(b, 1)));
    mask plain = (a >= FLT_MIN) & is_finite(a + magnitude(b));
    return any(~plain) ? awkward_power(a, b, result) : result;
}

#endif
