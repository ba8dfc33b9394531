/* Running totals. */
#include "core/lines.h"
#include "ops/ops.h"

static tn_status check(const tn_call *call, tn_array *output) {
    (void)call;
    output->dtype = tn_total_dtype(output->dtype);
    return TN_OK;
}

static tn_status run(const tn_call *call, const tn_array *output) {
    const tn_lane *lane = call->cx->rt.kernels->lanes[output->dtype];
    return tn_core_lines(&call->cx->rt, output, tn_array_of(call->inputs[0]),
                         *(const int *)call->attributes, lane->cumsum, lane->dtype, lane->dtype);
}

static tn_status derive(const tn_call *call, tn_tensor gradient, const bool *needed,
                        tn_tensor *results) {
    (void)needed;
    int axis = *(const int *)call->attributes;
    results[0] = tn_flip(tn_cumsum(tn_flip(gradient, TN_AXES(axis)), axis), TN_AXES(axis));
    return TN_OK;
}

static const tn_op cumsum_op = {"tn_cumsum", check, run, derive, TN_OP_LINEAR, {TN_READS_NOTHING}};

static tn_tensor cumsum(tn_context *cx, tn_tensor t, int axis) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return TN_NONE;
    return tn_run_op(cx, &cumsum_op, &t, 1, &axis, sizeof axis);
}

tn_tensor tn_cumsum(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(cumsum(cx, t, axis), t);
}
