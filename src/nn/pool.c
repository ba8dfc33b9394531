/* Max and average pooling. */
#include "nn/common.h"

typedef struct {
    tn_shape pooled, whole;
    tn_sliding y, x;
    int64_t planes;
    bool excludes_padding;
    bool spreads; /* runs the adjoint of an average, from `pooled` to `whole` */
} pool_attributes;

typedef struct {
    tn_pooling pooling;
    tn_pooling_kernel *kernel;
    int64_t planes;
    char *scratch;
    size_t plane_bytes;
} pool_job;

static void pool_part(void *argument, int part, int parts) {
    const pool_job *job = argument;
    job->kernel(&job->pooling, tn_share(job->planes, 1, part, parts),
                job->scratch + (size_t)part * job->plane_bytes);
}

static int64_t padded_size(const tn_sliding *axis) {
    return tn_larger((axis->places - 1) * axis->stride + axis->kernel, axis->padding + axis->size);
}

/* `pooling` comes with its arrays set. */
static tn_status run_planes(const tn_call *call, tn_pooling_kernel *kernel, tn_pooling pooling) {
    const pool_attributes *pool = call->attributes;
    tn_runtime *rt = &call->cx->rt;
    pooling.y = pool->y;
    pooling.x = pool->x;
    pooling.height = padded_size(&pool->y);
    pooling.width = padded_size(&pool->x);
    int64_t bytes =
        pooling.height * pooling.width * tn_element_size(tn_array_of(call->output)->dtype);
    pool_job job = {pooling, kernel, pool->planes, NULL, (size_t)tn_round_up(bytes, TN_ALIGNMENT)};
    int parts = tn_parts_for(rt, tn_count(&pool->whole), 16384);
    job.scratch = rt->status ? NULL : tn_allocate_many(rt, (size_t)parts, job.plane_bytes);
    if (job.scratch)
        tn_parallel(pool_part, &job, parts);
    tn_release(rt, job.scratch, (size_t)parts * job.plane_bytes);
    return rt->status;
}

/* The second input, if there is one, gets the winners. */
static tn_status run_max(const tn_call *call, const tn_array *output) {
    return run_planes(
        call, tn_training(call->cx, output->dtype)->max_pool,
        (tn_pooling){.whole = tn_elements(call->inputs[0]),
                     .pooled = output->data,
                     .winners = call->count > 1 ? tn_elements(call->inputs[1]) : NULL});
}

static tn_status derive_max(const tn_call *call, tn_tensor gradient, const bool *needed,
                            tn_tensor *results) {
    (void)needed;
    const pool_attributes *pool = call->attributes;
    tn_context *cx = call->cx;
    tn_dtype dtype = tn_array_of(gradient)->dtype;
    if (cx->recording) {
        tn_tensor zeros =
            tn_constant(cx, dtype, &TN_SHAPE(pool->planes, pool->y.size * pool->x.size), 0);
        tn_tensor rows = tn_reshape(gradient, *tn_dims_of(call->inputs[1]));
        results[0] = tn_reshape(tn_scatter_add(zeros, call->inputs[1], rows, 1), pool->whole);
        return TN_OK;
    }
    results[0] = tn_new(cx, dtype, &pool->whole);
    return run_planes(call, tn_training(cx, dtype)->max_pool_slope,
                      (tn_pooling){.whole = tn_elements(results[0]),
                                   .pooled = tn_elements(tn_for_kernel(cx, gradient, dtype)),
                                   .winners = tn_elements(call->inputs[1])});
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
    const tn_training_kernels *kernels = tn_training(call->cx, output->dtype);
    void *in = tn_elements(tn_for_kernel(call->cx, call->inputs[0], output->dtype));
    return run_planes(
        call, pool->spreads ? kernels->average_pool_slope : kernels->average_pool,
        (tn_pooling){.whole = pool->spreads ? output->data : in,
                     .pooled = pool->spreads ? in : output->data,
                     .divisors = tn_elements(divisors_of(call->cx, pool, output->dtype))});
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
    tn_tensor inputs[2] = {tn_for_kernel(cx, x, dtype)};
    size_t count = op == &max_op && tn_would_record(cx, inputs, 1) ? 2 : 1;
    if (count == 2)
        inputs[1] = tn_new(cx, dtype == TN_F64 ? TN_I64 : TN_I32,
                           &TN_SHAPE(attributes.planes, attributes.y.places * attributes.x.places));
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
