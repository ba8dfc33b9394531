/* One product of matrices, and the ways to compute it. */
#ifndef TN_MATMUL_PRODUCT_H
#define TN_MATMUL_PRODUCT_H

#include "core/walk.h"
#include "matmul/matmul.h"

/* out = activation(alpha * a @ b + beta * addend). `out` has dense rows. The addend may be `out`
 * itself, and its data may be NULL. */
typedef struct {
    tn_dtype dtype;
    int64_t rows, columns, depth;
    tn_block a, b, addend, out;
    double alpha, beta;
    bool conjugate_a, conjugate_b;
    tn_function activation;
} tn_product;

/* The order of the operands in a walk over batch slots. */
enum { TN_SLOT_OUT, TN_SLOT_A, TN_SLOT_B, TN_SLOT_ADDEND };

/* Points a product at one of the slots under the cursor. */
TN_INLINE void tn_product_select(tn_product *product, const tn_cursor *at, int64_t row,
                                 int64_t column) {
    product->out.data = tn_block_at(at->blocks[TN_SLOT_OUT], row, column).data;
    product->a.data = tn_block_at(at->blocks[TN_SLOT_A], row, column).data;
    product->b.data = tn_block_at(at->blocks[TN_SLOT_B], row, column).data;
    if (at->walk->operands > TN_SLOT_ADDEND)
        product->addend.data = tn_block_at(at->blocks[TN_SLOT_ADDEND], row, column).data;
}

/* Applies the activation to rows of finished elements. */
TN_INLINE void tn_activate(const tn_lane *lane, tn_function activation, tn_block out, int64_t rows,
                           int64_t columns) {
    for (int64_t i = 0; i < rows; i++)
        lane->map[activation](out.data + i * out.row, (const void *[]){out.data + i * out.row},
                              columns, 0, 0);
}

typedef tn_status tn_multiplier(tn_runtime *rt, const tn_product *product);

/* One slot after another. With `sums`, they share an output and add up in it. */
tn_status tn_multiply_each_slot(tn_runtime *rt, tn_multiplier *multiply, tn_product product,
                                const tn_walk *slots, bool sums);

/* f32 and f64 on our own kernels. */
tn_status tn_multiply_floats(tn_runtime *rt, const tn_product *product);

/* The same for each slot of a walk, in which no output repeats. */
tn_status tn_multiply_float_slots(tn_runtime *rt, const tn_product *product, tn_walk *slots);

tn_status tn_multiply_complex(tn_runtime *rt, const tn_product *product);

tn_status tn_multiply_integers(tn_runtime *rt, const tn_product *product);

/* Left to itself, OpenBLAS is faster for complex numbers, and where our tile is not tuned. */
TN_INLINE bool tn_blas_may_take(const tn_runtime *rt, tn_backend backend, tn_dtype dtype) {
    return backend == TN_BACKEND_AUTO ? tn_is_complex(dtype) || !rt->kernels->tuned
                                      : backend != TN_BACKEND_NATIVE;
}

/* Given that, whether OpenBLAS can take the product as it lies in memory, and should. */
bool tn_blas_takes(const tn_runtime *rt, tn_backend backend, const tn_product *product);

tn_status tn_multiply_with_blas(tn_runtime *rt, const tn_product *product);

#endif
