/* Ops that turn each line along an axis into another of the same length. */
#include "core/lines.h"
#include "ops/ops.h"

typedef struct {
    int axis;
    tn_dtype dtype;
    tn_dtype lane;
    tn_rows_kernel *kernel;
} line_attributes;

static int axis_of(const tn_call *call) {
    return ((const line_attributes *)call->attributes)->axis;
}

static tn_status check_lines(const tn_call *call, tn_array *output) {
    output->dtype = ((const line_attributes *)call->attributes)->dtype;
    return TN_OK;
}

static tn_status run_lines(const tn_call *call, const tn_array *output) {
    const line_attributes *line = call->attributes;
    return tn_core_lines(&call->cx->rt, output, tn_array_of(call->inputs[0]), line->axis,
                         line->kernel, line->lane, line->lane);
}

static tn_status derive_cumsum(const tn_call *call, tn_tensor gradient, const bool *needed,
                               tn_tensor *results) {
    (void)needed;
    tn_axes axes = TN_AXES(axis_of(call));
    results[0] = tn_flip(tn_cumsum(tn_flip(gradient, axes), axis_of(call)), axes);
    return TN_OK;
}

static tn_tensor in_lane(const tn_call *call, tn_tensor t) {
    return tn_as_dtype(call->cx, t, ((const line_attributes *)call->attributes)->lane);
}

static tn_tensor line_slope(const tn_call *call, int function, tn_tensor gradient,
                            tn_tensor terms) {
    tn_tensor totals = tn_sum(terms, TN_KEEPDIMS(axis_of(call)));
    const tn_tensor operands[] = {gradient, call->output, tn_expand(totals, *tn_dims_of(terms))};
    return tn_pointwise(call->cx, &(tn_step){(tn_function)function, 0, 0}, operands);
}

static tn_status derive_softmax(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    results[0] = line_slope(call, TN_FN_SOFTMAX_SLOPE, gradient,
                            tn_mul(gradient, in_lane(call, call->output)));
    return TN_OK;
}

static tn_status derive_log_softmax(const tn_call *call, tn_tensor gradient, const bool *needed,
                                    tn_tensor *results) {
    (void)needed;
    results[0] = line_slope(call, TN_FN_LOG_SOFTMAX_SLOPE, gradient, in_lane(call, gradient));
    return TN_OK;
}

static const tn_op cumsum_op = {"tn_cumsum",   check_lines,  run_lines,
                                derive_cumsum, TN_OP_LINEAR, {TN_READS_NOTHING}};
static const tn_op softmax_op = {"tn_softmax",   check_lines,   run_lines,
                                 derive_softmax, TN_OP_GENERAL, {TN_READS_OUTPUT}};
static const tn_op log_softmax_op = {"tn_log_softmax",   check_lines,   run_lines,
                                     derive_log_softmax, TN_OP_GENERAL, {TN_READS_OUTPUT}};

static tn_tensor along_lines(const tn_op *op, tn_tensor t, int axis) {
    tn_frame frame;
    if (!tn_enter(&frame, op->name, &t, 1) ||
        tn_resolve_axis(&frame.cx->rt, tn_dims_of(t), &axis) ||
        (op != &cumsum_op && !tn_check_real(frame.cx, t)))
        return tn_leave(&frame, TN_NONE);
    tn_dtype dtype = tn_array_of(t)->dtype;
    dtype = op == &cumsum_op ? tn_total_dtype(dtype) : tn_inexact_dtype(dtype);
    const tn_lane *lane = frame.cx->rt.kernels->lanes[dtype];
    line_attributes line = {axis, dtype, lane->dtype,
                            op == &cumsum_op    ? lane->cumsum
                            : op == &softmax_op ? lane->softmax
                                                : lane->log_softmax};
    return tn_leave(&frame, tn_run_op(frame.cx, op, &t, 1, &line, sizeof line));
}

tn_tensor tn_cumsum(tn_tensor t, int axis) {
    return along_lines(&cumsum_op, t, axis);
}

tn_tensor tn_softmax(tn_tensor t, int axis) {
    return along_lines(&softmax_op, t, axis);
}

tn_tensor tn_log_softmax(tn_tensor t, int axis) {
    return along_lines(&log_softmax_op, t, axis);
}
