/* Slices and padding, each of which is the other's derivative. */
#include "core/copy.h"
#include "ops/ops.h"

#include <inttypes.h>

tn_window tn_whole_window(const tn_shape *shape) {
    return (tn_window){*shape, {0}, {1, 1, 1, 1, 1, 1, 1, 1}};
}

static void narrow(tn_array *array, const tn_window *window) {
    for (int i = 0; i < window->shape.rank; i++)
        tn_narrow_axis(array, i, window->starts[i], window->shape.dims[i], window->steps[i]);
}

/* A tensor placed in a window of a larger one that is otherwise `value`. */
typedef struct {
    tn_shape shape;
    tn_window window;
    double value;
} embedding;

static tn_status run_embed(const tn_call *call, const tn_array *output) {
    const embedding *e = call->attributes;
    tn_array inside = *output;
    narrow(&inside, &e->window);
    if (!tn_same_shape(&inside.shape, &output->shape))
        tn_core_fill(&call->cx->rt, output, e->value);
    tn_core_copy(&call->cx->rt, &inside, tn_array_of(call->inputs[0]));
    return TN_OK;
}

static tn_status derive_embed(const tn_call *call, tn_tensor gradient, const bool *needed,
                              tn_tensor *results) {
    (void)needed;
    results[0] = tn_view_window(call->cx, gradient, &((const embedding *)call->attributes)->window);
    return TN_OK;
}

/* Padding with anything but zero is not linear. */
static const tn_op embed_op = {"tn_pad",     tn_check_given_shape, run_embed,
                               derive_embed, TN_OP_LINEAR,         {TN_READS_NOTHING}};
static const tn_op fill_op = {"tn_pad",     tn_check_given_shape, run_embed,
                              derive_embed, TN_OP_GENERAL,        {TN_READS_NOTHING}};

static tn_status check_window(const tn_call *call, tn_array *output) {
    narrow(output, call->attributes);
    return TN_OK;
}

static tn_status derive_window(const tn_call *call, tn_tensor gradient, const bool *needed,
                               tn_tensor *results) {
    (void)needed;
    embedding e = {*tn_dims_of(call->inputs[0]), *(const tn_window *)call->attributes, 0};
    results[0] = tn_run_op(call->cx, &embed_op, &gradient, 1, &e, sizeof e);
    return TN_OK;
}

static const tn_op window_op = {"tn_slice",    check_window, NULL,
                                derive_window, TN_OP_LINEAR, {TN_READS_NOTHING}};

tn_tensor tn_view_window(tn_context *cx, tn_tensor t, const tn_window *window) {
    return tn_run_op(cx, &window_op, &t, 1, window, sizeof *window);
}

static tn_tensor slice_axis(tn_context *cx, tn_tensor t, int axis, int64_t start, int64_t count,
                            int64_t step) {
    tn_window window = tn_whole_window(tn_dims_of(t));
    window.shape.dims[axis] = count;
    window.starts[axis] = start;
    window.steps[axis] = step;
    return tn_view_window(cx, t, &window);
}

static int64_t clamp_bound(int64_t bound, int64_t length, int64_t step) {
    int64_t lowest = step < 0 ? -1 : 0;
    return tn_lesser(tn_larger(bound < 0 ? bound + length : bound, lowest), length + lowest);
}

static tn_tensor slice(tn_context *cx, tn_tensor t, int axis, int64_t start, int64_t stop,
                       int64_t step) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return TN_NONE;
    if (step == 0)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "the step is 0");
    int64_t length = tn_dims_of(t)->dims[axis];
    step = step == INT64_MIN ? -INT64_MAX : step;
    start = clamp_bound(start, length, step);
    stop = stop == TN_END && step < 0 ? -1 : clamp_bound(stop, length, step);
    int64_t distance = step < 0 ? start - stop : stop - start;
    return slice_axis(cx, t, axis, start,
                      distance > 0 ? (distance - 1) / tn_magnitude(step) + 1 : 0, step);
}

