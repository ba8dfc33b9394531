/* The f64 functions for which glibc's vector maths is at least twice as fast as SLEEF and keeps our
 * error bounds. Only its AVX2 versions are known to keep them, so they serve wider vectors too. */
#ifndef TN_KERNELS_LANE_MATHS_GLIBC_H
#define TN_KERNELS_LANE_MATHS_GLIBC_H

typedef __m256d quartet;

quartet glibc_log(quartet a) __asm__("_ZGVdN4v_log");
quartet glibc_log2(quartet a) __asm__("_ZGVdN4v_log2");
quartet glibc_erf(quartet a) __asm__("_ZGVdN4v_erf");

TN_INLINE vec by_quartets(quartet function(quartet), vec a) {
    union {
        vec whole;
        quartet parts[LANE_COUNT / 4];
    } value = {a};
    for (int i = 0; i < LANE_COUNT / 4; i++)
        value.parts[i] = function(value.parts[i]);
    return value.whole;
}

/* glibc would take zeros and negative numbers one at a time, to set errno. */
TN_INLINE vec any_logarithm(quartet function(quartet), vec a) {
    vec result = by_quartets(function, pick(a > 0, a, splat(1)));
    return pick(a > 0, result, pick(a == 0, splat(-INFINITY), splat(NAN)));
}

TN_INLINE vec logarithm(vec a) {
    return any_logarithm(glibc_log, a);
}

TN_INLINE vec binary_logarithm(vec a) {
    return any_logarithm(glibc_log2, a);
}

/* Just below the first point of its table, glibc is off by up to 2.54 ULP; elsewhere by 2.1. */
TN_INLINE vec error_function(vec a) {
    mask doubtful = (magnitude(a) >= 0x1p-8) & (magnitude(a) < 0x1p-7);
    return mended(doubtful, erf, a, by_quartets(glibc_erf, a));
}

#endif
