/* The complex lane, on the C library's complex functions. */
#ifndef TN_KERNELS_LANE_COMPLEX_H
#define TN_KERNELS_LANE_COMPLEX_H

#include <complex.h>
#include <math.h>

typedef double _Complex scalar;
typedef double parameter;

#include "kernels/lane/scalar.h"

#define LANE_DTYPE TN_C128
#define THIS_FAMILY(floats, integers, complexes) complexes

TN_INLINE parameter as_parameter(double value) {
    return value;
}

/* real + imaginary * I would turn an infinite part into NaN. */
TN_INLINE scalar pair(double real, double imaginary) {
    union {
        double parts[2];
        scalar value;
    } both = {{real, imaginary}};
    return both.value;
}

/* The error of exp(exponent * log(base)) grows with the result's logarithm. Small whole powers are
 * multiplied out, which keeps exact cases exact, and the rest get more digits to work with. */
static inline scalar power(scalar base, scalar exponent) {
    double whole = creal(exponent);
    if (base == 0 && whole > 0)
        return 0;
    if (cimag(exponent) != 0 || whole != rint(whole) || fabs(whole) > 8)
        return (scalar)cpowl(base, exponent);
    scalar result = whole == 0 ? 1 : base;
    for (int i = 1; i < (int)fabs(whole); i++)
        result *= base;
    return whole < 0 ? 1 / result : result;
}

static inline scalar exp_minus_one(scalar a) {
    if (!(cabs(a) < 1))
        return cexp(a) - 1;
    double half_sine = sin(cimag(a) / 2);
    return pair(expm1(creal(a)) * cos(cimag(a)) - 2 * half_sine * half_sine,
                exp(creal(a)) * sin(cimag(a)));
}

static inline scalar log_one_plus(scalar a) {
    double x = creal(a);
    double y = cimag(a);
    if (!(cabs(a) < 0.5))
        return clog(pair(1 + x, y));
    return pair(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x));
}

#endif
