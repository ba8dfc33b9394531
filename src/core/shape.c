/* Checking and describing shapes and axes. */
#include "core/array.h"

#include <inttypes.h>
#include <stdio.h>

tn_shape tn_shape_from(int rank, const int64_t *dims) {
    tn_shape shape = {rank > 0 && !dims ? -1 : rank, {0}};
    for (int i = 0; i < shape.rank && shape.rank <= TN_MAX_RANK; i++)
        shape.dims[i] = dims[i];
    return shape;
}

tn_axes tn_axes_from(int count, const int *axes, bool keepdims) {
    tn_axes result = {count > 0 && !axes ? -1 : count, count == 0 && !axes, keepdims, {0}};
    for (int i = 0; i < result.count && result.count <= TN_MAX_RANK; i++)
        result.axes[i] = axes[i];
    return result;
}

tn_shape_text tn_describe(const tn_shape *shape) {
    tn_shape_text out = {"("};
    size_t length = 1;
    for (int i = 0; i < shape->rank && i < TN_MAX_RANK; i++)
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   i ? ", " : "", shape->dims[i]);
    out.text[length] = ')';
    return out;
}

tn_status tn_check_shape(tn_runtime *rt, const tn_shape *shape) {
    int64_t strides[TN_MAX_RANK];
    if (tn_row_major(shape, strides) >= 0)
        return TN_OK;
    if ((unsigned)shape->rank > TN_MAX_RANK)
        return tn_raise(rt, TN_ERROR_SHAPE, "rank %d is not between 0 and %d", shape->rank,
                        TN_MAX_RANK);
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0)
            return tn_raise(rt, TN_ERROR_SHAPE, "shape %s has a negative size", TN_TEXT(shape));
    return tn_raise(rt, TN_ERROR_SHAPE, "shape %s is too large: the limit is 2^56 elements",
                    TN_TEXT(shape));
}

tn_status tn_check_same_shape(tn_runtime *rt, const tn_shape *a, const tn_shape *b) {
    if (tn_same_shape(a, b))
        return TN_OK;
    return tn_raise(rt, TN_ERROR_SHAPE, "shapes %s and %s differ; to broadcast, use tn_expand",
                    TN_TEXT(a), TN_TEXT(b));
}

static tn_status resolve(tn_runtime *rt, const tn_shape *shape, int64_t given, int *axis) {
    if (given < -shape->rank || given >= shape->rank)
        return tn_raise(rt, TN_ERROR_SHAPE, "axis %" PRId64 " is out of range for shape %s", given,
                        TN_TEXT(shape));
    *axis = (int)(given < 0 ? given + shape->rank : given);
    return TN_OK;
}

tn_status tn_resolve_axis(tn_runtime *rt, const tn_shape *shape, int *axis) {
    return resolve(rt, shape, *axis, axis);
}

tn_status tn_resolve_axes(tn_runtime *rt, const tn_shape *shape, const tn_axes *axes,
                          tn_axis_set *set, int *list) {
    *set = axes->all ? (1U << shape->rank) - 1 : 0;
    if ((unsigned)axes->count > TN_MAX_RANK)
        return tn_raise(rt, TN_ERROR_SHAPE, "%d is not a valid number of axes", axes->count);
    for (int i = 0; i < axes->count; i++) {
        int axis = 0;
        if (resolve(rt, shape, axes->axes[i], &axis))
            return rt->status;
        if (tn_has_axis(*set, axis))
            return tn_raise(rt, TN_ERROR_SHAPE, "axis %d of shape %s is given twice", axis,
                            TN_TEXT(shape));
        *set |= 1U << axis;
        if (list)
            list[i] = axis;
    }
    return TN_OK;
}

tn_shape tn_reduced_shape(const tn_shape *shape, tn_axis_set axes, bool keepdims) {
    tn_shape reduced = TN_SCALAR;
    for (int i = 0; i < shape->rank; i++)
        if (keepdims || !tn_has_axis(axes, i))
            reduced.dims[reduced.rank++] = tn_has_axis(axes, i) ? 1 : shape->dims[i];
    return reduced;
}

int64_t tn_reduced_count(const tn_shape *shape, tn_axis_set axes) {
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= tn_has_axis(axes, i) ? shape->dims[i] : 1;
    return count;
}
