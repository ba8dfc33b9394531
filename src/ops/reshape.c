/* Views that keep the row-major order of the elements. */
#include "ops/ops.h"

#include <inttypes.h>

static tn_status check_reshape(const tn_call *call, tn_array *output) {
    tn_reshape_view(output, tn_array_of(call->inputs[0]), call->attributes);
    return TN_OK;
}

static tn_status derive_reshape(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    results[0] = tn_reshaped(call->cx, gradient, tn_dims_of(call->inputs[0]));
    return TN_OK;
}

static const tn_op reshape_op = {"tn_reshape",   check_reshape, NULL,
                                 derive_reshape, TN_OP_LINEAR,  {TN_READS_NOTHING}};

static tn_tensor view_or_copy(tn_context *cx, tn_tensor t, const tn_shape *shape) {
    tn_array view;
    if (cx->rt.status == TN_OK && !tn_is_dense(tn_array_of(t)) &&
        !tn_reshape_view(&view, tn_array_of(t), shape)) {
        t = tn_convert(cx, t, tn_array_of(t)->dtype);
        if (cx->rt.status == TN_OK)
            tn_node_of(t)->access = TN_RESHAPED_COPY;
    }
    return tn_run_op(cx, &reshape_op, &t, 1, shape, sizeof *shape);
}

tn_tensor tn_reshaped(tn_context *cx, tn_tensor t, const tn_shape *shape) {
    return tn_same_shape(tn_dims_of(t), shape) ? t : view_or_copy(cx, t, shape);
}

static tn_tensor reshape(tn_context *cx, tn_tensor t, const tn_shape *given) {
    tn_shape shape = *given;
    int unknown = -1;
    for (int i = 0; i < shape.rank && i < TN_MAX_RANK && unknown < 0; i++)
        if (shape.dims[i] == -1)
            shape.dims[unknown = i] = 1;
    if ((unsigned)shape.rank > TN_MAX_RANK && tn_check_shape(&cx->rt, &shape))
        return TN_NONE;
    int64_t strides[TN_MAX_RANK];
    int64_t count = tn_count(tn_dims_of(t));
    int64_t known = tn_row_major(&shape, strides);
    if (unknown >= 0 ? known <= 0 || count % known != 0 : known != count)
        return tn_refuse(cx, TN_ERROR_SHAPE, "cannot reshape the %" PRId64 " elements of %s to %s",
                         count, TN_TEXT(tn_dims_of(t)), TN_TEXT(given));
    if (unknown >= 0)
        shape.dims[unknown] = count / known;
    return view_or_copy(cx, t, &shape);
}

tn_tensor tn_reshape(tn_tensor t, tn_shape shape) {
    TN_RETURN_IN_FRAME(reshape(cx, t, &shape), t);
}

static tn_tensor squeeze(tn_context *cx, tn_tensor t, const tn_axes *axes) {
    const tn_shape *shape = tn_dims_of(t);
    tn_axis_set set = 0;
    tn_resolve_axes(&cx->rt, shape, axes, &set, NULL);
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != 1 && axes->all)
            set &= ~(1U << i);
        else if (shape->dims[i] != 1 && tn_has_axis(set, i))
            return tn_refuse(cx, TN_ERROR_SHAPE, "axis %d of shape %s does not have size 1", i,
                             TN_TEXT(shape));
    }
    tn_shape squeezed = tn_reduced_shape(shape, set, false);
    return view_or_copy(cx, t, &squeezed);
}

tn_tensor tn_squeeze(tn_tensor t, tn_axes axes) {
    TN_RETURN_IN_FRAME(squeeze(cx, t, &axes), t);
}

static tn_tensor unsqueeze(tn_context *cx, tn_tensor t, int axis) {
    const tn_shape *old = tn_dims_of(t);
    tn_shape shape = {old->rank + 1, {0}};
    if (axis < -shape.rank || axis >= shape.rank || shape.rank > TN_MAX_RANK)
        return tn_refuse(cx, TN_ERROR_SHAPE, "cannot add axis %d to shape %s", axis, TN_TEXT(old));
    axis += axis < 0 ? shape.rank : 0;
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis ? 1 : old->dims[i - (i > axis)];
    return view_or_copy(cx, t, &shape);
}

tn_tensor tn_unsqueeze(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(unsqueeze(cx, t, axis), t);
}
