/* Max and average pooling. */
#include "nn/images.h"

typedef struct {
    tn_shape pooled, whole;
    tn_sliding y, x;
    int64_t planes;
    int axis; /* of the channels */
    bool channels_last;
    bool excludes_padding;
    bool spreads; /* runs the adjoint of an average, from `pooled` to `whole` */
} pool_attributes;

typedef struct {
    tn_pooling pooling;
    tn_pooling_kernel *kernel;
    int64_t pieces; /* planes, or rows of pixels */
    char *scratch;
    size_t plane_bytes;
} pool_job;

static void pool_part(void *argument, int part, int parts) {
    const pool_job *job = argument;
    job->kernel(&job->pooling, tn_share(job->pieces, 1, part, parts),
                job->scratch + (size_t)part * job->plane_bytes);
}

static int64_t padded_size(const tn_sliding *axis) {
    return tn_larger((axis->places - 1) * axis->stride + axis->kernel, axis->padding + axis->size);
}

static tn_tensor laid_out(const tn_call *call, tn_tensor t) {
    const pool_attributes *pool = call->attributes;
    return tn_images_for_kernel(call->cx, t, tn_array_of(call->output)->dtype, pool->axis,
                                pool->channels_last);
}

static tn_pooling_kernel *kernel_for(const tn_call *call, bool averages, bool spreads) {
    const tn_training_kernels *kernels = tn_training(call->cx, tn_array_of(call->output)->dtype);
    if (((const pool_attributes *)call->attributes)->channels_last)
        return spreads ? kernels->pool_pixels_slope : kernels->pool_pixels;
    if (averages)
        return spreads ? kernels->average_pool_slope : kernels->average_pool;
    return spreads ? kernels->max_pool_slope : kernels->max_pool;
}

/* From `in` to a new `out`. `pooling` comes with the winners or the divisors. */
static tn_status run_planes(const tn_call *call, tn_tensor out, tn_tensor in, bool spreads,
                            tn_pooling pooling) {
    const pool_attributes *pool = call->attributes;
    tn_runtime *rt = &call->cx->rt;
    in = laid_out(call, in);
    if (rt->status)
        return rt->status;
    pooling.whole = tn_elements(spreads ? out : in);
    pooling.pooled = tn_elements(spreads ? in : out);
    pooling.y = pool->y;
    pooling.x = pool->x;
    pooling.height = padded_size(&pool->y);
    pooling.width = padded_size(&pool->x);
    pooling.channels = pool->whole.dims[pool->axis];
    int64_t bytes = pooling.height * pooling.width * tn_element_size(tn_array_of(out)->dtype);
    pool_job job = {pooling, kernel_for(call, pooling.divisors != NULL, spreads), pool->planes,
                    NULL, (size_t)tn_round_up(bytes, TN_ALIGNMENT)};
    if (pool->channels_last) {
        tn_put_channels_last(&tn_node_of(out)->array, pool->axis);
        job.pieces =
            (pool->axis ? pool->whole.dims[0] : 1) * (spreads ? pool->y.size : pool->y.places);
        job.plane_bytes = 0;
    }
    int64_t whole = tn_count(&pool->whole) * tn_element_size(tn_array_of(out)->dtype);
    size_t most = (size_t)tn_most_parts(rt, whole, TN_STREAM_PER_PART);
    job.scratch = tn_allocate_many(rt, most, job.plane_bytes);
    if (job.scratch)
        tn_parallel(pool_part, &job, tn_parts_for(rt, whole, TN_STREAM_PER_PART));
    tn_release(rt, job.scratch, most * job.plane_bytes);
    return rt->status;
}

/* The second input, if there is one, gets the winners. */
static tn_status run_max(const tn_call *call, const tn_array *output) {
    (void)output;
    return run_planes(
        call, call->output, call->inputs[0], false,
        (tn_pooling){.winners = call->count > 1 ? tn_elements(call->inputs[1]) : NULL});
}

static tn_status derive_max(const tn_call *call, tn_tensor gradient, const bool *needed,
                            tn_tensor *results) {
    (void)needed;
    const pool_attributes *pool = call->attributes;
    tn_context *cx = call->cx;
    tn_dtype dtype = tn_array_of(gradient)->dtype;
    if (cx->recording) {
        tn_shape rows = TN_SHAPE(pool->planes, pool->y.places * pool->x.places);
        tn_tensor zeros =
            tn_constant(cx, dtype, &TN_SHAPE(pool->planes, pool->y.size * pool->x.size), 0);
        results[0] = tn_reshape(
            tn_scatter_add(zeros, tn_reshape(call->inputs[1], rows), tn_reshape(gradient, rows), 1),
            pool->whole);
        return TN_OK;
    }
    results[0] = tn_new(cx, dtype, &pool->whole);
    return run_planes(call, results[0], gradient, true,
                      (tn_pooling){.winners = tn_elements(call->inputs[1])});
}

static double counted(const tn_sliding *axis, int64_t place, bool excludes_padding) {
    int64_t margin = excludes_padding ? 0 : axis->padding;
    int64_t start = place * axis->stride - axis->padding;
    return (double)(tn_lesser(start + axis->kernel, axis->size + margin) -
                    tn_larger(start, -margin));
}

