#include "nn/images.h"

static tn_array with_channels_moved(tn_array array, int axis) {
    for (; axis + 1 < array.shape.rank; axis++)
        tn_swap_axes(&array, axis, axis + 1);
    return array;
}

static bool is_dense_by_pixel(const tn_array *array, int axis) {
    tn_array moved = with_channels_moved(*array, axis);
    return tn_is_dense(&moved);
}

bool tn_has_channels_last(const tn_array *array, int axis) {
    return !tn_is_dense(array) && is_dense_by_pixel(array, axis);
}

void tn_put_channels_last(tn_array *array, int axis) {
    for (int i = axis + 1; i < array->shape.rank; i++)
        array->strides[i] *= tn_larger(array->shape.dims[axis], 1);
    array->strides[axis] = 1;
}

tn_tensor tn_new_images(tn_context *cx, tn_dtype dtype, const tn_shape *shape, int axis,
                        bool channels_last) {
    tn_tensor t = tn_new(cx, dtype, shape);
    if (channels_last && cx->rt.status == TN_OK)
        tn_put_channels_last(&tn_node_of(t)->array, axis);
    return t;
}

tn_tensor tn_images_for_kernel(tn_context *cx, tn_tensor t, tn_dtype dtype, int axis,
                               bool channels_last) {
    if (!channels_last)
        return tn_for_kernel(cx, t, dtype);
    if (tn_array_of(t)->dtype == tn_working_dtype(dtype) && is_dense_by_pixel(tn_array_of(t), axis))
        return t;
    return tn_moveaxis(tn_for_kernel(cx, tn_moveaxis(t, axis, -1), dtype), -1, axis);
}
