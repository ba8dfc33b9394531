/* Turns a batched product into as few matrix products as its layout allows, and routes them. */
#include "matmul/product.h"

/* The last two axes. The stride of an axis of size 1 is arbitrary, so it is made to look dense. */
TN_INLINE tn_block matrix_of(const tn_array *array, unsigned mode, int64_t size) {
    const int64_t *dims = array->shape.dims + array->shape.rank;
    const int64_t *strides = array->strides + array->shape.rank;
    tn_block block = {array->data, 0, dims[-1] == 1 ? size : strides[-1] * size};
    if (array->shape.rank > 1)
        block.row = dims[-2] == 1 ? size : strides[-2] * size;
    return mode & TN_TRANSPOSED ? tn_block_transposed(block) : block;
}

TN_INLINE tn_product product_of(const tn_gemm *gemm, const tn_array *out, const tn_array *a,
                                const tn_array *b, const tn_array *addend) {
    int64_t columns = out->shape.dims[out->shape.rank - 1];
    int64_t size = tn_element_size(out->dtype);
    return (tn_product){
        .dtype = out->dtype,
        .rows = out->shape.rank > 1 ? out->shape.dims[out->shape.rank - 2] : 1,
        .columns = columns,
        .depth = a->shape.dims[a->shape.rank - (gemm->a_mode & TN_TRANSPOSED ? 2 : 1)],
        .a = matrix_of(a, gemm->a_mode, size),
        .b = matrix_of(b, gemm->b_mode, size),
        .addend = addend && gemm->beta != 0 ? matrix_of(addend, 0, size) : (tn_block){NULL, 0, 0},
        .out = {out->data, columns * size, size},
        .alpha = gemm->alpha,
        .beta = gemm->beta,
        .conjugate_a = (gemm->a_mode & TN_CONJUGATED) != 0,
        .conjugate_b = (gemm->b_mode & TN_CONJUGATED) != 0,
        .activation = gemm->activation,
    };
}

TN_INLINE tn_multiplier *route(const tn_runtime *rt, tn_backend backend,
                               const tn_product *product) {
    if (tn_is_exact(product->dtype))
        return tn_multiply_integers;
    if (tn_blas_may_take(rt, backend, product->dtype) && tn_blas_takes(rt, backend, product))
        return tn_multiply_with_blas;
    return tn_is_complex(product->dtype) ? tn_multiply_complex : tn_multiply_floats;
}

/* The batch dimensions of all the arrays together. */
static tn_shape batch_shape(const tn_array *arrays, int count) {
    tn_shape batch = TN_SCALAR;
    for (int k = 0; k < count; k++)
        batch.rank = (int)tn_larger(batch.rank, arrays[k].shape.rank - 2);
    for (int i = 0; i < batch.rank; i++) {
        batch.dims[i] = 1;
        for (int k = 0; k < count; k++) {
            int axis = i - (batch.rank - (arrays[k].shape.rank - 2));
            if (axis >= 0 && arrays[k].shape.dims[axis] != 1)
                batch.dims[i] = arrays[k].shape.dims[axis];
        }
    }
    return batch;
}

static bool merge(tn_array *array) {
    return tn_merge_apply(&array->shape, array->strides);
}

static void transpose(tn_array *array) {
    tn_swap_axes(array, array->shape.rank - 2, array->shape.rank - 1);
}

static void merge_into_rows(tn_merge_policy policy, tn_array *arrays, int count) {
    tn_array *a = &arrays[TN_SLOT_A];
    tn_array *b = &arrays[TN_SLOT_B];
    tn_array *addend = &arrays[TN_SLOT_ADDEND];
    if (!tn_merge_decide(policy,
                         tn_merge_analyze(a->shape, a->strides, b->shape, b->strides, NULL)))
        return;
    if (count > TN_SLOT_ADDEND && addend->shape.rank > 1 && !merge(addend))
        return;
    merge(a);
    merge(&arrays[TN_SLOT_OUT]);
    for (int i = 0; i < b->shape.rank - 2; i++)
        b->shape.dims[i] = 1;
}

