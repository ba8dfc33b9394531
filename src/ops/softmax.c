/* Softmax and its logarithm. */
#include "core/copy.h"
#include "core/lines.h"
#include "core/softmax_columns.h"
#include "ops/ops.h"

/* From this many lines side by side, going down them together beats transposing them. */
enum { LINES_ABREAST = 16 };

typedef struct {
    int axis;
    bool logarithm;
} softmax_attributes;

static tn_status check(const tn_call *call, tn_array *output) {
    (void)call;
    output->dtype = tn_inexact_dtype(output->dtype);
    return TN_OK;
}

static tn_tensor over_lines(tn_tensor per_line, tn_tensor like) {
    return tn_expand(per_line, *tn_dims_of(like));
}

static tn_status run(const tn_call *call, const tn_array *output) {
    const softmax_attributes *softmax = call->attributes;
    const tn_array *x = tn_array_of(call->inputs[0]);
    const tn_lane *lane = call->cx->rt.kernels->lanes[output->dtype];
    tn_follow_order(&tn_node_of(call->output)->array, &x, 1);
    if (output->strides[softmax->axis] >= LINES_ABREAST && output->shape.dims[softmax->axis] > 1 &&
        tn_count(&output->shape) > 0)
        return tn_core_softmax_columns(&call->cx->rt, output, x, softmax->axis, softmax->logarithm);
    return tn_core_lines(&call->cx->rt, output, x, softmax->axis,
                         softmax->logarithm ? lane->log_softmax : lane->softmax, lane->dtype,
                         lane->dtype);
}

/* A slope of the table, given the totals of `terms` over each line. */
static tn_tensor line_slope(tn_context *cx, int function, tn_tensor result, tn_tensor gradient,
                            tn_tensor terms, int axis) {
    const tn_tensor operands[] = {gradient, result,
                                  over_lines(tn_sum(terms, TN_KEEPDIMS(axis)), terms)};
    return tn_pointwise_spending(cx, &(tn_step){(tn_function)function, 0, 0}, operands);
}

static tn_tensor in_lane(tn_context *cx, tn_tensor t) {
    return tn_as_dtype(cx, t, tn_working_dtype(tn_array_of(t)->dtype));
}

typedef struct {
    const tn_lane *lane;
    void *out;
    const void *result, *gradient;
    int64_t rows, columns;
} slope_job;

static void slope_part(void *argument, int part, int parts) {
    const slope_job *job = argument;
    job->lane->softmax_slope(job->out, job->result, job->gradient,
                             tn_share(job->rows, 1, part, parts), job->columns);
}

tn_tensor tn_softmax_slope(tn_context *cx, tn_tensor result, tn_tensor gradient, int axis) {
    const tn_array *y = tn_array_of(result);
    int64_t count = tn_count(&y->shape);
    /* The one-pass kernel serves unless this derivative is to be differentiated in turn. */
    if (cx->recording || count == 0 || axis != y->shape.rank - 1 || tn_is_half(y->dtype) ||
        !tn_is_dense(y) || !tn_is_dense(tn_array_of(gradient)))
        return line_slope(cx, TN_FN_SOFTMAX_SLOPE, result, gradient,
                          tn_mul(gradient, in_lane(cx, result)), axis);
    tn_tensor slope = tn_is_spent(cx, gradient) ? gradient : tn_new(cx, y->dtype, &y->shape);
    slope_job job = {
        cx->rt.kernels->lanes[y->dtype], tn_array_of(slope)->data,    y->data,
        tn_array_of(gradient)->data,     count / y->shape.dims[axis], y->shape.dims[axis]};
    if (cx->rt.status == TN_OK)
        tn_parallel(slope_part, &job, tn_parts_over(&cx->rt, y));
    return slope;
}

static tn_status derive(const tn_call *call, tn_tensor gradient, const bool *needed,
                        tn_tensor *results) {
    const softmax_attributes *softmax = call->attributes;
    (void)needed;
    results[0] = softmax->logarithm
                     ? line_slope(call->cx, TN_FN_LOG_SOFTMAX_SLOPE, call->output, gradient,
                                  in_lane(call->cx, gradient), softmax->axis)
                     : tn_softmax_slope(call->cx, call->output, gradient, softmax->axis);
    return TN_OK;
}

static const tn_op softmax_op = {"tn_softmax", check,         run,
                                 derive,       TN_OP_GENERAL, {TN_READS_OUTPUT}};
static const tn_op log_softmax_op = {"tn_log_softmax", check,         run,
                                     derive,           TN_OP_GENERAL, {TN_READS_OUTPUT}};

static tn_tensor apply(tn_context *cx, tn_tensor t, int axis, bool logarithm) {
    softmax_attributes softmax = {axis, logarithm};
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &softmax.axis) || !tn_check_real(cx, t))
        return TN_NONE;
    return tn_run_op(cx, softmax.logarithm ? &log_softmax_op : &softmax_op, &t, 1, &softmax,
                     sizeof softmax);
}

tn_tensor tn_softmax(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(apply(cx, t, axis, false), t);
}

tn_tensor tn_log_softmax(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(apply(cx, t, axis, true), t);
}
