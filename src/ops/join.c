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

/* In bytes. A pass per input would write short rows in pieces, so they go a band at a time. */
enum { SHORT_ROW = 16 << 10, BAND = 16 << 10, LEAST_PIECE = 512 };

/* Dense inputs as matrices with the same rows, to be put side by side. */
typedef struct {
    const tn_call *call;
    const tn_kernels *kernels;
    tn_dtype dtype;
    tn_block out;
    int64_t rows;
    int64_t inner; /* elements for each place on the axis */
} band_job;

static void bands_part(void *argument, int part, int parts) {
    const band_job *job = argument;
    const tn_call *call = job->call;
    tn_range share = tn_share(job->rows, 1, part, parts);
    int64_t band = tn_divide_up(tn_larger(BAND, LEAST_PIECE * (int64_t)call->count), job->out.row);
    for (int64_t row = share.start; row < share.stop; row += band) {
        int64_t start = 0;
        for (size_t i = 0; i < call->count; i++) {
            const tn_array *input = tn_array_of(call->inputs[i]);
            int64_t columns = width_of(call->attributes, call->inputs[i]) * job->inner;
            if (columns > 0)
                tn_transfer(job->kernels, tn_block_at(job->out, row, start), job->dtype,
                            tn_block_at(tn_dense_block(input->data, input->dtype, columns), row, 0),
                            input->dtype, tn_lesser(band, share.stop - row), columns);
            start += columns;
        }
    }
}

/* False if the rows are long or an input is not dense. */
static bool join_in_bands(const tn_call *call, const tn_array *output, int axis) {
    int64_t count = tn_count(&output->shape);
    int64_t columns = output->shape.dims[axis] * output->strides[axis];
    bool fits = count > 0 && columns * tn_element_size(output->dtype) <= SHORT_ROW;
    for (size_t i = 0; fits && i < call->count; i++)
        fits = tn_is_dense(tn_array_of(call->inputs[i]));
    if (!fits)
        return false;
    tn_runtime *rt = &call->cx->rt;
    band_job job = {call,
                    rt->kernels,
                    output->dtype,
                    tn_dense_block(output->data, output->dtype, columns),
                    count / columns,
                    output->strides[axis]};
    tn_parallel(bands_part, &job, tn_parts_over(rt, output));
    return true;
}

static tn_status run_join(const tn_call *call, const tn_array *output) {
    const join_attributes *join = call->attributes;
    if (join_in_bands(call, output, join->axis))
        return TN_OK;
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
