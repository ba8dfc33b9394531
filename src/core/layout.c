/* Deriving one layout from another, and telling when layouts overlap. */
#include "core/array.h"

bool tn_reshape_view(tn_array *view, const tn_array *array, const tn_shape *shape) {
    *view = tn_dense_array(array->data, array->dtype, shape);
    if (tn_count(shape) == 0)
        return true;
    /* From the last axis on, each new axis takes its size out of a run of evenly spaced elements.
     */
    int old = array->shape.rank;
    int64_t run = 1;
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        while (run < shape->dims[i] || (run > shape->dims[i] && run % shape->dims[i] != 0)) {
            int64_t size = array->shape.dims[--old];
            if (run == 1)
                stride = array->strides[old];
            else if (size != 1 && array->strides[old] != stride * run)
                return false;
            run *= size;
        }
        view->strides[i] = stride;
        stride *= shape->dims[i];
        run = run == shape->dims[i] ? 1 : run / shape->dims[i];
    }
    return true;
}

bool tn_expand_view(tn_array *view, const tn_array *array, const tn_shape *shape) {
    int added = shape->rank - array->shape.rank;
    if (added < 0)
        return false;
    *view = (tn_array){array->data, array->dtype, *shape, {0}};
    for (int i = 0; i < array->shape.rank; i++) {
        if (array->shape.dims[i] == shape->dims[added + i])
            view->strides[added + i] = array->strides[i];
        else if (array->shape.dims[i] != 1)
            return false;
    }
    return true;
}

/* Whether all the arrays that tell the two axes apart take longer steps along the first. */
static bool lies_outside(const tn_array *const *arrays, int count, int first, int second) {
    bool outside = false;
    for (int k = 0; k < count; k++) {
        int64_t step = tn_magnitude(arrays[k]->strides[first]);
        int64_t other = tn_magnitude(arrays[k]->strides[second]);
        if (step != 0 && step <= other)
            return false;
        outside |= step != 0 && other != 0;
    }
    return outside;
}

void tn_follow_order(tn_array *array, const tn_array *const *models, int count) {
    int order[TN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        if (array->shape.dims[axis] <= 1)
            continue;
        int place = rank++;
        for (; place > 0 && lies_outside(models, count, axis, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    for (int64_t span = 1; rank-- > 0; span *= array->shape.dims[order[rank]])
        array->strides[order[rank]] = span;
}

/* The bytes from the lowest element to the end of the highest, relative to `data`. */
static tn_range extent(const tn_array *array) {
    tn_range range = {0, tn_element_size(array->dtype)};
    for (int i = 0; i < array->shape.rank; i++) {
        int64_t reach = (array->shape.dims[i] - 1) * tn_byte_stride(array, i);
        *(reach < 0 ? &range.start : &range.stop) += reach;
    }
    return range;
}

bool tn_may_clash(const tn_array *a, const tn_array *b) {
    bool identical = a->data == b->data && a->dtype == b->dtype;
    for (int i = 0; identical && i < a->shape.rank; i++)
        identical = a->strides[i] == b->strides[i] || a->shape.dims[i] == 1;
    if (identical || tn_count(&a->shape) == 0)
        return false;
    int64_t gap = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    tn_range first = extent(a);
    tn_range second = extent(b);
    return first.start < gap + second.stop && gap + second.start < first.stop;
}

/* No element repeats if each stride clears all that the smaller strides reach. */
bool tn_may_repeat(const tn_array *array) {
    if (tn_count(&array->shape) == 0)
        return false;
    for (int i = 0; i < array->shape.rank; i++) {
        int64_t stride = tn_magnitude(array->strides[i]);
        int64_t reach = 0;
        for (int j = 0; j < array->shape.rank; j++)
            if (j != i && tn_magnitude(array->strides[j]) <= stride)
                reach += (array->shape.dims[j] - 1) * tn_magnitude(array->strides[j]);
        if (array->shape.dims[i] > 1 && stride <= reach)
            return true;
    }
    return false;
}
