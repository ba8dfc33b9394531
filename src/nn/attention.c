/* Scaled dot-product attention: two batched products around a fused, masked softmax. */
#include "nn/common.h"
#include "ops/gemm.h"

#include <math.h>

/* Causal attention goes in blocks of queries, which skip the keys that none of them sees. */
enum { LEAST_BLOCK = 64, MOST_BLOCKS = 8 };

typedef struct {
    const tn_training_kernels *kernels;
    void *out;
    const void *in;
    int64_t rows, keys, queries, visible;
} weights_job;

static void weights_part(void *argument, int part, int parts) {
    const weights_job *job = argument;
    job->kernels->attention_weights(job->out, job->in, tn_share(job->rows, 1, part, parts),
                                    job->keys, job->queries, job->visible);
}

/* The attribute is the number of keys that the first query sees. */
static tn_status run_weights(const tn_call *call, const tn_array *output) {
    const tn_shape *shape = &output->shape;
    if (tn_count(shape) == 0)
        return TN_OK;
    int64_t keys = shape->dims[shape->rank - 1];
    weights_job job = {tn_training(call->cx, output->dtype),
                       output->data,
                       tn_elements(call->inputs[0]),
                       tn_count(shape) / keys,
                       keys,
                       shape->dims[shape->rank - 2],
                       *(const int64_t *)call->attributes};
    tn_parallel(weights_part, &job, tn_parts_over(&call->cx->rt, output));
    return TN_OK;
}

/* A weight that is masked is 0, which gives its score no gradient. */
static tn_status derive_weights(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    results[0] = tn_softmax_slope(call->cx, call->output, gradient, tn_dims_of(gradient)->rank - 1);
    return TN_OK;
}

static const tn_op weights_op = {"attention weights", NULL,          run_weights,
                                 derive_weights,      TN_OP_GENERAL, {TN_READS_OUTPUT}};

static bool check_shapes(tn_context *cx, const tn_shape *query, const tn_shape *key,
                         const tn_shape *value) {
    int last = query->rank - 1;
    bool fit = last >= 1 && key->rank == query->rank && value->rank == query->rank &&
               key->dims[last] == query->dims[last] && value->dims[last - 1] == key->dims[last - 1];
    for (int i = 0; fit && i < last - 1; i++)
        fit = key->dims[i] == query->dims[i] && value->dims[i] == query->dims[i];
    return fit || !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                            "query %s, key %s and value %s are not (..., L, E), (..., S, E) and "
                            "(..., S, V)",
                            TN_TEXT(query), TN_TEXT(key), TN_TEXT(value));
}

/* `scores` are those of the queries from `first` on, within all of shape `whole`. */
static tn_tensor masked(tn_context *cx, tn_tensor scores, tn_tensor mask, const tn_shape *whole,
                        int64_t first) {
    if (tn_is_none(mask) || !tn_accept(cx, &mask, 1))
        return scores;
    tn_dtype dtype = tn_array_of(mask)->dtype;
    if (dtype != TN_BOOL && !tn_is_float(dtype))
        return tn_refuse(cx, TN_ERROR_DTYPE, "the mask is %s, not bool or float",
                         tn_dtype_name(dtype));
    const int64_t *sizes = tn_dims_of(scores)->dims + whole->rank - 2;
    mask = tn_expand(dtype == TN_BOOL ? mask : tn_as_dtype(cx, mask, tn_array_of(scores)->dtype),
                     *whole);
    if (!tn_same_shape(tn_dims_of(scores), whole))
        mask = tn_slice(tn_slice(mask, -2, first, first + sizes[0], 1), -1, 0, sizes[1], 1);
    return dtype == TN_BOOL ? tn_where(mask, scores, tn_like(scores, -INFINITY))
                            : tn_add(scores, mask);
}

static tn_shape shape_of_scores(const tn_tensor inputs[3]) {
    tn_shape shape = *tn_dims_of(inputs[0]);
    shape.dims[shape.rank - 1] = tn_dims_of(inputs[1])->dims[shape.rank - 2];
    return shape;
}

static tn_tensor attend(tn_context *cx, const tn_tensor inputs[3],
                        const tn_attention_options *options, const tn_shape *whole, int64_t first) {
    if (cx->rt.status)
        return TN_NONE;
    tn_shape shape = shape_of_scores(inputs);
    int64_t features = tn_dims_of(inputs[0])->dims[shape.rank - 1];
    double scale = options->scale > 0 ? options->scale : 1 / sqrt((double)tn_larger(features, 1));
    tn_tensor scores = tn_run_gemm(cx, &(tn_gemm){0, TN_TRANSPOSED, scale, 0, TN_NO_ACTIVATION},
                                   &shape, inputs, 2);
    /* The infinities of a mask are no anomaly. Any other shows in the weights. */
    bool anomaly_mode = cx->anomaly_mode;
    cx->anomaly_mode = false;
    scores = tn_for_kernel(cx, masked(cx, scores, options->mask, whole, first),
                           tn_array_of(inputs[0])->dtype);
    cx->anomaly_mode = anomaly_mode;
    int64_t visible = options->causal ? first + 1 : shape.dims[shape.rank - 1];
    tn_tensor weights = tn_run_op(cx, &weights_op, &scores, 1, &visible, sizeof visible);
    if (options->dropout > 0)
        weights = tn_dropout(weights, options->dropout);
    return tn_matmul(weights, inputs[2]);
}

static tn_tensor attention(tn_context *cx, tn_tensor inputs[3],
                           const tn_attention_options *options) {
    tn_dtype dtype;
    if (!tn_meet(cx, inputs, 3, &dtype) ||
        !check_shapes(cx, tn_dims_of(inputs[0]), tn_dims_of(inputs[1]), tn_dims_of(inputs[2])) ||
        !tn_check_setting(cx, "dropout", options->dropout, TN_FRACTION) ||
        !tn_check_setting(cx, "scale", options->scale, TN_NOT_NEGATIVE))
        return TN_NONE;
    const tn_shape whole = shape_of_scores(inputs);
    for (int i = 0; i < 3; i++)
        inputs[i] = tn_as_dtype(cx, inputs[i], tn_working_dtype(dtype));
    int64_t queries = whole.dims[whole.rank - 2];
    int blocks = options->causal ? (int)tn_lesser(queries / LEAST_BLOCK, MOST_BLOCKS) : 1;
    if (blocks <= 1)
        return tn_as_dtype(cx, attend(cx, inputs, options, &whole, 0), dtype);
    tn_tensor results[MOST_BLOCKS];
    for (int i = 0; i < blocks; i++) {
        tn_range rows = tn_share(queries, LEAST_BLOCK / 4, i, blocks);
        const tn_tensor block[] = {tn_slice(inputs[0], -2, rows.start, rows.stop, 1),
                                   tn_slice(inputs[1], -2, 0, rows.stop, 1),
                                   tn_slice(inputs[2], -2, 0, rows.stop, 1)};
        results[i] = attend(cx, block, options, &whole, rows.start);
    }
    return tn_as_dtype(cx, tn_concat(results, (size_t)blocks, -2), dtype);
}

tn_tensor tn_attention(tn_tensor query, tn_tensor key, tn_tensor value,
                       const tn_attention_options *options) {
    tn_tensor inputs[] = {query, key, value};
    TN_RETURN_IN_FRAME(attention(cx, inputs, options ? options : &(tn_attention_options){0}), query,
                       key, value);
}
