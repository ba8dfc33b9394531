/* A loop for each row of functions.h that has an expression for this lane. */
#ifndef TN_KERNELS_LANE_MAP_H
#define TN_KERNELS_LANE_MAP_H

#define EXPRESSION_IS(...) (__VA_ARGS__)
#define EXPRESSION_NO (__builtin_unreachable(), a)
#define ENTRY_IS(...) KEEP_ENTRY
#define ENTRY_NO DROP_ENTRY
#define KEEP_ENTRY(kernel) kernel
#define DROP_ENTRY(kernel) NULL

/* Pasted onto a row's typing: tests write bool, and everything else writes the lane's dtype. */
#define STORE_TEST(value) store_truth((uint8_t *)out + i, (truth)(value), n)
#define STORE_LOGICAL STORE_TEST
#define STORE_SAME(value) store_some((scalar *)out + i, (vec)(value), n)
#define STORE_SIGNED STORE_SAME
#define STORE_DIVIDE STORE_SAME
#define STORE_POWER STORE_SAME
#define STORE_BOUNDS STORE_SAME
#define STORE_INVERT STORE_SAME
#define STORE_CHOICE STORE_SAME
#define STORE_INEXACT STORE_SAME
#define STORE_NEIGHBOR STORE_SAME
#define STORE_PART STORE_SAME
#define STORE_COMPLEX STORE_SAME

/* An operand that the function lacks aliases the first, and its load is dropped as unused. */
#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative)              \
    static inline void map_##id(void *out, const void *const *in, int64_t count, double first, \
                                double second) {                                               \
        const scalar *as = in[0];                                                              \
        const scalar *bs = in[TN_OPERANDS_##form > 1 ? 1 : 0];                                 \
        const scalar *cs = in[TN_OPERANDS_##form > 2 ? 2 : 0];                                 \
        TN_UNUSED const parameter alpha = as_parameter(first);                                 \
        TN_UNUSED const parameter beta = as_parameter(second);                                 \
        EACH_VECTOR(count, TN_UNUSED vec a = load_some(as + i, n);                             \
                    TN_UNUSED vec b = load_some(bs + i, n);                                    \
                    TN_UNUSED vec c = load_some(cs + i, n); STORE_##typing(THIS_FAMILY(        \
                        EXPRESSION_##floats, EXPRESSION_##integers, EXPRESSION_##complexes))); \
    }
#include "kernels/functions.h"

#endif
