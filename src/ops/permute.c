/* Views that reorder the axes. */
#include "ops/ops.h"

/* Axis i of the result is axis from[i] of the operand. */
typedef struct {
    int from[TN_MAX_RANK];
} axis_order;

static const axis_order unchanged = {{0, 1, 2, 3, 4, 5, 6, 7}};

static tn_status check_permute(const tn_call *call, tn_array *output) {
    const tn_array *input = tn_array_of(call->inputs[0]);
    const axis_order *order = call->attributes;
    for (int i = 0; i < input->shape.rank; i++) {
        output->shape.dims[i] = input->shape.dims[order->from[i]];
        output->strides[i] = input->strides[order->from[i]];
    }
    return TN_OK;
}

static tn_status derive_permute(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    axis_order inverse = unchanged;
    for (int i = 0; i < TN_MAX_RANK; i++)
        inverse.from[((const axis_order *)call->attributes)->from[i]] = i;
    results[0] = tn_run_op(call->cx, call->op, &gradient, 1, &inverse, sizeof inverse);
    return TN_OK;
}

static const tn_op permute_op = {"tn_permute",   check_permute, NULL,
                                 derive_permute, TN_OP_LINEAR,  {TN_READS_NOTHING}};

/* Puts axis `a` in the place of `b`, by swapping them or by shifting the axes in between. */
static tn_tensor relocate(tn_context *cx, tn_tensor t, int a, int b, bool shifts) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &a) || tn_resolve_axis(&cx->rt, tn_dims_of(t), &b))
        return TN_NONE;
    axis_order order = unchanged;
    order.from[a] = b;
    for (int i = a, step = a < b ? 1 : -1; shifts && i != b; i += step)
        order.from[i] = i + step;
    order.from[b] = a;
    return tn_run_op(cx, &permute_op, &t, 1, &order, sizeof order);
}

tn_tensor tn_transpose(tn_tensor t, int axis_a, int axis_b) {
    TN_RETURN_IN_FRAME(relocate(cx, t, axis_a, axis_b, false), t);
}

tn_tensor tn_moveaxis(tn_tensor t, int source, int destination) {
    TN_RETURN_IN_FRAME(relocate(cx, t, source, destination, true), t);
}

static tn_tensor permute(tn_context *cx, tn_tensor t, const tn_axes *axes) {
    const tn_shape *shape = tn_dims_of(t);
    axis_order order = unchanged;
    tn_axis_set set = 0;
    if (tn_resolve_axes(&cx->rt, shape, axes, &set, order.from))
        return TN_NONE;
    if (!axes->all && axes->count != shape->rank)
        return tn_refuse(cx, TN_ERROR_SHAPE, "%d axes are not an order for shape %s", axes->count,
                         TN_TEXT(shape));
    for (int i = 0; axes->all && i < shape->rank; i++)
        order.from[i] = shape->rank - 1 - i;
    return tn_run_op(cx, &permute_op, &t, 1, &order, sizeof order);
}

tn_tensor tn_permute(tn_tensor t, tn_axes order) {
    TN_RETURN_IN_FRAME(permute(cx, t, &order), t);
}
