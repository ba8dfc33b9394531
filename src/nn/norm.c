/* Layer, RMS and batch normalisation: one op on (runs, groups, length), over axes 0 and 2. */
#include "nn/images.h"
#include "nn/norm_columns.h"

enum {
    ROWS_PER_CHUNK = 64, /* whose shares of a weight's gradient are added up together, at most */
    SHORTEST_RUN = 4     /* below which vectors had better span the channels */
};

typedef struct {
    int64_t runs, groups, length;
    double epsilon;
    bool centers;
    bool per_group;  /* the weight and the bias have an element per group, not along the length */
    bool by_columns; /* the groups come last in memory */
} norm_attributes;

typedef struct {
    tn_normalizing arrays;
    tn_normalizing_kernel *kernel;
    int64_t groups;
    int64_t chunk;       /* groups per call */
    int64_t total_bytes; /* from one call's totals to the next */
} norm_job;

static void norm_part(void *argument, int part, int parts) {
    const norm_job *job = argument;
    tn_range share = tn_share(job->groups, job->chunk, part, parts);
    tn_normalizing arrays = job->arrays;
    for (int64_t first = share.start; first < share.stop; first += job->chunk) {
        if (job->total_bytes)
            arrays.totals = (char *)job->arrays.totals + first / job->chunk * job->total_bytes;
        job->kernel(&arrays, (tn_range){first, tn_lesser(first + job->chunk, share.stop)});
    }
}

static int64_t chunk_of(const tn_call *call) {
    const norm_attributes *norm = call->attributes;
    return tn_chunk_rows(tn_array_of(call->inputs[0]), norm->groups, ROWS_PER_CHUNK);
}

/* The op's inputs are x, weight and bias. Without a gradient this is the op itself. */
static tn_status run_groups(const tn_call *call, tn_tensor gradient, tn_tensor out,
                            tn_tensor totals) {
    const norm_attributes *norm = call->attributes;
    tn_runtime *rt = &call->cx->rt;
    if (rt->status)
        return rt->status;
    tn_dtype dtype = tn_array_of(out)->dtype;
    const tn_training_kernels *kernels = tn_training(call->cx, dtype);
    bool slope = !tn_is_none(gradient);
    bool chunks = slope && !norm->per_group;
    norm_job job = {{norm->length, norm->runs, norm->groups * norm->length, norm->epsilon,
                     norm->centers, tn_elements(call->inputs[0]), tn_elements(call->inputs[1]),
                     tn_elements(call->inputs[2]), tn_elements(gradient), tn_elements(out),
                     tn_elements(totals)},
                    norm->per_group ? (slope ? kernels->batch_norm_slope : kernels->batch_norm)
                                    : (slope ? kernels->layer_norm_slope : kernels->layer_norm),
                    norm->groups,
                    chunks ? chunk_of(call) : tn_larger(norm->groups / 64, 1),
                    chunks ? 2 * norm->length * tn_element_size(dtype) : 0};
    tn_parallel(norm_part, &job, tn_parts_over(rt, tn_array_of(out)));
    return TN_OK;
}

/* Batch norm has a fourth input, (groups, 2), that gets the means and variances. */
static tn_status run_norm(const tn_call *call, const tn_array *output) {
    const norm_attributes *norm = call->attributes;
    (void)output;
    if (norm->by_columns)
        return tn_normalize_columns(call, norm->epsilon);
    return run_groups(call, TN_NONE, call->output, call->count > 3 ? call->inputs[3] : TN_NONE);
}

/* In plain ops. `moments` holds a mean and a variance per group to use, or gets those of x. */
static tn_tensor normalized(const norm_attributes *norm, const tn_tensor *inputs,
                            tn_tensor moments[2]) {
    tn_context *cx = tn_context_of(inputs[0]);
    const tn_shape shape = TN_SHAPE(norm->runs, norm->groups, norm->length);
    const tn_axis_set within_group = 1U << 0 | 1U << 2;
    const tn_axis_set shared = norm->per_group ? within_group : 1U << 0 | 1U << 1;
    bool measures = tn_is_none(moments[1]);
    tn_tensor x = tn_reshape(inputs[0], shape);
    if (norm->centers) {
        moments[0] = measures ? tn_mean(x, TN_AXES(0, 2)) : moments[0];
        x = tn_sub(x, tn_spread(cx, moments[0], &shape, within_group));
    }
    moments[1] = measures ? tn_mean(tn_square(x), TN_AXES(0, 2)) : moments[1];
    tn_tensor scale = tn_rsqrt(tn_affine(moments[1], 1, norm->epsilon));
    if (norm->per_group)
        scale = tn_mul(scale, inputs[1]);
    x = tn_mul(x, tn_spread(cx, scale, &shape, within_group));
    if (!norm->per_group)
        x = tn_mul(x, tn_spread(cx, inputs[1], &shape, shared));
    return tn_reshape(tn_add(x, tn_spread(cx, inputs[2], &shape, shared)), *tn_dims_of(inputs[0]));
}

