/* Broadcasting, as a view and as a copy of that view. */
#include "ops/ops.h"

static tn_status check_expand(const tn_call *call, tn_array *output) {
    const tn_array *input = tn_array_of(call->inputs[0]);
    const tn_shape *shape = call->attributes;
    if (tn_check_shape(&call->cx->rt, shape) == TN_OK && !tn_expand_view(output, input, shape))
        tn_raise(&call->cx->rt, TN_ERROR_SHAPE, "shape %s does not broadcast to %s",
                 TN_TEXT(&input->shape), TN_TEXT(shape));
    return call->cx->rt.status;
}

static tn_status derive_expand(const tn_call *call, tn_tensor gradient, const bool *needed,
                               tn_tensor *results) {
    (void)needed;
    results[0] = tn_sum_to(call->cx, gradient, tn_dims_of(call->inputs[0]));
    return TN_OK;
}

static const tn_op expand_op = {"tn_expand",   check_expand, NULL,
                                derive_expand, TN_OP_LINEAR, {TN_READS_NOTHING}};

static tn_tensor expand(tn_context *cx, tn_tensor t, const tn_shape *shape) {
    tn_tensor view = tn_run_op(cx, &expand_op, &t, 1, shape, sizeof *shape);
    if (cx->rt.status == TN_OK)
        tn_node_of(view)->access = TN_EXPANDED;
    return view;
}

tn_tensor tn_expand(tn_tensor t, tn_shape shape) {
    TN_RETURN_IN_FRAME(expand(cx, t, &shape), t);
}

tn_tensor tn_spread(tn_context *cx, tn_tensor t, const tn_shape *shape, tn_axis_set axes) {
    tn_shape kept = tn_reduced_shape(shape, axes, true);
    return expand(cx, tn_dims_of(t)->rank == 0 ? t : tn_reshaped(cx, t, &kept), shape);
}

static tn_tensor broadcast(tn_context *cx, tn_tensor t, const tn_shape *shape) {
    return tn_convert(cx, expand(cx, t, shape), tn_array_of(t)->dtype);
}

tn_tensor tn_broadcast_to(tn_tensor t, tn_shape shape) {
    TN_RETURN_IN_FRAME(broadcast(cx, t, &shape), t);
}

static tn_shape common_shape(tn_context *cx, const tn_shape *a, const tn_shape *b) {
    tn_shape common = a->rank > b->rank ? *a : *b;
    const tn_shape *shorter = a->rank > b->rank ? b : a;
    for (int i = 0; i < shorter->rank; i++) {
        int64_t *size = &common.dims[common.rank - shorter->rank + i];
        if (*size == 1)
            *size = shorter->dims[i];
        else if (shorter->dims[i] != 1 && shorter->dims[i] != *size)
            tn_raise(&cx->rt, TN_ERROR_SHAPE, "shapes %s and %s do not broadcast together",
                     TN_TEXT(a), TN_TEXT(b));
    }
    return common;
}

tn_status tn_broadcast_with(tn_tensor a, tn_tensor b, tn_tensor *wide_a, tn_tensor *wide_b) {
    tn_frame frame;
    tn_tensor both[] = {a, b};
    if (tn_enter(&frame, __func__, both, 2) && tn_require(frame.cx, wide_a, "wide_a") &&
        tn_require(frame.cx, wide_b, "wide_b")) {
        tn_shape shape = common_shape(frame.cx, tn_dims_of(a), tn_dims_of(b));
        both[0] = broadcast(frame.cx, a, &shape);
        both[1] = broadcast(frame.cx, b, &shape);
    }
    tn_status status = tn_leave_many(&frame, both, 2);
    if (wide_a)
        *wide_a = both[0];
    if (wide_b)
        *wide_b = both[1];
    return status;
}
