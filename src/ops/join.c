/* Joining tensors along an axis that they have, or along a new one. */
#include "core/copy.h"
#include "ops/ops.h"

typedef struct {
    tn_shape shape;
    tn_dtype dtype;
    int axis;
    bool stacks;
} join_attributes;

static int64_t width_of(const join_attributes *join, tn_tensor t) {
    return join->stacks ? 1 : tn_dims_of(t)->dims[join->axis];
}

static tn_status check_join(const tn_call *call, tn_array *output) {
    output->dtype = ((const join_attributes *)call->attributes)->dtype;
    return tn_check_given_shape(call, output);
}

static tn_status run_join(const tn_call *call, const tn_array *output) {
    const join_attributes *join = call->attributes;
    int64_t start = 0;
    for (size_t i = 0; i < call->count; i++) {
        const tn_array *input = tn_array_of(call->inputs[i]);
        tn_array place = *output;
        tn_narrow_axis(&place, join->axis, start, width_of(join, call->inputs[i]), 1);
        start += place.shape.dims[join->axis];
        tn_array shaped;
        tn_reshape_view(&shaped, &place, &input->shape);
        tn_core_copy(&call->cx->rt, &shaped, input);
    }
    return TN_OK;
}

static tn_status derive_join(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    const join_attributes *join = call->attributes;
    tn_window window = tn_whole_window(&join->shape);
    for (size_t i = 0; i < call->count; i++) {
        window.shape.dims[join->axis] = width_of(join, call->inputs[i]);
        if (needed[i])
            results[i] = tn_reshaped(call->cx, tn_view_window(call->cx, gradient, &window),
                                     tn_dims_of(call->inputs[i]));
        window.starts[join->axis] += window.shape.dims[join->axis];
    }
    return TN_OK;
}

static const tn_op concat_op = {"tn_concat", check_join,   run_join,
                                derive_join, TN_OP_LINEAR, TN_READS_NONE_AT_ALL};
static const tn_op stack_op = {"tn_stack",  check_join,   run_join,
                               derive_join, TN_OP_LINEAR, TN_READS_NONE_AT_ALL};

/* The highest rung counts first, so that a float anywhere settles a clash between integers. */
static tn_dtype common_dtype(tn_context *cx, const tn_tensor *tensors, size_t count) {
    tn_dtype dtype = TN_BOOL;
    for (size_t i = 0; i < count; i++)
        dtype = tn_array_of(tensors[i])->dtype > dtype ? tn_array_of(tensors[i])->dtype : dtype;
    for (size_t i = 0; i < count; i++)
        tn_promote(&cx->rt, dtype, tn_array_of(tensors[i])->dtype, &dtype);
    return dtype;
}

static tn_tensor join(const tn_op *op, const tn_tensor *tensors, size_t count, int axis) {
    tn_frame frame;
    if (!tn_enter(&frame, op->name, tensors, count))
        return tn_leave(&frame, TN_NONE);
    tn_context *cx = frame.cx;
    bool stacks = op == &stack_op;
    join_attributes joined = {*tn_dims_of(stacks ? tn_unsqueeze(tensors[0], axis) : tensors[0]),
                              common_dtype(cx, tensors, count), axis, stacks};
    if (cx->rt.status || tn_resolve_axis(&cx->rt, &joined.shape, &joined.axis))
        return tn_leave(&frame, TN_NONE);
    int64_t length = 0;
    for (size_t i = 0; i < count; i++) {
        tn_shape expected = *tn_dims_of(tensors[0]);
        const tn_shape *shape = tn_dims_of(tensors[i]);
        if (!stacks && shape->rank == expected.rank)
            expected.dims[joined.axis] = shape->dims[joined.axis];
        if (!tn_same_shape(&expected, shape))
            return tn_leave(&frame,
                            tn_refuse(cx, TN_ERROR_SHAPE,
                                      "tensor %zu of shape %s does not join shape %s on axis %d", i,
                                      TN_TEXT(shape), TN_TEXT(tn_dims_of(tensors[0])), axis));
        length = tn_lesser(length + width_of(&joined, tensors[i]), 2 * TN_MAX_ELEMENTS);
    }
    joined.shape.dims[joined.axis] = length;
    return tn_leave(&frame, tn_run_op(cx, op, tensors, count, &joined, sizeof joined));
}

tn_tensor tn_concat(const tn_tensor *tensors, size_t count, int axis) {
    return join(&concat_op, tensors, count, axis);
}

tn_tensor tn_stack(const tn_tensor *tensors, size_t count, int axis) {
    return join(&stack_op, tensors, count, axis);
}
