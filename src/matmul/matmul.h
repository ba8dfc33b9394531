/* Batched products of plain arrays. */
#ifndef TN_MATMUL_MATMUL_H
#define TN_MATMUL_MATMUL_H

#include "core/array.h"

#include <tensor/matmul.h>

typedef struct {
    tn_backend backend;
    tn_merge_policy merge_policy;
} tn_matmul_settings;

/* How an operand enters a product; combine with |. */
enum { TN_TRANSPOSED = 1, TN_CONJUGATED = 2 };

#define TN_NO_ACTIVATION TN_FN_COUNT

typedef struct {
    unsigned a_mode;
    unsigned b_mode;
    double alpha;
    double beta;
    tn_function activation; /* f32 and f64 only */
} tn_gemm;

/* out = activation(alpha * a @ b + beta * addend), all in one dtype: f32, f64, c64 or c128, or i32
 * or i64 for a bare product. Batch dimensions line up from the right, and an operand that lacks one
 * or has it at size 1 is shared. A shared `out` gets the sum over the slots. `out` is dense; the
 * addend has its shape, is one row, or is NULL. `a` and `out` may be single rows of rank 1. */
tn_status tn_core_matmul(tn_runtime *rt, const tn_matmul_settings *settings, const tn_gemm *gemm,
                         const tn_array *out, const tn_array *a, const tn_array *b,
                         const tn_array *addend);

/* The shape of a @ b under the public rule, for ranks of at least 2. False if they do not fit. */
bool tn_product_shape(tn_shape *out, const tn_shape *a, const tn_shape *b);

#endif
