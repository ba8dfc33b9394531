/* Integer products, which wrap. */
#include "matmul/product.h"

#include "core/copy.h"

typedef struct {
    const tn_lane *lane;
    tn_product product;
} integer_job;

static void multiply_part(void *argument, int part, int parts) {
    const integer_job *job = argument;
    const tn_product *p = &job->product;
    tn_range rows = tn_share(p->rows, 1, part, parts);
    job->lane->multiply(p->out.data + rows.start * p->out.row, p->a.data + rows.start * p->a.row,
                        p->b.data, rows.stop - rows.start, p->columns, p->depth);
}

/* Points the block at a dense copy in `copy` unless it is dense already. */
static bool make_dense(tn_runtime *rt, tn_block *block, tn_array *copy, tn_dtype dtype,
                       int64_t rows, int64_t columns) {
    if (rows * columns > 0 && !tn_block_is_dense(*block, dtype, rows, columns)) {
        if (!tn_core_new(rt, copy, dtype, &TN_SHAPE(rows, columns)))
            return false;
        tn_copy_block(rt->kernels, tn_element_size(dtype),
                      tn_dense_block(copy->data, dtype, columns), *block, rows, columns);
        block->data = copy->data;
    }
    *block = tn_dense_block(block->data, dtype, columns);
    return true;
}

tn_status tn_multiply_integers(tn_runtime *rt, const tn_product *product) {
    integer_job job = {rt->kernels->lanes[product->dtype], *product};
    tn_array a = {0};
    tn_array b = {0};
    if (make_dense(rt, &job.product.a, &a, product->dtype, product->rows, product->depth) &&
        make_dense(rt, &job.product.b, &b, product->dtype, product->depth, product->columns))
        tn_parallel(multiply_part, &job,
                    tn_parts_for(rt,
                                 product->rows * product->columns * tn_lesser(product->depth, 64),
                                 1 << 14));
    tn_core_free(rt, &a);
    tn_core_free(rt, &b);
    return rt->status;
}
