/* The lower and upper triangles of matrices. */
#include "core/copy.h"
#include "ops/ops.h"

#include <string.h>

typedef struct {
    int64_t diagonal;
    bool lower;
} triangle;

/* Zero is all zero bytes in every dtype. */
static tn_status run_triangle(const tn_call *call, const tn_array *output) {
    const triangle *kept = call->attributes;
    int64_t size = tn_element_size(output->dtype);
    int64_t rows = output->shape.dims[output->shape.rank - 2];
    int64_t columns = output->shape.dims[output->shape.rank - 1];
    char *row = output->data;
    const char *end = row + tn_count(&output->shape) * size;
    tn_core_copy(&call->cx->rt, output, tn_array_of(call->inputs[0]));
    for (int64_t i = 0; row < end; row += columns * size, i = i + 1 < rows ? i + 1 : 0) {
        int64_t edge = tn_lesser(tn_larger(i + kept->diagonal + kept->lower, 0), columns);
        memset(kept->lower ? row + edge * size : row, 0,
               (size_t)((kept->lower ? columns - edge : edge) * size));
    }
    return TN_OK;
}

static tn_status derive_triangle(const tn_call *call, tn_tensor gradient, const bool *needed,
                                 tn_tensor *results) {
    (void)needed;
    results[0] = tn_run_op(call->cx, call->op, &gradient, 1, call->attributes, sizeof(triangle));
    return TN_OK;
}

static const tn_op lower_op = {"tn_tril",       NULL,         run_triangle,
                               derive_triangle, TN_OP_LINEAR, {TN_READS_NOTHING}};
static const tn_op upper_op = {"tn_triu",       NULL,         run_triangle,
                               derive_triangle, TN_OP_LINEAR, {TN_READS_NOTHING}};

static tn_tensor keep_triangle(tn_context *cx, const tn_op *op, tn_tensor t, int64_t diagonal) {
    if (tn_dims_of(t)->rank < 2)
        return tn_refuse(cx, TN_ERROR_SHAPE, "shape %s is not a matrix or a batch of them",
                         TN_TEXT(tn_dims_of(t)));
    triangle kept = {tn_lesser(tn_larger(diagonal, -TN_MAX_ELEMENTS), TN_MAX_ELEMENTS),
                     op == &lower_op};
    return tn_run_op(cx, op, &t, 1, &kept, sizeof kept);
}

tn_tensor tn_tril(tn_tensor t, int64_t diagonal) {
    TN_RETURN_IN_FRAME(keep_triangle(cx, &lower_op, t, diagonal), t);
}

tn_tensor tn_triu(tn_tensor t, int64_t diagonal) {
    TN_RETURN_IN_FRAME(keep_triangle(cx, &upper_op, t, diagonal), t);
}
