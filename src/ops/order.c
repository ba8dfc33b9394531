/* Ops that find positions by comparing elements. Values are then taken from those positions, which
 * is what gives them a derivative. */
#include "core/lines.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    tn_shape shape;
    int axis;
    bool descending;
    tn_dtype lane; /* in which values are sorted */
} order_attributes;

static tn_status check_positions(const tn_call *call, tn_array *output) {
    output->dtype = TN_I64;
    return tn_check_given_shape(call, output);
}

static tn_status run_extreme(const tn_call *call, const tn_array *output) {
    const order_attributes *order = call->attributes;
    const tn_array *input = tn_array_of(call->inputs[0]);
    const tn_lane *lane = call->cx->rt.kernels->lanes[input->dtype];
    tn_shape shape = tn_reduced_shape(&input->shape, 1U << order->axis, true);
    tn_array kept = tn_dense_array(output->data, TN_I64, &shape);
    return tn_core_lines(&call->cx->rt, &kept, input, order->axis,
                         order->descending ? lane->argmax : lane->argmin, lane->dtype, TN_I64);
}

static tn_status run_rank(const tn_call *call, const tn_array *output) {
    const order_attributes *order = call->attributes;
    return tn_core_rank(&call->cx->rt, output, tn_array_of(call->inputs[0]), order->axis,
                        order->descending);
}

static tn_status run_sort(const tn_call *call, const tn_array *output) {
    const order_attributes *order = call->attributes;
    return tn_core_sort(&call->cx->rt, output, tn_array_of(call->inputs[0]), order->axis,
                        order->descending, order->lane);
}

static const tn_op sort_op = {.name = "tn_sort", .run = run_sort};
static const tn_op argmax_op = {.name = "tn_argmax", .check = check_positions, .run = run_extreme};
static const tn_op argmin_op = {.name = "tn_argmin", .check = check_positions, .run = run_extreme};
static const tn_op rank_op = {.name = "tn_argsort", .check = check_positions, .run = run_rank};

static tn_tensor extreme(tn_context *cx, tn_tensor t, int axis, bool largest) {
    if (!tn_check_real(cx, t) || tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return TN_NONE;
    if (tn_dims_of(t)->dims[axis] == 0)
        return tn_refuse(cx, TN_ERROR_SHAPE, "shape %s has no elements along axis %d",
                         TN_TEXT(tn_dims_of(t)), axis);
    order_attributes order = {.shape = tn_reduced_shape(tn_dims_of(t), 1U << axis, false),
                              .axis = axis,
                              .descending = largest};
    return tn_run_op(cx, largest ? &argmax_op : &argmin_op, &t, 1, &order, 0);
}

tn_tensor tn_argmax(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(extreme(cx, t, axis, true), t);
}

tn_tensor tn_argmin(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(extreme(cx, t, axis, false), t);
}

/* The first `*wanted` positions in order, or all of them for NULL. */
static tn_tensor ranked(tn_context *cx, tn_tensor t, int axis, bool descending,
                        const int64_t *wanted) {
    if (!tn_check_real(cx, t) || tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return tn_failed(cx);
    order_attributes order = {.shape = *tn_dims_of(t), .axis = axis, .descending = descending};
    if (wanted && (*wanted < 0 || *wanted > order.shape.dims[axis]))
        return tn_refuse(cx, TN_ERROR_ARGUMENT,
                         "cannot take %" PRId64 " elements from axis %d of shape %s", *wanted, axis,
                         TN_TEXT(&order.shape));
    if (wanted)
        order.shape.dims[axis] = *wanted;
    return tn_run_op(cx, &rank_op, &t, 1, &order, 0);
}

tn_tensor tn_argsort(tn_tensor t, int axis, bool descending) {
    TN_RETURN_IN_FRAME(ranked(cx, t, axis, descending, NULL), t);
}

/* Finds a float lane that holds every value exactly. */
static bool fits_floats(tn_tensor t, tn_dtype *lane) {
    const tn_array *array = tn_array_of(t);
    *lane = tn_is_float(array->dtype) ? tn_working_dtype(array->dtype) : TN_F32;
    if (!tn_is_exact(array->dtype) || tn_element_size(array->dtype) <= 2 ||
        tn_count(&array->shape) == 0)
        return !tn_is_complex(array->dtype);
    double size = fmax(tn_item(tn_max(t, TN_ALL)), -tn_item(tn_min(t, TN_ALL)));
    *lane = size < 0x1p24 ? TN_F32 : TN_F64;
    return size < 0x1p53;
}

/* Values that need no gradient are sorted as floats, without finding their positions. */
static tn_tensor sorted(tn_context *cx, tn_tensor t, int axis, bool descending) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return TN_NONE;
    order_attributes order = {.axis = axis, .descending = descending};
    if (!tn_would_record(cx, &t, 1) && fits_floats(t, &order.lane))
        return tn_run_op(cx, &sort_op, &t, 1, &order, 0);
    return tn_take_along_axis(t, ranked(cx, t, axis, descending, NULL), axis);
}

tn_tensor tn_sort(tn_tensor t, int axis, bool descending) {
    TN_RETURN_IN_FRAME(sorted(cx, t, axis, descending), t);
}

tn_status tn_top_k(tn_tensor t, int64_t k, int axis, bool largest, tn_tensor *values,
                   tn_tensor *indices) {
    tn_frame frame;
    tn_tensor both[2];
    if (tn_enter(&frame, __func__, &t, 1)) {
        both[0] = ranked(frame.cx, t, axis, largest, &k);
        both[1] = values ? tn_take_along_axis(t, both[0], axis) : TN_NONE;
    }
    tn_status status = tn_leave_many(&frame, indices ? both : both + 1,
                                     (size_t)(indices != NULL) + (values != NULL));
    if (indices)
        *indices = both[0];
    if (values)
        *values = both[1];
    return status;
}
