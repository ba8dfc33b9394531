/* Mathematical functions of vectors. Error bounds are listed in docs/arrays.md. */
#ifndef TN_KERNELS_LANE_MATHS_H
#define TN_KERNELS_LANE_MATHS_H

#include "kernels/half.h"
#include "kernels/lane/across.h"

#ifdef TN_HAVE_SLEEF
#include <sleef.h>

#if defined(__AVX512F__)
#define SLEEF_LEVEL avx512f
#elif defined(__AVX2__)
#define SLEEF_LEVEL avx2
#elif defined(__SSE2__)
#define SLEEF_LEVEL sse2
#elif defined(__aarch64__)
#define SLEEF_LEVEL advsimd
#endif
#endif

/* `bound` is SLEEF's name for an error bound: u10 is 1.0 units in the last place. */
#ifdef SLEEF_LEVEL
#ifdef TN_LANE_F32
#define SLEEF_SHAPE TN_JOIN(f, LANE_COUNT)
#else
#define SLEEF_SHAPE TN_JOIN(d, LANE_COUNT)
#endif
/* The default sin, cos and tan pick their method for a whole vector, so that a result would depend
 * on its neighbours. These variants do not. */
#if defined(__FMA__) || defined(__aarch64__)
#define SLEEF_NAME(name) Sleef_finz_##name
#else
#define SLEEF_NAME(name) Sleef_cinz_##name
#endif
#define SLEEF(name, bound) \
    TN_JOIN(TN_JOIN(SLEEF_NAME(name), SLEEF_SHAPE), TN_JOIN(_##bound, SLEEF_LEVEL))
#define MATHS(name, bound, a) SLEEF(name, bound)(a)
#define MATHS2(name, bound, a, b) SLEEF(name, bound)(a, b)
#else
#define MATHS(name, bound, a) each(LIBM(name), a)
#define MATHS2(name, bound, a, b) each_pair(LIBM(name), a, b)
#endif

static TN_COLD vec redo_lanes(mask wrong, scalar function(scalar), vec a, vec result) {
    for (int i = 0; i < WIDTH; i++)
        if (wrong[i])
            result[i] = function(a[i]);
    return result;
}

/* `result`, with the scalar function's values in the lanes that are wrong. */
TN_INLINE vec mended(mask wrong, scalar function(scalar), vec a, vec result) {
    return any(wrong) ? redo_lanes(wrong, function, a, result) : result;
}

TN_INLINE vec checked(scalar function(scalar), vec a, vec result) {
    return mended(is_finite(a) & ~is_finite(result), function, a, result);
}

/* For the functions that SLEEF lets overflow before the true result does. */
#define CHECKED(name, bound, a) checked(LIBM(name), a, MATHS(name, bound, a))

#if defined(TN_LANE_F32) && defined(__AVX2__)
#ifdef __AVX512F__
#include "kernels/lane/maths_avx512.h"
#else
#include "kernels/lane/maths_avx2.h"
#endif

#include "kernels/lane/power_f32.h"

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
#else
TN_INLINE vec exponential(vec a) {
    if (TN_UNLIKELY(any(a > LIBM(log)(SCALAR_MAX / 2))))
        return CHECKED(exp, u10, a);
    return MATHS(exp, u10, a);
}

/* The exponential of a number that is not positive, which cannot overflow. */
TN_INLINE vec decay(vec a) {
    return MATHS(exp, u10, a);
}

TN_INLINE vec decay_less_one(vec a) {
    return MATHS(expm1, u10, a);
}

TN_INLINE vec log1p_of_fraction(vec a) {
    return MATHS(log1p, u10, a);
}

TN_INLINE vec power(vec a, vec b) {
    return MATHS2(pow, u10, a, b);
}

TN_INLINE vec hyperbolic_tangent(vec a) {
    return MATHS(tanh, u35, a);
}

#if defined(TN_HAVE_GLIBC_VECTORS) && defined(__AVX2__)
#include "kernels/lane/maths_glibc.h"
#else
TN_INLINE vec logarithm(vec a) {
    return MATHS(log, u10, a);
}

TN_INLINE vec binary_logarithm(vec a) {
    return MATHS(log2, u10, a);
}

TN_INLINE vec error_function(vec a) {
    return MATHS(erf, u10, a);
}
#endif
#endif

TN_INLINE vec angle(vec y, vec x) {
    return MATHS2(atan2, u10, y, x);
}

/* The exponent is never positive, so nothing overflows. */
TN_INLINE vec logistic(vec a) {
    vec small = decay(-magnitude(a));
    return pick(a < 0, small, splat(1)) / (1 + small);
}

/* logistic(a) + stretch * logistic(a) * logistic(-a) */
TN_INLINE vec gate_slope(vec a, vec stretch) {
    vec small = decay(-magnitude(a));
    vec large = 1 / (1 + small);
    return pick(a < 0, small * large, large) + stretch * (small * large * large);
}

TN_INLINE vec log_add_exp(vec a, vec b) {
    vec gap = pick(a == b, splat(0), magnitude(a - b));
    return above(a, b) + log1p_of_fraction(decay(-gap));
}

/* The standard normal distribution function. */
TN_INLINE vec normal_below(vec a) {
    return multiply_add(error_function(a * (scalar)M_SQRT1_2), splat(0.5F), splat(0.5F));
}

static inline float half_neighbor(float a, float b, tn_dtype dtype) {
    if (a == b || isnan(a) || isnan(b))
        return isnan(a) ? a : b;
    if (a == 0)
        return copysignf(tn_widen_half(dtype, 1), b);
    return tn_widen_half(dtype,
                         (uint16_t)(tn_narrow_half(dtype, a) + ((b > a) == (a > 0) ? 1 : -1)));
}

/* The next value of `dtype`, which is coarser than the lane for the half types. */
TN_INLINE vec neighbor(vec a, vec b, tn_dtype dtype) {
    if (!tn_is_half(dtype)) {
        /* A true comparison is -1, so this adds 1 to the bits to go away from zero, or else -1. */
        mask step = ((b > a) ^ (a > 0)) | 1;
        vec moved = (vec)((mask)a + (step & (magnitude(a) > 0)));
        moved = pick(a == 0, with_sign((vec)((mask){0} + 1), b), moved);
        return pick(is_nan(a) | is_nan(b), a + b, pick(a == b, b, moved));
    }
    for (int i = 0; i < WIDTH; i++)
        a[i] = half_neighbor((float)a[i], (float)b[i], dtype);
    return a;
}

#endif