tn_tensor tn_slice(tn_tensor t, int axis, int64_t start, int64_t stop, int64_t step) {
    TN_RETURN_IN_FRAME(slice(cx, t, axis, start, stop, step), t);
}

static tn_tensor select_index(tn_context *cx, tn_tensor t, int axis, int64_t index) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return TN_NONE;
    int64_t length = tn_dims_of(t)->dims[axis];
    if (index < -length || index >= length)
        return tn_refuse(cx, TN_ERROR_ARGUMENT,
                         "index %" PRId64 " is out of range for axis %d of shape %s", index, axis,
                         TN_TEXT(tn_dims_of(t)));
    return tn_squeeze(slice_axis(cx, t, axis, index < 0 ? index + length : index, 1, 1),
                      TN_AXES(axis));
}

tn_tensor tn_select(tn_tensor t, int axis, int64_t index) {
    TN_RETURN_IN_FRAME(select_index(cx, t, axis, index), t);
}

static tn_tensor flip(tn_context *cx, tn_tensor t, const tn_axes *axes) {
    tn_axis_set set = 0;
    tn_window window = tn_whole_window(tn_dims_of(t));
    tn_resolve_axes(&cx->rt, &window.shape, axes, &set, NULL);
    for (int i = 0; i < window.shape.rank; i++) {
        window.starts[i] = tn_has_axis(set, i) ? window.shape.dims[i] - 1 : 0;
        window.steps[i] = tn_has_axis(set, i) ? -1 : 1;
    }
    return tn_view_window(cx, t, &window);
}

tn_tensor tn_flip(tn_tensor t, tn_axes axes) {
    TN_RETURN_IN_FRAME(flip(cx, t, &axes), t);
}

static void split(tn_context *cx, tn_tensor t, int axis, const int64_t *sizes, size_t count,
                  tn_tensor *parts) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis) || !tn_require(cx, parts, "parts"))
        return;
    int64_t length = tn_dims_of(t)->dims[axis];
    int64_t start = 0;
    size_t made = 0;
    for (; made < count; made++) {
        int64_t size = sizes ? sizes[made] : (int64_t)((size_t)length / count);
        if (size < 0 || size > length - start)
            break;
        parts[made] = slice_axis(cx, t, axis, start, size, 1);
        start += size;
    }
    if (made < count || start != length)
        tn_raise(&cx->rt, TN_ERROR_SHAPE, "axis %d of shape %s does not split into %zu %s", axis,
                 TN_TEXT(tn_dims_of(t)), count, sizes ? "parts of the given sizes" : "equal parts");
}

tn_status tn_split(tn_tensor t, int axis, const int64_t *sizes, size_t count, tn_tensor *parts) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, &t, 1))
        split(frame.cx, t, axis, sizes, count, parts);
    return tn_leave_many(&frame, parts, count);
}

static tn_tensor pad(tn_context *cx, tn_tensor t, const int64_t *before, const int64_t *after,
                     double value) {
    embedding e = {*tn_dims_of(t), tn_whole_window(tn_dims_of(t)), value};
    for (int i = 0; i < e.shape.rank; i++) {
        int64_t first = before ? before[i] : 0;
        int64_t last = after ? after[i] : 0;
        if (tn_lesser(first, last) < 0 || tn_larger(first, last) > TN_MAX_ELEMENTS)
            return tn_refuse(cx, TN_ERROR_SHAPE, "cannot pad axis %d by %" PRId64 " and %" PRId64,
                             i, first, last);
        e.window.starts[i] = first;
        e.shape.dims[i] += first + last;
    }
    return tn_run_op(cx, value == 0 ? &embed_op : &fill_op, &t, 1, &e, sizeof e);
}

tn_tensor tn_pad(tn_tensor t, const int64_t *before, const int64_t *after, double value) {
    TN_RETURN_IN_FRAME(pad(cx, t, before, after, value), t);
}
