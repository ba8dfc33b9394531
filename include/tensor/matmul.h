/* Matrix products. Operands of any strides are read in place and meet in their common dtype; half
 * types accumulate in f32 and integers wrap. */
#ifndef TENSOR_MATMUL_H
#define TENSOR_MATMUL_H

#include <tensor/elementwise.h>
#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* (..., M, K) by (..., K, P) gives (..., M, P). The batch dimensions are equal, or one operand is a
 * single matrix (rank 2, or batch dimensions all 1) shared by every slot. A vector is a row on the
 * left or a column on the right, and its axis is dropped from the result. */
TN_API tn_tensor tn_matmul(tn_tensor a, tn_tensor b);

/* Strictly (B, M, K) by (B, K, P). */
TN_API tn_tensor tn_matmul_batched(tn_tensor a, tn_tensor b);

/* alpha * a @ b + beta * c in one pass, for matrices or batches as in tn_matmul. `c` has the shape
 * of the result and is not read if beta is 0. Integers take whole alpha and beta only. */
TN_API tn_tensor tn_addmm(tn_tensor c, tn_tensor a, tn_tensor b, double beta, double alpha);

/* x @ transpose(weight) + bias for x (..., in), weight (out, in) and bias (out) or TN_NONE. */
TN_API tn_tensor tn_linear(tn_tensor x, tn_tensor weight, tn_tensor bias);

/* activation(tn_linear(x, weight, bias)) for a unary function that takes no C scalars, applied to
 * each tile as it is finished. While recording, that holds for functions whose derivative needs
 * only their result (relu, tanh, sigmoid, exp, ...); others run as a second op. */
TN_API tn_tensor tn_linear_activated(tn_tensor x, tn_tensor weight, tn_tensor bias,
                                     tn_function activation);

typedef enum {
    TN_BACKEND_AUTO,   /* whichever is faster and keeps to the context's threads and memory */
    TN_BACKEND_NATIVE, /* the library's own kernels */
    TN_BACKEND_BLAS /* OpenBLAS, with its own threads and memory, for every product it can take */
} tn_backend;

/* Chooses who multiplies floats. The default is TN_BACKEND_AUTO. */
TN_API void tn_set_backend(tn_context *cx, tn_backend backend);

/* --- Merging batches into rows: when the right operand is shared, B products of M rows can run as
 * one product of B * M rows. tn_matmul goes through the three steps below. */

typedef enum {
    TN_MERGE_ALWAYS, /* whenever mergeable with more than one batch */
    TN_MERGE_NEVER,
    /* As TN_MERGE_ALWAYS, unless M is a multiple of 32 or the output gets no closer to square. */
    TN_MERGE_BETTER_TILING
} tn_merge_policy;

/* The default is TN_MERGE_ALWAYS. */
TN_API void tn_set_merge_policy(tn_context *cx, tn_merge_policy policy);

typedef struct {
    /* The right operand is shared (each batch dimension is 1 or has stride 0), and the rows of the
     * left operand and of the output advance by one stride across batch boundaries. */
    bool mergeable;
    int64_t batches;
    int64_t rows;    /* M */
    int64_t columns; /* P */
} tn_merge_analysis;

/* Step 1. Any of the strides may be NULL for row-major. Shapes that tn_matmul would refuse, and
 * vectors, give all zeros. */
TN_API tn_merge_analysis tn_merge_analyze(tn_shape left, const int64_t *left_strides,
                                          tn_shape right, const int64_t *right_strides,
                                          const int64_t *output_strides);

/* Step 2. Whether the policy merges. */
TN_API bool tn_merge_decide(tn_merge_policy policy, tn_merge_analysis analysis);

/* Step 3, for the left operand and for the output. Rewrites a layout in place: the rank stays,
 * batch dimensions become 1, and rows become batches * M. Returns false, changing nothing, if the
 * rows do not advance by one stride. */
TN_API bool tn_merge_apply(tn_shape *shape, int64_t *strides);

TN_END_DECLARATIONS

#endif
