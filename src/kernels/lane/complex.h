/* The complex lanes. Both use the C library's functions in double precision. */
#ifndef TN_KERNELS_LANE_COMPLEX_H
#define TN_KERNELS_LANE_COMPLEX_H

#include <complex.h>
#include <math.h>

#ifdef TN_LANE_C64
typedef float _Complex scalar;
typedef float parameter;
#define LANE_DTYPE TN_C64
#else
typedef double _Complex scalar;
typedef double parameter;
#define LANE_DTYPE TN_C128
#endif

#include "kernels/lane/scalar.h"

#define COMPLEX_LANE
#define THIS_FAMILY(floats, integers, complexes) complexes

typedef double _Complex wide;

TN_INLINE parameter as_parameter(double value) {
    return (parameter)value;
}

/* real + imaginary * I would turn an infinite part into NaN. */
TN_INLINE scalar pair(double real, double imaginary) {
    scalar value = 0;
    __real__ value = (parameter)real;
    __imag__ value = (parameter)imaginary;
    return value;
}

/* The schoolbook product, as in NumPy. C's own looks for infinities, and so does not vectorise. */
TN_INLINE scalar times(scalar a, scalar b) {
    return pair(__real__ a * __real__ b - __imag__ a * __imag__ b,
                __real__ a * __imag__ b + __imag__ a * __real__ b);
}

/* The squares of floats neither overflow nor vanish as doubles, so c64 needs no scaling. */
#ifdef TN_LANE_C64
TN_INLINE double modulus(wide a) {
    double size = sqrt(creal(a) * creal(a) + cimag(a) * cimag(a));
    bool infinite = (fabs(creal(a)) == INFINITY) | (fabs(cimag(a)) == INFINITY);
    return infinite ? INFINITY : size;
}

TN_INLINE scalar over(wide a, wide b) {
    double square = creal(b) * creal(b) + cimag(b) * cimag(b);
    double real = (creal(a) * creal(b) + cimag(a) * cimag(b)) / square;
    double imaginary = (cimag(a) * creal(b) - creal(a) * cimag(b)) / square;
    return isfinite(real + imaginary) ? pair(real, imaginary) : (scalar)a / (scalar)b;
}

#define WIDER_POWER cpow
#else
TN_INLINE double modulus(wide a) {
    return cabs(a);
}

TN_INLINE scalar over(wide a, wide b) {
    return a / b;
}

#define WIDER_POWER cpowl
#endif

/* The error of exp(exponent * log(base)) grows with the result's logarithm. Small whole powers are
 * multiplied out, which keeps exact cases exact, and the rest get more digits to work with. */
static inline wide power(wide base, wide exponent) {
    double whole = creal(exponent);
    if (base == 0 && whole > 0)
        return 0;
    if (cimag(exponent) != 0 || whole != rint(whole) || fabs(whole) > 8)
        return (wide)WIDER_POWER(base, exponent);
    wide result = whole == 0 ? 1 : base;
    for (int i = 1; i < (int)fabs(whole); i++)
        result *= base;
    return whole < 0 ? 1 / result : result;
}

static inline wide exp_minus_one(wide a) {
    if (!(modulus(a) < 1))
        return cexp(a) - 1;
    double half_sine = sin(cimag(a) / 2);
    return pair(expm1(creal(a)) * cos(cimag(a)) - 2 * half_sine * half_sine,
                exp(creal(a)) * sin(cimag(a)));
}

static inline wide log_one_plus(wide a) {
    double x = creal(a);
    double y = cimag(a);
    if (!(modulus(a) < 0.5))
        return clog(1 + a);
    return pair(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x));
}

#endif
