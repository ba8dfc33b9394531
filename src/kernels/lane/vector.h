/* Vectors of f32 or f64 at the width of the instruction set being compiled. Intrinsics appear only
 * here, where plain vector C has no way to say something. */
#ifndef TN_KERNELS_LANE_VECTOR_H
#define TN_KERNELS_LANE_VECTOR_H

#include "kernels/masks.h"
#include "kernels/table.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define INTRINSIC(name) TN_JOIN(_mm512_##name, PACKED)
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define INTRINSIC(name) TN_JOIN(_mm256_##name, PACKED)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define INTRINSIC(name) TN_JOIN(_mm_##name, PACKED)
#else
#define VECTOR_BYTES 16
#endif

#ifdef TN_LANE_F32
typedef float scalar;
typedef int32_t word;
#define LANE_DTYPE TN_F32
#define SCALAR_BYTES 4
#define SCALAR_MIN FLT_MIN
#define SCALAR_MAX FLT_MAX
#define SCALAR_DIGITS FLT_MANT_DIG
#define PACKED _ps
#define LIBM(name) name##f
#else
typedef double scalar;
typedef int64_t word;
#define LANE_DTYPE TN_F64
#define SCALAR_BYTES 8
#define SCALAR_MIN DBL_MIN
#define SCALAR_MAX DBL_MAX
#define SCALAR_DIGITS DBL_MANT_DIG
#define PACKED _pd
#define LIBM(name) name
#endif

#define THIS_FAMILY(floats, integers, complexes) floats
#define UNROLL _Pragma("GCC unroll 16")

/* EACH_LANE(f) is f(0), f(1), ... f(WIDTH - 1). */
#define LANES_2(f, i) f(i), f((i) + 1)
#define LANES_4(f, i) LANES_2(f, i), LANES_2(f, (i) + 2)
#define LANES_8(f, i) LANES_4(f, i), LANES_4(f, (i) + 4)
#define LANES_16(f, i) LANES_8(f, i), LANES_8(f, (i) + 8)
#if VECTOR_BYTES / SCALAR_BYTES == 16
#define LANE_COUNT 16
#elif VECTOR_BYTES / SCALAR_BYTES == 8
#define LANE_COUNT 8
#elif VECTOR_BYTES / SCALAR_BYTES == 4
#define LANE_COUNT 4
#else
#define LANE_COUNT 2
#endif
#define EACH_LANE(f) TN_JOIN(LANES_, LANE_COUNT)(f, 0)
#define WIDTH ((int64_t)LANE_COUNT)

typedef scalar vec __attribute__((vector_size(VECTOR_BYTES)));
typedef scalar unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
/* What comparing vectors gives: all ones or all zeros in each lane. */
typedef word mask __attribute__((vector_size(VECTOR_BYTES)));
typedef mask truth;
typedef scalar parameter;

/* Lane i of the result is lane source(i) of a followed by b. */
#ifdef __clang__
#define SHUFFLE(a, b, source) __builtin_shufflevector(a, b, EACH_LANE(source))
#else
#define SHUFFLE(a, b, source) __builtin_shuffle(a, b, (mask){EACH_LANE(source)})
#endif

TN_INLINE parameter as_parameter(double value) {
    return (scalar)value;
}

TN_INLINE vec splat(scalar value) {
#define SAME_VALUE(i) value
    return (vec){EACH_LANE(SAME_VALUE)};
}

#define LANE_NUMBER(i) (i)

TN_INLINE vec lane_numbers(void) {
    return (vec){EACH_LANE(LANE_NUMBER)};
}

TN_INLINE mask first_lanes(int64_t count) {
    return (mask){EACH_LANE(LANE_NUMBER)} < (word)count;
}

TN_INLINE vec pick(mask condition, vec yes, vec no) {
    return (vec)(((mask)yes & condition) | ((mask)no & ~condition));
}

TN_INLINE vec load(const scalar *from) {
    return *(const unaligned_vec *)from;
}

TN_INLINE void store(scalar *to, vec value) {
    *(unaligned_vec *)to = value;
}

#ifdef __AVX512F__
#ifdef TN_LANE_F32
#define LANE_BITS(count) ((__mmask16)((1U << (count)) - 1))
#else
#define LANE_BITS(count) ((__mmask8)((1U << (count)) - 1))
#endif
#endif

/* Without masks, a partial vector takes a good deal of code. */
#if defined(__OPTIMIZE_SIZE__) && !defined(__AVX2__)
#define PARTIAL static TN_NOINLINE
#else
#define PARTIAL TN_INLINE
#endif

/* The first `count` lanes, at most WIDTH, and zeros. Touches no memory beyond them. */
PARTIAL vec load_part(const scalar *from, int64_t count) {
#if defined(__AVX512F__)
    return INTRINSIC(maskz_loadu)(LANE_BITS(count), from);
#elif defined(__AVX2__)
    return INTRINSIC(maskload)(from, (__m256i)first_lanes(count));
#else
#define LOAD_LANE(i) (i) < count ? from[i] : 0
    return (vec){EACH_LANE(LOAD_LANE)};
#endif
}

PARTIAL void store_part(scalar *to, vec value, int64_t count) {
#if defined(__AVX512F__)
    INTRINSIC(mask_storeu)(to, LANE_BITS(count), value);
#elif defined(__AVX2__)
    /* A masked store takes some twenty cycles on AMD's cores, so this goes in halving pieces. */
    __m128 piece = _mm256_castps256_ps128((__m256)value);
    int64_t bytes = count * SCALAR_BYTES;
    char *next = (char *)to;
    if (bytes >= 16) {
        memcpy(next, &piece, 16);
        piece = _mm256_extractf128_ps((__m256)value, 1);
        next += 16;
        if (bytes == 32)
            memcpy(next, &piece, 16);
    }
    if (bytes & 8) {
        memcpy(next, &piece, 8);
        piece = _mm_movehl_ps(piece, piece);
        next += 8;
    }
    if (bytes & 4)
        memcpy(next, &piece, 4);
#else
    for (int i = 0; i < WIDTH; i++)
        if (i < count)
            to[i] = value[i];
#endif
}

/* For loop bodies that are inlined once with the constant WIDTH and once for the tail. */
TN_INLINE vec load_some(const scalar *from, int64_t count) {
    return __builtin_constant_p(count) && count == WIDTH ? load(from) : load_part(from, count);
}

TN_INLINE void store_some(scalar *to, vec value, int64_t count) {
    if (__builtin_constant_p(count) && count == WIDTH)
        store(to, value);
    else
        store_part(to, value, count);
}

/* Runs a statement for each vector of `count` elements, with its start in i and its length in n. */
#define EACH_VECTOR(count, ...)                                   \
    do {                                                          \
        int64_t i = 0;                                            \
        for (const int64_t n = WIDTH; i + n <= (count); i += n) { \
            __VA_ARGS__;                                          \
        }                                                         \
        if (i < (count)) {                                        \
            const int64_t n = (count)-i;                          \
            __VA_ARGS__;                                          \
        }                                                         \
    } while (0)

/* Asks for the vectors that a loop over memory will reach in a while. The hardware falls behind
 * when loads are not aligned, or come in bursts. */
TN_INLINE void read_ahead(const scalar *from, int64_t vectors) {
    for (int64_t i = 0; i < vectors * VECTOR_BYTES; i += TN_ALIGNMENT)
        __builtin_prefetch((const char *)from + 4096 + i);
}

/* The first `count` lanes of `value`, and the rest of `filler`. */
TN_INLINE vec padded(vec value, int64_t count, vec filler) {
    return __builtin_constant_p(count) && count == WIDTH ? value
                                                         : pick(first_lanes(count), value, filler);
}

/* One bool per lane. */
TN_INLINE void store_truth(uint8_t *to, truth value, int64_t count) {
#if VECTOR_BYTES == 32
    uint64_t narrow = tn_bits_as_bytes[INTRINSIC(movemask)((vec)value)];
#else
    typedef uint8_t bytes __attribute__((vector_size(LANE_COUNT)));
    bytes narrow = __builtin_convertvector(value, bytes) & 1;
#endif
    memcpy(to, &narrow, (size_t)count);
}

TN_INLINE bool any(mask condition) {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)condition, (__m512i)condition) != 0;
#elif defined(INTRINSIC)
    return INTRINSIC(movemask)((vec)condition) != 0;