static tn_tensor compose_norm(const tn_call *call, const tn_tensor *inputs) {
    return normalized(call->attributes, inputs, (tn_tensor[]){TN_NONE, TN_NONE});
}

static tn_status derive_norm(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    const norm_attributes *norm = call->attributes;
    tn_context *cx = call->cx;
    if (cx->recording)
        return tn_derive_composed(call, compose_norm, gradient, needed, results);
    if (norm->by_columns)
        return tn_derive_columns(call, norm->epsilon, gradient, results);
    tn_dtype dtype = tn_array_of(gradient)->dtype;
    tn_shape shape = norm->per_group
                         ? TN_SHAPE(norm->groups, 2)
                         : TN_SHAPE(tn_divide_up(norm->groups, chunk_of(call)), 2, norm->length);
    tn_tensor totals = tn_new(cx, dtype, &shape);
    results[0] = tn_new(cx, dtype, tn_dims_of(gradient));
    run_groups(call, tn_for_kernel(cx, gradient, dtype), results[0], totals);
    for (int i = 1; i < 3; i++) {
        if (!needed[i])
            continue;
        results[i] = tn_select(totals, 1, i - 1);
        if (!norm->per_group)
            results[i] = tn_sum(results[i], TN_AXES(0));
    }
    return cx->rt.status;
}

static const tn_op norm_op = {"normalisation", NULL,          run_norm,
                              derive_norm,     TN_OP_GENERAL, {TN_READS_EVERYTHING}};

/* Makes the weight and the bias ready for the kernels, as ones and zeros if they are absent. */
static void complete(tn_context *cx, tn_tensor *inputs, tn_dtype dtype, int64_t terms) {
    for (int i = 1; i < 3; i++) {
        if (tn_is_none(inputs[i]))
            inputs[i] = tn_full(cx, tn_working_dtype(dtype), TN_SHAPE(terms), i == 1);
        inputs[i] = tn_for_kernel(cx, inputs[i], dtype);
        if (cx->rt.status == TN_OK)
            inputs[i] = tn_reshaped(cx, inputs[i], &TN_SHAPE(terms));
    }
}

static tn_tensor last_axes_norm(tn_context *cx, tn_tensor x, tn_tensor weight, tn_tensor bias,
                                double epsilon, bool centers) {
    tn_tensor inputs[] = {x, weight, bias};
    tn_dtype dtype;
    if (!tn_meet(cx, inputs, 3, &dtype) ||
        !tn_check_setting(cx, "epsilon", epsilon, TN_NOT_NEGATIVE))
        return TN_NONE;
    const tn_shape *shape = tn_dims_of(x);
    tn_tensor model = tn_is_none(weight) ? bias : weight;
    int rank = (int)tn_larger(tn_is_none(model) ? 1 : tn_dims_of(model)->rank, 1);
    if (rank > shape->rank)
        return tn_refuse(cx, TN_ERROR_SHAPE, "input %s lacks the %d axes to normalise over",
                         TN_TEXT(shape), rank);
    tn_shape last = tn_shape_from(rank, shape->dims + shape->rank - rank);
    if (!tn_check_dims(cx, "weight", weight, &last) || !tn_check_dims(cx, "bias", bias, &last))
        return TN_NONE;
    int64_t length = tn_count(&last);
    norm_attributes norm = {
        1, length ? tn_count(shape) / length : 0, length, epsilon, centers, false, false};
    inputs[0] = tn_for_kernel(cx, x, dtype);
    complete(cx, inputs, dtype, length);
    return tn_as_dtype(cx, tn_run_op(cx, &norm_op, inputs, 3, &norm, sizeof norm), dtype);
}

tn_tensor tn_layer_norm(tn_tensor x, tn_tensor weight, tn_tensor bias, double epsilon) {
    TN_RETURN_IN_FRAME(last_axes_norm(cx, x, weight, bias, epsilon, true), x);
}

tn_tensor tn_rms_norm(tn_tensor x, tn_tensor weight, double epsilon) {
    TN_RETURN_IN_FRAME(last_axes_norm(cx, x, weight, TN_NONE, epsilon, false), x);
}