/* A sum of products over the slots is one product with the slots laid along its depth. */
static void merge_into_depth(tn_array *arrays) {
    tn_array a = arrays[TN_SLOT_A];
    tn_array b = arrays[TN_SLOT_B];
    transpose(&a);
    if (merge(&a) && merge(&b)) {
        transpose(&a);
        arrays[TN_SLOT_A] = a;
        arrays[TN_SLOT_B] = b;
    }
}

tn_status tn_multiply_each_slot(tn_runtime *rt, tn_multiplier *multiply, tn_product product,
                                const tn_walk *slots, bool sums) {
    tn_cursor at;
    tn_cursor_start(&at, slots, 0, 1);
    while (tn_cursor_next(&at)) {
        for (int64_t i = 0; i < at.rows * at.columns; i++) {
            tn_product_select(&product, &at, i / at.columns, i % at.columns);
            if (multiply(rt, &product))
                return rt->status;
            if (sums) {
                product.addend = product.out;
                product.beta = 1;
            }
        }
    }
    return TN_OK;
}

static TN_NOINLINE tn_status multiply_batch(tn_runtime *rt, const tn_matmul_settings *settings,
                                            tn_gemm gemm, const tn_array *out, const tn_array *a,
                                            const tn_array *b, const tn_array *addend) {
    if (tn_count(&out->shape) == 0)
        return TN_OK;
    tn_array arrays[TN_WALK_OPERANDS] = {*out, *a, *b, addend ? *addend : *out};
    int count = addend ? TN_WALK_OPERANDS : TN_SLOT_ADDEND;
    if (gemm.a_mode & TN_TRANSPOSED)
        transpose(&arrays[TN_SLOT_A]);
    if (gemm.b_mode & TN_TRANSPOSED)
        transpose(&arrays[TN_SLOT_B]);
    gemm.a_mode &= TN_CONJUGATED;
    gemm.b_mode &= TN_CONJUGATED;
    tn_shape batch = batch_shape(arrays, count);
    tn_shape own_batch = batch_shape(&arrays[TN_SLOT_OUT], 1);
    bool sums = tn_count(&batch) != tn_count(&own_batch);
    if (!sums)
        merge_into_rows(settings->merge_policy, arrays, count);
    else if (settings->merge_policy != TN_MERGE_NEVER)
        merge_into_depth(arrays);
    batch = batch_shape(arrays, count);

    tn_product product =
        product_of(&gemm, &arrays[TN_SLOT_OUT], &arrays[TN_SLOT_A], &arrays[TN_SLOT_B],
                   count > TN_SLOT_ADDEND ? &arrays[TN_SLOT_ADDEND] : NULL);
    if (tn_count(&batch) == 0)
        product.depth = 0;
    tn_multiplier *multiply = route(rt, settings->backend, &product);
    if (tn_count(&batch) <= 1)
        return multiply(rt, &product);

    tn_array firsts[TN_WALK_OPERANDS];
    for (int k = 0; k < count; k++) {
        arrays[k].shape.rank = (int)tn_larger(arrays[k].shape.rank - 2, 0);
        tn_expand_view(&firsts[k], &arrays[k], &batch);
    }
    tn_walk slots;
    tn_walk_start(&slots, (const tn_array *[]){&firsts[0], &firsts[1], &firsts[2], &firsts[3]},
                  count);
    if (multiply == tn_multiply_floats && !sums)
        return tn_multiply_float_slots(rt, &product, &slots);
    return tn_multiply_each_slot(rt, multiply, product, &slots, sums);
}

tn_status tn_core_matmul(tn_runtime *rt, const tn_matmul_settings *settings, const tn_gemm *gemm,
                         const tn_array *out, const tn_array *a, const tn_array *b,
                         const tn_array *addend) {
    if (out->shape.rank > 2 || a->shape.rank > 2 || b->shape.rank != 2)
        return multiply_batch(rt, settings, *gemm, out, a, b, gemm->beta != 0 ? addend : NULL);
    tn_product product = product_of(gemm, out, a, b, addend);
    if (product.rows == 0 || product.columns == 0)
        return TN_OK;
    return route(rt, settings->backend, &product)(rt, &product);
}
