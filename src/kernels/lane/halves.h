/* Arithmetic and sums that convert f16 and bf16 in registers. They cost less than the passes
 * through f32 buffers by which every other function takes the half types. */
#ifndef TN_KERNELS_LANE_HALVES_H
#define TN_KERNELS_LANE_HALVES_H

#include "kernels/lane/fold.h"
#include "kernels/lane/maths_f32.h"

typedef uint16_t halves __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1), may_alias));

#ifdef __AVX512F__
#define INTEGERS(name) _mm512_##name
typedef __m256i packed_halves;
#else
#define INTEGERS(name) _mm256_##name
typedef __m128i packed_halves;
#endif

TN_INLINE vec load_halves(tn_dtype dtype, const uint16_t *from) {
    packed_halves packed = (packed_halves) * (const halves *)from;
    return dtype == TN_F16 ? (vec)INTRINSIC(cvtph)(packed)
                           : (vec)((bits)INTEGERS(cvtepu16_epi32)(packed) << 16);
}

/* As tn_narrow_half, for a result of arithmetic on halves. If that is a NaN, it has no low bits
 * from which the rounding could carry. */
TN_INLINE void store_halves(tn_dtype dtype, uint16_t *to, vec value) {
    bits rounded = ((bits)value + 0x7FFF + ((bits)value >> 16 & 1)) >> 16;
    *(halves *)to = dtype == TN_F16 ? (halves)INTEGERS(cvtps_ph)(value, _MM_FROUND_TO_NEAREST_INT)
                                    : __builtin_convertvector(rounded, halves);
}

TN_INLINE vec minus(vec a, vec b) {
    return a - b;
}

TN_INLINE vec over(vec a, vec b) {
    return a / b;
}

/* Pads less than a vector to a whole one. */
static TN_NOINLINE void map_few(tn_map_kernel *kernel, void *out, const void *const *in,
                                int64_t count) {
    uint16_t few[2][LANE_COUNT] = {{0}};
    for (int k = 0; k < 2; k++)
        memcpy(few[k], in[k], (size_t)count * 2);
    kernel(few[0], (const void *[]){few[0], few[1]}, WIDTH, 0, 0);
    memcpy(out, few[0], (size_t)count * 2);
}

/* The last vector may overlap the one before, so it is read before anything is written. */
TN_INLINE void map_halves(tn_dtype dtype, combiner *combine, uint16_t *out, const uint16_t *a,
                          const uint16_t *b, int64_t count) {
    int64_t end = count - WIDTH;
    vec last = combine(load_halves(dtype, a + end), load_halves(dtype, b + end));
    for (int64_t i = 0; i < end; i += WIDTH)
        store_halves(dtype, out + i, combine(load_halves(dtype, a + i), load_halves(dtype, b + i)));
    store_halves(dtype, out + end, last);
}

/* For a line of at least one vector. As in fold.h, no accumulator takes more than 32 values. */
TN_INLINE float sum_halves(tn_dtype dtype, const uint16_t *in, int64_t count) {
    double total = 0;
    int64_t i = 0;
    while (i + 4 * WIDTH <= count) {
        vec parts[4] = {{0}};
        for (int64_t stop = tn_lesser(i + SHORT_LINE, count); i + 4 * WIDTH <= stop;
             i += 4 * WIDTH) {
            read_ahead((const void *)(in + i), 2);
            UNROLL
            for (int j = 0; j < 4; j++)
                parts[j] += load_halves(dtype, in + i + j * WIDTH);
        }
        total += collapse(plus, (parts[0] + parts[1]) + (parts[2] + parts[3]));
    }
    vec rest = splat(0);
    for (; i + WIDTH <= count; i += WIDTH)
        rest += load_halves(dtype, in + i);
    rest +=
        pick(first_lanes(WIDTH - (count - i)), splat(0), load_halves(dtype, in + count - WIDTH));
    return (float)(total + collapse(plus, rest));
}

#define DEFINE_ARITHMETIC(dtype, name, combine)                                 \
    static void name##_##dtype(void *out, const void *const *in, int64_t count, \
                               TN_UNUSED double alpha, TN_UNUSED double beta) { \
        if (count < WIDTH)                                                      \
            map_few(name##_##dtype, out, in, count);                            \
        else                                                                    \
            map_halves(TN_##dtype, combine, out, in[0], in[1], count);          \
    }

#define DEFINE_HALVES(dtype)                                                           \
    DEFINE_ARITHMETIC(dtype, add, plus)                                                \
    DEFINE_ARITHMETIC(dtype, sub, minus)                                               \
    DEFINE_ARITHMETIC(dtype, mul, times)                                               \
    DEFINE_ARITHMETIC(dtype, div, over)                                                \
    static void sum_##dtype(void *out, const void *in, int64_t pitch, int64_t rows,    \
                            int64_t columns) {                                         \
        for (int64_t row = 0; row < rows; row++)                                       \
            ((float *)out)[row] =                                                      \
                sum_halves(TN_##dtype, (const void *)row_at(in, pitch, row), columns); \
    }

DEFINE_HALVES(F16)
DEFINE_HALVES(BF16)

#define HALF_KERNELS(dtype)          \
    {                                \
        {[TN_FN_ADD] = add_##dtype,  \
         [TN_FN_SUB] = sub_##dtype,  \
         [TN_FN_MUL] = mul_##dtype,  \
         [TN_FN_DIV] = div_##dtype}, \
            sum_##dtype              \
    }

#endif
