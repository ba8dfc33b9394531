/* New tensors. */
#include "core/copy.h"
#include "core/gather.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool check_memory(tn_context *cx, tn_dtype dtype, const tn_shape *shape, const void *data) {
    return !tn_check_dtype(&cx->rt, dtype) && !tn_check_shape(&cx->rt, shape) &&
           (tn_count(shape) == 0 || tn_require(cx, data, "data"));
}

static tn_tensor from(tn_context *cx, tn_dtype dtype, const tn_shape *shape, const void *data) {
    tn_tensor t = check_memory(cx, dtype, shape, data) ? tn_new(cx, dtype, shape) : TN_NONE;
    if (cx->rt.status || tn_count(shape) == 0)
        return t;
    /* Any non-zero byte is true, and is stored as 1. */
    if (dtype == TN_BOOL)
        tn_caster(cx->rt.kernels, TN_BOOL, TN_U8)(tn_array_of(t)->data, data, tn_count(shape));
    else
        memcpy(tn_array_of(t)->data, data, tn_node_of(t)->storage->bytes);
    return t;
}

tn_tensor tn_from(tn_context *cx, tn_dtype dtype, tn_shape shape, const void *data) {
    TN_RETURN_IN_CONTEXT(from(cx, dtype, &shape, data));
}

static tn_tensor wrap(tn_context *cx, tn_dtype dtype, const tn_shape *shape, const int64_t *strides,
                      void *data, uint8_t access) {
    if (!check_memory(cx, dtype, shape, data))
        return TN_NONE;
    int64_t alignment = tn_element_size(tn_real_dtype(dtype));
    if ((uintptr_t)data % (uintptr_t)alignment != 0)
        return tn_refuse(cx, TN_ERROR_ARGUMENT,
                         "%s data must be aligned to %" PRId64
                         " bytes; tn_from copies from any address",
                         tn_dtype_name(dtype), alignment);
    /* With no elements, the address and the strides only have to be harmless. */
    bool empty = tn_count(shape) == 0;
    tn_array array = tn_dense_array(empty ? (void *)&cx->failed : data, dtype, shape);
    for (int i = 0; strides && !empty && i < shape->rank; i++) {
        int64_t limit = TN_MAX_ELEMENTS / TN_MAX_RANK / shape->dims[i];
        if (strides[i] >= -limit && strides[i] <= limit)
            array.strides[i] = strides[i];
        else if (shape->dims[i] > 1)
            return tn_refuse(cx, TN_ERROR_ARGUMENT,
                             "stride %" PRId64 " of axis %d reaches beyond any memory", strides[i],
                             i);
    }
    tn_node *node = tn_node_new(cx);
    if (!node || !tn_node_borrow(cx, node))
        return TN_NONE;
    node->array = array;
    node->access = access;
    return tn_handle(node);
}

tn_tensor tn_wrap(tn_context *cx, tn_dtype dtype, tn_shape shape, const int64_t *strides,
                  void *data) {
    TN_RETURN_IN_CONTEXT(wrap(cx, dtype, &shape, strides, data, TN_WRITABLE));
}

tn_tensor tn_wrap_const(tn_context *cx, tn_dtype dtype, tn_shape shape, const int64_t *strides,
                        const void *data) {
    TN_RETURN_IN_CONTEXT(wrap(cx, dtype, &shape, strides, (void *)data, TN_CONSTANT));
}

tn_tensor tn_adopt(tn_context *cx, const tn_array *array, bool writable,
                   void (*release)(void *user), void *user) {
    tn_frame frame;
    tn_tensor t = TN_NONE;
    if (tn_enter_context(&frame, __func__, cx) && tn_require(cx, array, "array"))
        t = wrap(cx, array->dtype, &array->shape, array->strides, array->data,
                 writable ? TN_WRITABLE : TN_CONSTANT);
    if (!tn_is_none(t) && cx->rt.status == TN_OK) {
        tn_node_of(t)->storage->release = release;
        tn_node_of(t)->storage->user = user;
    } else if (release) {
        release(user);
    }
    return tn_leave(&frame, t);
}

static tn_tensor full(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double value) {
    tn_tensor t = tn_new(cx, dtype, shape);
    if (cx->rt.status == TN_OK)
        tn_core_fill(&cx->rt, tn_array_of(t), value);
    return t;
}

tn_tensor tn_empty(tn_context *cx, tn_dtype dtype, tn_shape shape) {
    TN_RETURN_IN_CONTEXT(tn_new(cx, dtype, &shape));
}

tn_tensor tn_zeros(tn_context *cx, tn_dtype dtype, tn_shape shape) {
    TN_RETURN_IN_CONTEXT(full(cx, dtype, &shape, 0));
}

tn_tensor tn_ones(tn_context *cx, tn_dtype dtype, tn_shape shape) {
    TN_RETURN_IN_CONTEXT(full(cx, dtype, &shape, 1));
}

