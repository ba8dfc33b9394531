/* Division that rounds down, and its remainder, which has the sign of the divisor. */
#ifndef TN_KERNELS_LANE_DIVISION_H
#define TN_KERNELS_LANE_DIVISION_H

#include "kernels/lane/across.h"

static inline scalar one_remainder(scalar a, scalar b) {
    scalar rest = LIBM(fmod)(a, b);
    if (rest == 0)
        return LIBM(copysign)(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Goes through the exact remainder, since a / b may round up to a whole number. */
static inline scalar one_quotient(scalar a, scalar b) {
    if (b == 0)
        return a / b;
    scalar rest = LIBM(fmod)(a, b);
    scalar quotient = (a - rest) / b - (scalar)(rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0)
        return LIBM(copysign)(0, a / b);
    scalar lower = LIBM(floor)(quotient);
    return lower + (scalar)(quotient - lower > 0.5F);
}

#if defined(__FMA__) || defined(__aarch64__)
#define FUSES true
#else
#define FUSES false
#endif

/* The floor of a rounded a / b is right or one too high, and a fused a - floor * b shows which.
 * That gives the bits of the functions above while the quotient has some digits to spare. */
TN_INLINE vec floor_division(bool remainder, vec a, vec b) {
    if (!FUSES)
        return each_pair(remainder ? one_remainder : one_quotient, a, b);
    vec quotient = whole(a / b, DOWN);
    vec rest = multiply_add(-quotient, b, a);
    mask usual =
        (magnitude(quotient) < (scalar)(INT64_C(1) << (SCALAR_DIGITS - 3))) & is_finite(rest);
    if (any(~usual))
        return each_pair(remainder ? one_remainder : one_quotient, a, b);
    mask too_high = (rest != 0) & ((rest < 0) ^ (b < 0));
    if (remainder)
        return with_sign(magnitude(pick(too_high, rest + b, rest)), b);
    return pick(too_high, quotient - 1, quotient);
}

TN_INLINE vec floor_quotient(vec a, vec b) {
    return floor_division(false, a, b);
}

TN_INLINE vec floor_remainder(vec a, vec b) {
    return floor_division(true, a, b);
}

#endif
