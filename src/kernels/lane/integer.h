/* The integer lanes. They are compiled with -fwrapv, and nothing in them traps. */
#ifndef TN_KERNELS_LANE_INTEGER_H
#define TN_KERNELS_LANE_INTEGER_H

#include <stdint.h>

#if defined(TN_LANE_U8)
typedef uint8_t scalar;
#define LANE_DTYPE TN_U8
#elif defined(TN_LANE_I32)
typedef int32_t scalar;
#define LANE_DTYPE TN_I32
#elif defined(TN_LANE_I64)
typedef int64_t scalar;
#define LANE_DTYPE TN_I64
#else
typedef uint64_t scalar;
#define LANE_DTYPE TN_U64
#endif

#include "kernels/lane/scalar.h"

#define THIS_FAMILY(floats, integers, complexes) integers

typedef scalar parameter;

/* The value is one of the lane's, but as a double the highest may have been rounded up. */
TN_INLINE parameter as_parameter(double value) {
    return value >= (double)tn_highest(LANE_DTYPE) ? (scalar)tn_highest(LANE_DTYPE) : (scalar)value;
}

TN_INLINE bool is_negative(scalar a) {
    return !tn_is_unsigned(LANE_DTYPE) && (uint64_t)a >> 63;
}

TN_INLINE scalar larger(scalar a, scalar b) {
    return a > b ? a : b;
}

TN_INLINE scalar smaller(scalar a, scalar b) {
    return a < b ? a : b;
}

/* The lowest value divided by -1 would trap. */
TN_INLINE bool is_minus_one(scalar a) {
    return is_negative(a) && a == (scalar)-1;
}

/* Up to 32 bits, dividing as doubles is exact enough, and vectorises. */
TN_INLINE scalar floor_quotient(scalar a, scalar b) {
    bool multiplies = (b == 0) | is_minus_one(b);
    scalar divisor = multiplies ? 1 : b;
    scalar quotient = sizeof a <= 4 ? (scalar)(int32_t)((double)a / (double)divisor) : a / divisor;
    bool too_high = (quotient * divisor != a) & (is_negative(a) != is_negative(b));
    return (scalar)(multiplies ? a * b : quotient - too_high);
}

TN_INLINE scalar floor_remainder(scalar a, scalar b) {
    return (scalar)(a - floor_quotient(a, b) * b);
}

TN_INLINE scalar power(scalar base, scalar exponent) {
    scalar result = 1;
    for (; exponent > 0; exponent >>= 1) {
        result = (scalar)(result * (1 + (exponent & 1) * (base - 1)));
        base = (scalar)(base * base);
    }
    return result;
}

TN_INLINE scalar shift_left(scalar a, scalar bits) {
    if ((uint64_t)bits >= 8 * sizeof a)
        return 0;
    return sizeof a <= 4 ? (scalar)((uint32_t)a << bits) : (scalar)((uint64_t)a << bits);
}

TN_INLINE scalar shift_right(scalar a, scalar bits) {
    return (scalar)((uint64_t)bits < 8 * sizeof a ? a >> bits : (scalar)-is_negative(a));
}

static inline void multiply(void *out, const void *a, const void *b, int64_t rows, int64_t columns,
                            int64_t depth) {
    for (int64_t i = 0; i < rows; i++) {
        scalar *restrict sums = (scalar *)out + i * columns;
        for (int64_t j = 0; j < columns; j++)
            sums[j] = 0;
        for (int64_t k = 0; k < depth; k++) {
            scalar factor = ((const scalar *)a)[i * depth + k];
            const scalar *restrict row = (const scalar *)b + k * columns;
            for (int64_t j = 0; j < columns; j++)
                sums[j] = (scalar)(sums[j] + factor * row[j]);
        }
    }
}

#endif
