/* The lower and upper triangles of matrices. */
#include "core/copy.h"
#include "ops/ops.h"

#include <string.h>

typedef struct {
    int64_t diagonal;
    bool lower;
} triangle;

typedef struct {
    triangle kept;
    const tn_array *out;
    const char *in; /* row-major, or NULL if `out` has the elements already */
} triangle_job;

/* Zero is all zero bytes in every dtype. */
static void triangle_part(void *argument, int part, int parts) {
    const triangle_job *job = argument;
    const tn_shape *shape = &job->out->shape;
    int64_t size = tn_element_size(job->out->dtype);
    int64_t rows = shape->dims[shape->rank - 2];
    int64_t columns = shape->dims[shape->rank - 1];
    tn_range share = tn_share(tn_count(shape) / columns, 1, part, parts);
    char *out = job->out->data;
    bool lower = job->kept.lower;
    for (int64_t row = share.start, i = row % rows; row < share.stop;
         row++, i = i + 1 < rows ? i + 1 : 0) {
        int64_t edge = tn_lesser(tn_larger(i + job->kept.diagonal + lower, 0), columns);
        const int64_t starts[] = {row * columns * size, (row * columns + edge) * size};
        const size_t bytes[] = {(size_t)(edge * size), (size_t)((columns - edge) * size)};
        if (job->in)
            memcpy(out + starts[!lower], job->in + starts[!lower], bytes[!lower]);
        memset(out + starts[lower], 0, bytes[lower]);
    }
}

static tn_status run_triangle(const tn_call *call, const tn_array *output) {
    const tn_array *in = tn_array_of(call->inputs[0]);
    triangle_job job = {*(const triangle *)call->attributes, output,
                        tn_is_dense(in) ? in->data : NULL};
    if (!job.in)
        tn_core_copy(&call->cx->rt, output, in);
    if (tn_count(&output->shape) > 0)
        tn_parallel(triangle_part, &job, tn_parts_over(&call->cx->rt, output));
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
