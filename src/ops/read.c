/* Getting shapes and values out of a tensor. */
#include "core/copy.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <math.h>

static const tn_array *describe(const char *name, tn_tensor t) {
    tn_frame frame;
    bool valid = tn_enter_anyway(&frame, name, t);
    tn_leave_status(&frame);
    return valid ? tn_array_of(t) : &tn_orphan.array;
}

tn_shape tn_shape_of(tn_tensor t) {
    const tn_shape *shape = &describe(__func__, t)->shape;
    return tn_shape_from(shape->rank, shape->dims);
}

tn_dtype tn_dtype_of(tn_tensor t) {
    return describe(__func__, t)->dtype;
}

int64_t tn_size(tn_tensor t) {
    const tn_array *array = describe(__func__, t);
    return array == &tn_orphan.array ? 0 : tn_count(&array->shape);
}

static bool check_count(tn_context *cx, tn_tensor t, size_t count) {
    const tn_shape *shape = tn_dims_of(t);
    return count == (size_t)tn_count(shape) ||
           TN_DENY(&cx->rt, TN_ERROR_SHAPE, "shape %s has %" PRId64 " elements, not %zu",
                   TN_TEXT(shape), tn_count(shape), count);
}

static void read_all(tn_context *cx, tn_tensor t, tn_dtype dtype, void *out, size_t count) {
    if (!check_count(cx, t, count) || tn_check_dtype(&cx->rt, dtype) || count == 0 ||
        !tn_require(cx, out, "out"))
        return;
    tn_array target = tn_dense_array(out, dtype, tn_dims_of(t));
    const tn_array *source = tn_safe_source(cx, &target, t);
    if (cx->rt.status == TN_OK && source->data != out)
        tn_core_copy(&cx->rt, &target, source);
}

tn_status tn_read(tn_tensor t, tn_dtype dtype, void *out, size_t count) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, &t, 1))
        read_all(frame.cx, t, dtype, out, count);
    return tn_leave_status(&frame);
}

double tn_item(tn_tensor t) {
    tn_frame frame;
    double value = NAN;
    if (tn_enter(&frame, __func__, &t, 1) && tn_check_real(frame.cx, t) &&
        check_count(frame.cx, t, 1))
        value = tn_first_value(frame.cx, t);
    tn_leave_status(&frame);
    return value;
}

tn_status tn_data(tn_tensor t, tn_array *array) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, &t, 1) && tn_require(frame.cx, array, "array"))
        *array = *tn_array_of(t);
    else if (array)
        *array = tn_orphan.array;
    return tn_leave_status(&frame);
}