/* Both are worked out before either is written. */
static void move_running(tn_context *cx, const tn_tensor *running, const tn_tensor *moments,
                         double momentum, double count) {
    tn_tensor moved[2];
    for (int i = 0; i < 2; i++) {
        double gain = i == 0 ? momentum : momentum * count / (count - 1);
        tn_tensor old = tn_as_dtype(cx, tn_detach(running[i]), tn_array_of(moments[i])->dtype);
        moved[i] =
            tn_add(tn_affine(old, 1 - momentum, 0), tn_affine(tn_detach(moments[i]), gain, 0));
        tn_check_write(cx, running[i], NULL, 0);
    }
    for (int i = 0; i < 2; i++)
        tn_assign(running[i], moved[i]);
}

static bool check_batch(tn_context *cx, const tn_tensor *inputs, const tn_tensor *running,
                        bool training) {
    const tn_shape *shape = tn_dims_of(inputs[0]);
    if (shape->rank < 2)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE, "input %s is not (N, C, ...)", TN_TEXT(shape));
    if (training && tn_reduced_count(shape, ~2U) == 1)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                         "input %s has one value per channel, which gives no variance to train on",
                         TN_TEXT(shape));
    bool runs = !training || !tn_is_none(running[0]) || !tn_is_none(running[1]);
    tn_dtype ignored;
    tn_shape channels = TN_SHAPE(shape->dims[1]);
    return (!runs || (tn_accept(cx, running, 2) && tn_meet(cx, running, 2, &ignored))) &&
           tn_check_dims(cx, "running_mean", running[0], &channels) &&
           tn_check_dims(cx, "running_variance", running[1], &channels) &&
           tn_check_dims(cx, "weight", inputs[1], &channels) &&
           tn_check_dims(cx, "bias", inputs[2], &channels);
}

static tn_tensor batch_norm(tn_context *cx, tn_tensor inputs[4], const tn_tensor *running,
                            bool training, double momentum, double epsilon) {
    tn_dtype dtype;
    if (!tn_meet(cx, inputs, 3, &dtype) || !check_batch(cx, inputs, running, training) ||
        !tn_check_setting(cx, "momentum", momentum, TN_FRACTION) ||
        !tn_check_setting(cx, "epsilon", epsilon, TN_NOT_NEGATIVE))
        return TN_NONE;
    const tn_shape *shape = tn_dims_of(inputs[0]);
    norm_attributes norm = {
        shape->dims[0], shape->dims[1], tn_reduced_count(shape, ~3U), epsilon, true, true, false};
    norm.by_columns = norm.length < SHORTEST_RUN || tn_has_channels_last(tn_array_of(inputs[0]), 1);
    bool empty = tn_count(shape) == 0;
    inputs[0] = tn_images_for_kernel(cx, inputs[0], dtype, 1, norm.by_columns);
    complete(cx, inputs, dtype, norm.groups);
    tn_tensor moments[2] = {TN_NONE, TN_NONE};
    tn_tensor result;
    for (int i = 0; !training && i < 2; i++)
        moments[i] = tn_convert(cx, running[i], tn_working_dtype(dtype));
    if (empty && training) {
        moments[0] = tn_detach(inputs[2]);
        moments[1] = tn_like(inputs[1], 1);
    }
    if (!training || empty) {
        result = normalized(&norm, inputs, moments);
    } else {
        inputs[3] = tn_new(cx, tn_working_dtype(dtype), &TN_SHAPE(norm.groups, 2));
        result = tn_run_op(cx, &norm_op, inputs, 4, &norm, sizeof norm);
        for (int i = 0; i < 2; i++)
            moments[i] = tn_select(inputs[3], 1, i);
    }
    result = tn_as_dtype(cx, result, dtype);
    /* During a sweep, tn_checkpoint is running a batch that has been counted already. */
    if (training && !empty && !tn_is_none(running[0]) && cx->sweeps == 0)
        move_running(cx, running, moments, momentum, (double)(norm.runs * norm.length));
    return result;
}

tn_tensor tn_batch_norm(tn_tensor x, tn_tensor running_mean, tn_tensor running_variance,
                        tn_tensor weight, tn_tensor bias, bool training, double momentum,
                        double epsilon) {
    tn_tensor inputs[] = {x, weight, bias, TN_NONE};
    const tn_tensor running[] = {running_mean, running_variance};
    TN_RETURN_IN_FRAME(batch_norm(cx, inputs, running, training, momentum, epsilon), x);
}