static tn_tensor divisors_of(tn_context *cx, const pool_attributes *pool, tn_dtype dtype) {
    tn_tensor divisors = tn_new(cx, TN_F64, &TN_SHAPE(pool->y.places, pool->x.places));
    double *next = tn_elements(divisors);
    for (int64_t i = 0; next && i < pool->y.places; i++)
        for (int64_t j = 0; j < pool->x.places; j++)
            *next++ = counted(&pool->y, i, pool->excludes_padding) *
                      counted(&pool->x, j, pool->excludes_padding);
    return tn_as_dtype(cx, divisors, dtype);
}

static tn_status check_average(const tn_call *call, tn_array *output) {
    const pool_attributes *pool = call->attributes;
    output->shape = pool->spreads ? pool->whole : pool->pooled;
    return TN_OK;
}

static tn_status run_average(const tn_call *call, const tn_array *output) {
    const pool_attributes *pool = call->attributes;
    return run_planes(
        call, call->output, call->inputs[0], pool->spreads,
        (tn_pooling){.divisors = tn_elements(divisors_of(call->cx, pool, output->dtype))});
}

static tn_status derive_average(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    pool_attributes adjoint = *(const pool_attributes *)call->attributes;
    adjoint.spreads = !adjoint.spreads;
    results[0] = tn_run_op(call->cx, call->op, &gradient, 1, &adjoint, sizeof adjoint);
    return TN_OK;
}

static const tn_op max_op = {"max pooling", tn_check_given_shape, run_max,
                             derive_max,    TN_OP_GENERAL,        {TN_READS_INPUT(1)}};
static const tn_op average_op = {"average pooling", check_average, run_average,
                                 derive_average,    TN_OP_LINEAR,  {TN_READS_NOTHING}};

/* One dimension runs along an image that is one pixel high. */
static bool plan_pool(tn_context *cx, pool_attributes *pool, int dimensions, const int64_t *window,
                      const tn_pool_options *options) {
    int first = pool->whole.rank - dimensions;
    if (first < 1 || first > 2)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE, "input %s is not (N, C, %s)",
                         TN_TEXT(&pool->whole), dimensions == 1 ? "L" : "H, W");
    pool->axis = first - 1;
    pool->y = (tn_sliding){1, 1, 1, 0, 1, 1};
    pool->planes = pool->whole.dims[0] * (first == 2 ? pool->whole.dims[1] : 1);
    pool->excludes_padding = options->excludes_padding;
    for (int i = 0; i < dimensions; i++) {
        tn_sliding *axis = i + 1 < dimensions ? &pool->y : &pool->x;
        *axis = (tn_sliding){.size = pool->whole.dims[first + i],
                             .kernel = window[i],
                             .stride = options->stride[i] ? options->stride[i] : window[i],
                             .padding = options->padding[i],
                             .dilation = 1};
        if (!tn_plan_sliding(cx, axis, options->ceil_mode))
            return false;
        if (2 * axis->padding > axis->kernel)
            return !tn_raise(&cx->rt, TN_ERROR_ARGUMENT,
                             "padding %lld is more than half the window of %lld",
                             (long long)axis->padding, (long long)axis->kernel);
        pool->pooled.dims[first + i] = axis->places;
    }
    return (double)padded_size(&pool->y) * (double)padded_size(&pool->x) <= INT32_MAX ||
           !tn_raise(&cx->rt, TN_ERROR_SHAPE, "a padded plane of %s has 2^31 elements or more",
                     TN_TEXT(&pool->whole));
}

static tn_tensor pool(tn_context *cx, const tn_op *op, tn_tensor x, tn_shape window,
                      const tn_pool_options *options) {
    pool_attributes attributes = {.pooled = *tn_dims_of(x), .whole = *tn_dims_of(x)};
    tn_dtype dtype;
    if (!tn_meet(cx, &x, 1, &dtype) || !plan_pool(cx, &attributes, window.rank, window.dims,
                                                  options ? options : &(tn_pool_options){0}))
        return TN_NONE;
    attributes.channels_last = tn_has_channels_last(tn_array_of(x), attributes.axis);
    tn_tensor inputs[2] = {
        tn_images_for_kernel(cx, x, dtype, attributes.axis, attributes.channels_last)};
    size_t count = op == &max_op && tn_would_record(cx, inputs, 1) ? 2 : 1;
    if (count == 2)
        inputs[1] = tn_new_images(cx, dtype == TN_F64 ? TN_I64 : TN_I32, &attributes.pooled,
                                  attributes.axis, attributes.channels_last);
    return tn_as_dtype(cx, tn_run_op(cx, op, inputs, count, &attributes, sizeof attributes), dtype);
}

tn_tensor tn_max_pool1d(tn_tensor x, int64_t length, const tn_pool_options *options) {
    TN_RETURN_IN_FRAME(pool(cx, &max_op, x, TN_SHAPE(length), options), x);
}

tn_tensor tn_max_pool2d(tn_tensor x, int64_t height, int64_t width,
                        const tn_pool_options *options) {
    TN_RETURN_IN_FRAME(pool(cx, &max_op, x, TN_SHAPE(height, width), options), x);
}

tn_tensor tn_avg_pool1d(tn_tensor x, int64_t length, const tn_pool_options *options) {
    TN_RETURN_IN_FRAME(pool(cx, &average_op, x, TN_SHAPE(length), options), x);
}

tn_tensor tn_avg_pool2d(tn_tensor x, int64_t height, int64_t width,
                        const tn_pool_options *options) {
    TN_RETURN_IN_FRAME(pool(cx, &average_op, x, TN_SHAPE(height, width), options), x);
}