tn_tensor tn_full(tn_context *cx, tn_dtype dtype, tn_shape shape, double value) {
    TN_RETURN_IN_CONTEXT(full(cx, dtype, &shape, value));
}

tn_tensor tn_zeros_like(tn_tensor t) {
    TN_RETURN_IN_FRAME(full(cx, tn_array_of(t)->dtype, tn_dims_of(t), 0), t);
}

tn_tensor tn_full_like(tn_tensor t, double value) {
    TN_RETURN_IN_FRAME(full(cx, tn_array_of(t)->dtype, tn_dims_of(t), value), t);
}

/* start + i * step, except that the last value is given. */
static tn_tensor progression(tn_context *cx, tn_dtype dtype, int64_t count, double start,
                             double step, double last, bool rounds_down) {
    tn_tensor t = tn_new(cx, dtype, &TN_SHAPE(count));
    double values[256];
    for (int64_t done = 0; done < count && cx->rt.status == TN_OK;
         done += (int64_t)TN_LENGTH(values)) {
        int length = (int)tn_lesser(TN_LENGTH(values), count - done);
        for (int i = 0; i < length; i++)
            values[i] = start + ((double)done + i) * step;
        if (done + length == count)
            values[length - 1] = last;
        if (rounds_down)
            cx->rt.kernels->lanes[TN_F64]->map[TN_FN_FLOOR](values, (const void *[]){values},
                                                            length, 0, 0);
        tn_caster(cx->rt.kernels, dtype, TN_F64)(
            (char *)tn_array_of(t)->data + done * tn_element_size(dtype), values, length);
    }
    return t;
}

static tn_tensor arange(tn_context *cx, tn_dtype dtype, double start, double stop, double step) {
    double count = ceil((stop - start) / step);
    if (!isfinite(step) || !isfinite(count) || count > (double)TN_MAX_ELEMENTS)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "cannot count from %g to %g in steps of %g", start,
                         stop, step);
    return progression(cx, dtype, count > 0 ? (int64_t)count : 0, start, step,
                       start + (count - 1) * step, false);
}

tn_tensor tn_arange(tn_context *cx, tn_dtype dtype, double start, double stop, double step) {
    TN_RETURN_IN_CONTEXT(arange(cx, dtype, start, stop, step));
}

tn_tensor tn_linspace(tn_context *cx, tn_dtype dtype, double start, double stop, int64_t count) {
    double step = count > 1 ? (stop - start) / (double)(count - 1) : 0;
    TN_RETURN_IN_CONTEXT(
        progression(cx, dtype, count, start, step, count > 1 ? stop : start, tn_is_integer(dtype)));
}

static tn_tensor eye(tn_context *cx, tn_dtype dtype, int64_t rows, int64_t columns) {
    tn_tensor t = full(cx, dtype, &TN_SHAPE(rows, columns), 0);
    if (cx->rt.status == TN_OK)
        tn_core_fill(
            &cx->rt,
            &(tn_array){
                tn_array_of(t)->data, dtype, TN_SHAPE(tn_lesser(rows, columns)), {columns + 1}},
            1);
    return t;
}

tn_tensor tn_eye(tn_context *cx, tn_dtype dtype, int64_t rows, int64_t columns) {
    TN_RETURN_IN_CONTEXT(eye(cx, dtype, rows, columns));
}

static tn_tensor one_hot(tn_context *cx, tn_tensor labels, int64_t classes, tn_dtype dtype) {
    tn_shape shape = *tn_dims_of(labels);
    if (shape.rank < TN_MAX_RANK)
        shape.dims[shape.rank] = classes;
    shape.rank++;
    tn_tensor t = tn_check_integers(cx, labels, "labels") ? full(cx, dtype, &shape, 0) : TN_NONE;
    tn_array positions;
    if (cx->rt.status ||
        !tn_core_positions(&cx->rt, &positions, tn_array_of(labels), classes, false, "label"))
        return t;
    tn_cast_kernel *store = tn_caster(cx->rt.kernels, dtype, TN_U8);
    for (int64_t i = tn_count(&positions.shape) - 1; i >= 0; i--)
        store((char *)tn_array_of(t)->data +
                  (i * classes + ((int64_t *)positions.data)[i]) * tn_element_size(dtype),
              &(uint8_t){1}, 1);
    tn_core_free(&cx->rt, &positions);
    return t;
}

tn_tensor tn_one_hot(tn_tensor labels, int64_t classes, tn_dtype dtype) {
    TN_RETURN_IN_FRAME(one_hot(cx, labels, classes, dtype), labels);
}

tn_tensor tn_copy(tn_tensor t) {
    TN_RETURN_IN_FRAME(tn_convert(cx, t, tn_array_of(t)->dtype), t);
}

tn_tensor tn_cast(tn_tensor t, tn_dtype dtype) {
    TN_RETURN_IN_FRAME(tn_convert(cx, t, dtype), t);
}