#else
    word bits = 0;
    for (int i = 0; i < WIDTH; i++)
        bits |= condition[i];
    return bits != 0;
#endif
}

/* Stops the compiler from loading a value again for each of its uses. */
TN_INLINE vec in_register(vec a) {
#ifdef __AVX2__
    __asm__("" : "+v"(a));
#endif
    return a;
}

/* a * b + c, rounded once where the CPU can. */
TN_INLINE vec multiply_add(vec a, vec b, vec c) {
#if defined(__FMA__)
    return INTRINSIC(fmadd)(a, b, c);
#elif defined(__aarch64__)
#define FUSE_LANE(i) LIBM(__builtin_fma)(a[i], b[i], c[i])
    return (vec){EACH_LANE(FUSE_LANE)};
#else
    return a * b + c;
#endif
}

TN_INLINE vec each(scalar function(scalar), vec a) {
    for (int i = 0; i < WIDTH; i++)
        a[i] = function(a[i]);
    return a;
}

TN_INLINE vec each_pair(scalar function(scalar, scalar), vec a, vec b) {
    for (int i = 0; i < WIDTH; i++)
        a[i] = function(a[i], b[i]);
    return a;
}

TN_INLINE vec root(vec a) {
#ifdef INTRINSIC
    return INTRINSIC(sqrt)(a);
#else
    return each(LIBM(sqrt), a);
#endif
}

