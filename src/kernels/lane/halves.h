/* Loops that convert f16 and bf16 in registers, for sums and for the functions that cost less than
 * the passes through f32 buffers by which the others take the half types. */
#ifndef TN_KERNELS_LANE_HALVES_H
#define TN_KERNELS_LANE_HALVES_H

#include "kernels/half.h"
#include "kernels/lane/fold.h"
#include "kernels/lane/map.h"

/* clang-format off */
#define EACH_CHEAP(X, dtype) \
    X(dtype, ADD) X(dtype, SUB) X(dtype, MUL) X(dtype, DIV) X(dtype, AFFINE) X(dtype, NEGATIVE) \
    X(dtype, ABS) X(dtype, RELU)
/* clang-format on */

#define HALVES (2 * WIDTH) /* in a vector's bytes */
typedef uint16_t halves __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

/* The front and the back of so many f16, or the even and the odd ones of bf16. */
typedef struct {
    vec first, second;
} widened;

TN_INLINE widened load_halves(tn_dtype dtype, const uint16_t *from) {
    const tn_packed_f16 *packed = (const void *)from;
    if (dtype == TN_F16)
        return (widened){TN_UNPACK_F16(packed[0]), TN_UNPACK_F16(packed[1])};
    bits both = (bits)load((const void *)from);
    return (widened){(vec)(both << 16), (vec)(both & 0xFFFF0000)};
}

/* A NaN must have no low bits, as is the case after arithmetic on halves. */
TN_INLINE void store_halves(tn_dtype dtype, uint16_t *to, widened value) {
    tn_packed_f16 *packed = (void *)to;
    if (dtype == TN_F16) {
        packed[0] = TN_PACK_F16(value.first);
        packed[1] = TN_PACK_F16(value.second);
    } else {
        store((void *)to, (vec)(TN_ROUND_TO_BF16((bits)value.first) >> 16 |
                                (TN_ROUND_TO_BF16((bits)value.second) & 0xFFFF0000)));
    }
}

typedef vec formula(vec a, vec b, parameter alpha, parameter beta);

#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative)           \
    TN_INLINE vec formula_##id(TN_UNUSED vec a, TN_UNUSED vec b, TN_UNUSED parameter alpha, \
                               TN_UNUSED parameter beta) {                                  \
        TN_UNUSED vec c = a;                                                                \
        return (vec)EXPRESSION_##floats;                                                    \
    }                                                                                       \
    enum { OPERANDS_##id = TN_OPERANDS_##form };
#include "kernels/functions.h"

TN_INLINE widened apply(tn_dtype dtype, formula *function, const uint16_t *as, const uint16_t *bs,
                        parameter alpha, parameter beta) {
    widened a = load_halves(dtype, as);
    widened b = load_halves(dtype, bs);
    return (widened){function(a.first, b.first, alpha, beta),
                     function(a.second, b.second, alpha, beta)};
}

/* The last vector may overlap the one before, so it is read before anything is written. */
TN_INLINE void map_halves(tn_dtype dtype, formula *function, uint16_t *out, const uint16_t *as,
                          const uint16_t *bs, int64_t count, parameter alpha, parameter beta) {
    int64_t end = count - HALVES;
    widened last = apply(dtype, function, as + end, bs + end, alpha, beta);
    for (int64_t i = 0; i < end; i += HALVES)
        store_halves(dtype, out + i, apply(dtype, function, as + i, bs + i, alpha, beta));
    store_halves(dtype, out + end, last);
}

/* Pads less than a vector to a whole one. */
static TN_NOINLINE void map_few(void *out, const void *const *in, int64_t count, double alpha,
                                double beta, tn_map_kernel *kernel, int operands) {
    uint16_t few[2][HALVES] = {{0}};
    for (int k = 0; k < operands; k++)
        memcpy(few[k], in[k], (size_t)count * 2);
    kernel(few[0], (const void *[]){few[0], few[1]}, HALVES, alpha, beta);
    memcpy(out, few[0], (size_t)count * 2);
}

/* Without a payload, which store_halves would not bear. */
TN_INLINE parameter plain_parameter(double value) {
    return isnan(value) ? NAN : as_parameter(value);
}

/* For a line of at least HALVES. As in fold.h, no accumulator takes more than 32 values. */
TN_INLINE float sum_halves(tn_dtype dtype, const uint16_t *in, int64_t count) {
    /* The overlap of the last vector with the one before counts as zeros. */
    halves tail = *(const halves *)(in + count - HALVES);
    tail &= (halves)((halves){EACH_LANE(LANE_NUMBER), EACH_LANE(WIDTH + LANE_NUMBER)} >=
                     (uint16_t)(HALVES - count % HALVES));
    widened sums[2] = {load_halves(dtype, (const void *)&tail)};
    if (count & HALVES)
        sums[1] = load_halves(dtype, in);
    double total = 0;
    int64_t i = count & HALVES;
    do {
        for (int64_t stop = tn_lesser(i + SHORT_LINE - 2 * HALVES, count); i + 2 * HALVES <= stop;
             i += 2 * HALVES) {
            read_ahead((const void *)(in + i), 2);
            UNROLL
            for (int j = 0; j < 2; j++) {
                widened terms = load_halves(dtype, in + i + j * HALVES);
                sums[j] = (widened){sums[j].first + terms.first, sums[j].second + terms.second};
            }
        }
        total +=
            collapse(plus, (sums[0].first + sums[0].second) + (sums[1].first + sums[1].second));
        sums[0] = sums[1] = (widened){{0}, {0}};
    } while (i + 2 * HALVES <= count);
    return (float)total;
}

#define DEFINE_MAP(dtype, id)                                                                     \
    static void map_##id##_##dtype(void *out, const void *const *in, int64_t count, double alpha, \
                                   double beta) {                                                 \
        if (count < HALVES)                                                                       \
            map_few(out, in, count, alpha, beta, map_##id##_##dtype, OPERANDS_##id);              \
        else                                                                                      \
            map_halves(TN_##dtype, formula_##id, out, in[0], in[OPERANDS_##id - 1], count,        \
                       plain_parameter(alpha), plain_parameter(beta));                            \
    }

#define DEFINE_HALVES(dtype)                                                           \
    EACH_CHEAP(DEFINE_MAP, dtype)                                                      \
    static void sum_##dtype(void *out, const void *in, int64_t pitch, int64_t rows,    \
                            int64_t columns) {                                         \
        for (int64_t row = 0; row < rows; row++)                                       \
            ((float *)out)[row] =                                                      \
                sum_halves(TN_##dtype, (const void *)row_at(in, pitch, row), columns); \
    }

DEFINE_HALVES(F16)
DEFINE_HALVES(BF16)

#define MAP_ENTRY(dtype, id) [TN_FN_##id] = map_##id##_##dtype,
#define HALF_KERNELS(dtype) \
    { {EACH_CHEAP(MAP_ENTRY, dtype)}, sum_##dtype }

static const tn_half_kernels half_kernels[] = {HALF_KERNELS(F16), HALF_KERNELS(BF16)};

#endif
