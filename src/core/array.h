/* Shapes and layouts of the plain strided array. Nothing here touches an element. */
#ifndef TN_CORE_ARRAY_H
#define TN_CORE_ARRAY_H

#include "kernels/kernels.h"
#include "runtime/parts.h"

#include <string.h>

/* Far beyond any memory, and low enough that sizes in bytes and work estimates cannot overflow. */
#define TN_MAX_ELEMENTS (INT64_C(1) << 56)

/* Bit i stands for axis i. */
typedef unsigned tn_axis_set;

TN_INLINE bool tn_has_axis(tn_axis_set axes, int axis) {
    return (axes >> axis & 1) != 0;
}

TN_INLINE int64_t tn_count(const tn_shape *shape) {
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= shape->dims[i];
    return count;
}

TN_INLINE bool tn_same_shape(const tn_shape *a, const tn_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

/* A wide load of fields that were just written one by one waits until all earlier work has retired.
 * So what every op copies, it copies by fields. The unused sizes are left as they were. */
TN_INLINE void tn_copy_shape(tn_shape *to, const tn_shape *from) {
    to->rank = from->rank;
    to->dims[0] = from->dims[0];
    to->dims[1] = from->dims[1];
    if (from->rank > 2)
        memcpy(to->dims + 2, from->dims + 2, sizeof to->dims - 2 * sizeof *to->dims);
}

/* Whether the elements lie in row-major order without gaps. */
TN_INLINE bool tn_is_dense(const tn_array *array) {
    int64_t expected = 1;
    for (int i = array->shape.rank - 1; i >= 0; i--) {
        if (array->strides[i] != expected && array->shape.dims[i] != 1)
            return false;
        expected *= array->shape.dims[i];
    }
    return true;
}

/* Sets row-major strides and returns the number of elements; -1 for a shape that is not valid. */
TN_INLINE int64_t tn_row_major(const tn_shape *shape, int64_t *strides) {
    if (TN_UNLIKELY((unsigned)shape->rank > TN_MAX_RANK))
        return -1;
    int64_t span = 1;
    int64_t least = 1;
    for (int64_t i = shape->rank; i-- > 0;) {
        strides[i] = span;
        if (TN_UNLIKELY(shape->dims[i] <= 0))
            least = tn_lesser(least, shape->dims[i]);
        else if (TN_UNLIKELY(__builtin_mul_overflow(span, shape->dims[i], &span)))
            return -1;
    }
    return TN_UNLIKELY(least < 0 || span > TN_MAX_ELEMENTS) ? -1 : span * least;
}

/* A row-major array over `data`, for a valid shape. */
TN_INLINE tn_array tn_dense_array(void *data, tn_dtype dtype, const tn_shape *shape) {
    tn_array array = {data, dtype, *shape, {0}};
    tn_row_major(shape, array.strides);
    return array;
}

TN_INLINE int64_t tn_byte_stride(const tn_array *array, int axis) {
    return array->strides[axis] * tn_element_size(array->dtype);
}

/* Keeps `count` positions of an axis, from `start` on and `step` apart. */
TN_INLINE void tn_narrow_axis(tn_array *array, int axis, int64_t start, int64_t count,
                              int64_t step) {
    if (count > 0 && tn_count(&array->shape) > 0)
        array->data = (char *)array->data + start * tn_byte_stride(array, axis);
    array->shape.dims[axis] = count;
    if (count > 1)
        array->strides[axis] *= step;
}

TN_INLINE void tn_swap_axes(tn_array *array, int a, int b) {
    int64_t size = array->shape.dims[a];
    int64_t stride = array->strides[a];
    array->shape.dims[a] = array->shape.dims[b];
    array->strides[a] = array->strides[b];
    array->shape.dims[b] = size;
    array->strides[b] = stride;
}

/* Like "(2, 3)". The text lives until the end of the statement. */
typedef struct {
    char text[TN_MAX_RANK * 22 + 4];
} tn_shape_text;

tn_shape_text tn_describe(const tn_shape *shape);

#define TN_TEXT(shape) (tn_describe(shape).text)

tn_status tn_check_dtype(tn_runtime *rt, tn_dtype dtype);

/* Refuses a bad rank, negative sizes and more than TN_MAX_ELEMENTS. */
tn_status tn_check_shape(tn_runtime *rt, const tn_shape *shape);

/* The error names both shapes and points to tn_expand. */
tn_status tn_check_same_shape(tn_runtime *rt, const tn_shape *a, const tn_shape *b);

/* Makes a negative axis count from the end, or refuses it. */
tn_status tn_resolve_axis(tn_runtime *rt, const tn_shape *shape, int *axis);

/* Also refuses repeats. `list`, unless NULL, gets the axes in the order given. */
tn_status tn_resolve_axes(tn_runtime *rt, const tn_shape *shape, const tn_axes *axes,
                          tn_axis_set *set, int *list);

/* The shape with the axes set to 1, or without them. */
tn_shape tn_reduced_shape(const tn_shape *shape, tn_axis_set axes, bool keepdims);

/* The number of elements along the axes together. */
int64_t tn_reduced_count(const tn_shape *shape, tn_axis_set axes);

/* The promotion ladder; raises an error where it has no answer. */
tn_status tn_promote(tn_runtime *rt, tn_dtype a, tn_dtype b, tn_dtype *result);

/* A view of `array` under a shape of as many elements; false if the strides do not allow one. */
bool tn_reshape_view(tn_array *view, const tn_array *array, const tn_shape *shape);

/* The broadcasting rule, as a view with zero strides; false if the shapes do not allow one. */
bool tn_expand_view(tn_array *view, const tn_array *array, const tn_shape *shape);

/* Gives a new, row-major array the order in memory that arrays of its shape agree on, if they do.
 */
void tn_follow_order(tn_array *array, const tn_array *const *models, int count);

/* Whether writing one may change an element of the other before it is read. Arrays of one shape
 * that are the very same elements do not count. */
bool tn_may_clash(const tn_array *a, const tn_array *b);

/* Whether two indices may lead to one element. */
bool tn_may_repeat(const tn_array *array);

#endif