/* The numbers are x86's rounding modes. */
#define NEAREST 8
#define DOWN 9
#define UP 10
#define INWARDS 11
#if defined(__AVX512F__)
#define whole(a, direction) INTRINSIC(roundscale)(a, direction)
#elif defined(__AVX2__)
#define whole(a, direction) INTRINSIC(round)(a, direction)
#else
#define whole(a, direction)                   \
    each((direction) == NEAREST ? LIBM(rint)  \
         : (direction) == DOWN  ? LIBM(floor) \
         : (direction) == UP    ? LIBM(ceil)  \
                                : LIBM(trunc),   \
         a)
#endif

/* a > b ? a : b and a < b ? a : b, so b if either is NaN. */
TN_INLINE vec above(vec a, vec b) {
#ifdef INTRINSIC
    return INTRINSIC(max)(a, b);
#else
    return pick(a > b, a, b);
#endif
}

TN_INLINE vec below(vec a, vec b) {
#ifdef INTRINSIC
    return INTRINSIC(min)(a, b);
#else
    return pick(a < b, a, b);
#endif
}

TN_INLINE mask is_nan(vec a) {
    return a != a; // NOLINT(misc-redundant-expression)
}

TN_INLINE vec larger(vec a, vec b) {
    return pick(is_nan(a), a, above(a, b));
}

TN_INLINE vec smaller(vec a, vec b) {
    return pick(is_nan(a), a, below(a, b));
}

TN_INLINE vec rectified(vec a) {
    return above(splat(0), a);
}

TN_INLINE vec magnitude(vec a) {
    return (vec)((mask)a & ~(mask)splat(-0.0F));
}

/* `size` must not be negative. */
TN_INLINE vec with_sign(vec size, vec sign) {
    return (vec)((mask)size | ((mask)sign & (mask)splat(-0.0F)));
}

TN_INLINE mask is_finite(vec a) {
    return magnitude(a) < INFINITY;
}

TN_INLINE vec plus(vec a, vec b) {
    return a + b;
}

#endif
