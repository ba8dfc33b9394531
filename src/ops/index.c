/* Taking elements at indices and adding them there, each of which is the other's derivative. */
#include "core/copy.h"
#include "core/gather.h"
#include "ops/ops.h"

typedef struct {
    tn_shape shape;
    tn_indexing indexing;
} index_attributes;

static tn_indexing indexing_of(const tn_call *call) {
    return ((const index_attributes *)call->attributes)->indexing;
}

static const tn_op gather_op;
static const tn_op scatter_op;

static tn_tensor gather(tn_context *cx, tn_tensor t, tn_tensor indices, const tn_shape *picked,
                        tn_indexing indexing) {
    index_attributes attributes = {*picked, indexing};
    return tn_run_op(cx, &gather_op, (const tn_tensor[]){t, indices}, 2, &attributes,
                     sizeof attributes);
}

/* The sums are formed in the dtype's lane. */
static tn_tensor scatter(tn_context *cx, tn_tensor t, tn_tensor indices, tn_tensor values,
                         tn_indexing indexing, tn_dtype dtype) {
    tn_dtype lane = dtype == TN_BOOL ? TN_I64 : cx->rt.kernels->lanes[dtype]->dtype;
    index_attributes attributes = {*tn_dims_of(t), indexing};
    const tn_tensor inputs[] = {tn_as_dtype(cx, t, lane), indices, tn_as_dtype(cx, values, lane)};
    return tn_as_dtype(cx, tn_run_op(cx, &scatter_op, inputs, 3, &attributes, sizeof attributes),
                       dtype);
}

static tn_status run_gather(const tn_call *call, const tn_array *output) {
    return tn_core_gather(&call->cx->rt, output, tn_array_of(call->inputs[0]),
                          tn_array_of(call->inputs[1]), indexing_of(call));
}

static tn_status derive_gather(const tn_call *call, tn_tensor gradient, const bool *needed,
                               tn_tensor *results) {
    (void)needed;
    tn_tensor zeros = tn_like(call->inputs[0], 0);
    results[0] = scatter(call->cx, zeros, call->inputs[1], gradient, indexing_of(call),
                         tn_array_of(gradient)->dtype);
    return TN_OK;
}

static tn_status run_scatter(const tn_call *call, const tn_array *output) {
    tn_core_copy(&call->cx->rt, output, tn_array_of(call->inputs[0]));
    return tn_core_scatter_add(&call->cx->rt, output, tn_array_of(call->inputs[2]),
                               tn_array_of(call->inputs[1]), indexing_of(call));
}

static tn_status derive_scatter(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    results[0] = gradient;
    if (needed[2])
        results[2] = gather(call->cx, gradient, call->inputs[1], tn_dims_of(call->inputs[2]),
                            indexing_of(call));
    return TN_OK;
}

/* Forward mode runs the op again, and so reads the indices whichever input moves. */
#define READS_INDICES \
    { TN_READS_INPUT(1), TN_READS_INPUT(1), TN_READS_INPUT(1) }
static const tn_op gather_op = {"tn_take",     tn_check_given_shape, run_gather,
                                derive_gather, TN_OP_LINEAR,         READS_INDICES};
static const tn_op scatter_op = {"tn_scatter_add", NULL,         run_scatter,
                                 derive_scatter,   TN_OP_LINEAR, READS_INDICES};

/* Resolves the axis and finds the shape of the elements that the indices pick. */
static bool plan_indexing(tn_context *cx, tn_tensor t, tn_tensor indices, tn_indexing *indexing,
                          tn_shape *picked) {
    const tn_shape *whole = tn_dims_of(t);
    const tn_shape *given = tn_dims_of(indices);
    if (!tn_check_integers(cx, indices, "indices") ||
        tn_resolve_axis(&cx->rt, whole, &indexing->axis))
        return false;
    int axis = indexing->axis;
    if (indexing->along) {
        *picked = *whole;
        picked->dims[axis] = axis < given->rank ? given->dims[axis] : 0;
        return tn_same_shape(picked, given) ||
               TN_DENY(
                   &cx->rt, TN_ERROR_SHAPE,
                   "shape %s and the indices' %s differ off axis %d; to broadcast, use tn_expand",
                   TN_TEXT(whole), TN_TEXT(given), axis);
    }
    picked->rank = whole->rank - 1 + given->rank;
    for (int i = 0; i < picked->rank && i < TN_MAX_RANK; i++)
        picked->dims[i] = i < axis                 ? whole->dims[i]
                          : i < axis + given->rank ? given->dims[i - axis]
                                                   : whole->dims[i - given->rank + 1];
    return tn_check_shape(&cx->rt, picked) == TN_OK;
}

static tn_tensor take(tn_context *cx, tn_tensor t, tn_tensor indices, tn_indexing indexing) {
    tn_shape picked;
    return plan_indexing(cx, t, indices, &indexing, &picked)
               ? gather(cx, t, indices, &picked, indexing)
               : TN_NONE;
}

tn_tensor tn_take(tn_tensor t, tn_tensor indices, int axis) {
    TN_RETURN_IN_FRAME(take(cx, t, indices, (tn_indexing){axis, false}), t, indices);
}

tn_tensor tn_take_along_axis(tn_tensor t, tn_tensor indices, int axis) {
    TN_RETURN_IN_FRAME(take(cx, t, indices, (tn_indexing){axis, true}), t, indices);
}

static tn_tensor add_at(tn_context *cx, tn_tensor t, tn_tensor indices, tn_tensor values,
                        tn_indexing indexing) {
    tn_shape picked;
    tn_dtype dtype = TN_BOOL;
    if (!plan_indexing(cx, t, indices, &indexing, &picked) ||
        tn_check_same_shape(&cx->rt, &picked, tn_dims_of(values)) ||
        tn_promote(&cx->rt, tn_array_of(t)->dtype, tn_array_of(values)->dtype, &dtype))
        return TN_NONE;
    return scatter(cx, tn_as_dtype(cx, t, dtype), indices, tn_as_dtype(cx, values, dtype), indexing,
                   dtype);
}

tn_tensor tn_scatter_add(tn_tensor t, tn_tensor indices, tn_tensor values, int axis) {
    TN_RETURN_IN_FRAME(add_at(cx, t, indices, values, (tn_indexing){axis, true}), t, indices,
                       values);
}

tn_tensor tn_index_add(tn_tensor t, tn_tensor indices, tn_tensor values, int axis) {
    TN_RETURN_IN_FRAME(add_at(cx, t, indices, values, (tn_indexing){axis, false}), t, indices,
                       values);
}
