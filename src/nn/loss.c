/* The losses that compare an input with its target element by element. */
#include "nn/loss.h"

tn_tensor tn_reduce_losses(tn_context *cx, tn_tensor losses, tn_loss_reduction reduction,
                           tn_dtype dtype) {
    const tn_shape *shape = tn_dims_of(losses);
    if ((unsigned)reduction > TN_LOSS_BATCH_MEAN)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "%d is not a reduction", (int)reduction);
    if (reduction == TN_LOSS_MEAN)
        losses = tn_mean(losses, TN_ALL);
    else if (reduction != TN_LOSS_EACH)
        losses = tn_sum(losses, TN_ALL);
    if (reduction == TN_LOSS_BATCH_MEAN && shape->rank > 0)
        losses = tn_divided(losses, (double)shape->dims[0]);
    return tn_as_dtype(cx, losses, dtype);
}

tn_tensor tn_weighted(tn_tensor weight, tn_tensor value) {
    return tn_pointwise(tn_node_of(value)->cx, &(tn_step){(tn_function)TN_FN_WEIGH, 0, 0},
                        (const tn_tensor[]){weight, value});
}

typedef struct {
    tn_error_kind kind;
    double delta;
} error_attributes;

typedef struct {
    tn_comparing arrays;
    void (*kernel)(const tn_comparing *job, tn_range elements);
    int64_t count;
} error_job;

static void error_part(void *argument, int part, int parts) {
    const error_job *job = argument;
    job->kernel(&job->arrays, tn_share(job->count, TN_ALIGNMENT, part, parts));
}

static tn_status compare(const tn_call *call, tn_tensor out, bool slopes, double scale) {
    const error_attributes *error = call->attributes;
    tn_runtime *rt = &call->cx->rt;
    if (rt->status)
        return rt->status;
    const tn_training_kernels *kernels = tn_training(call->cx, tn_array_of(out)->dtype);
    error_job job = {{error->kind, error->delta, scale, tn_elements(call->inputs[0]),
                      tn_elements(call->inputs[1]), tn_elements(out)},
                     slopes ? kernels->error_slopes : kernels->errors,
                     tn_count(tn_dims_of(out))};
    tn_parallel(error_part, &job, tn_parts_over(rt, tn_array_of(out)));
    return TN_OK;
}

static tn_status run_errors(const tn_call *call, const tn_array *output) {
    (void)output;
    return compare(call, call->output, false, 1);
}

/* The derivative by the input, in plain ops. */
static tn_tensor input_slope(const error_attributes *error, tn_tensor input, tn_tensor target) {
    if (error->kind == TN_LOGISTIC_ERROR)
        return tn_sub(tn_sigmoid(input), target);
    tn_tensor gap = tn_sub(input, target);
    return error->kind == TN_SQUARED_ERROR    ? tn_scaled(gap, 2)
           : error->kind == TN_ABSOLUTE_ERROR ? tn_sign(gap)
                                              : tn_clip(gap, -error->delta, error->delta);
}

/* Whether all of an array is one element, as the gradient from a sum or a mean is. */
static bool is_level(const tn_array *array) {
    for (int i = 0; i < array->shape.rank; i++)
        if (array->shape.dims[i] != 1 && array->strides[i] != 0)
            return false;
    return tn_count(&array->shape) > 0;
}

static tn_status derive_errors(const tn_call *call, tn_tensor gradient, const bool *needed,
                               tn_tensor *results) {
    const error_attributes *error = call->attributes;
    const tn_array *array = tn_array_of(gradient);
    if (!call->cx->recording && is_level(array)) {
        results[0] = tn_new(call->cx, array->dtype, &array->shape);
        compare(call, results[0], true, tn_first_value(call->cx, gradient));
    } else {
        results[0] = tn_mul(gradient, input_slope(error, call->inputs[0], call->inputs[1]));
    }
    if (needed[1])
        results[1] = tn_negative(
            error->kind == TN_LOGISTIC_ERROR ? tn_mul(gradient, call->inputs[0]) : results[0]);
    return TN_OK;
}

#define READS_BOTH (TN_READS_INPUT(0) | TN_READS_INPUT(1))
static const tn_op errors_op = {"element-wise loss", NULL,          run_errors,
                                derive_errors,       TN_OP_GENERAL, {READS_BOTH, READS_BOTH}};

/* Checks an input and its target, and makes them ready for the kernels. */
static bool pair_up(tn_context *cx, tn_tensor pair[2], tn_dtype *dtype) {
    if (!tn_meet(cx, pair, 2, dtype) ||
        tn_check_same_shape(&cx->rt, tn_dims_of(pair[0]), tn_dims_of(pair[1])))
        return false;
    for (int i = 0; i < 2; i++)
        pair[i] = tn_for_kernel(cx, pair[i], *dtype);
    return true;
}

static tn_tensor distance(tn_context *cx, error_attributes error, tn_tensor input, tn_tensor target,
                          tn_loss_reduction reduction) {
    tn_tensor pair[] = {input, target};
    tn_dtype dtype;
    if (!pair_up(cx, pair, &dtype) || !tn_check_setting(cx, "delta", error.delta, TN_POSITIVE))
        return TN_NONE;
    return tn_reduce_losses(cx, tn_run_op(cx, &errors_op, pair, 2, &error, sizeof error), reduction,
                            dtype);
}

tn_tensor tn_mse_loss(tn_tensor input, tn_tensor target, tn_loss_reduction reduction) {
    const error_attributes error = {TN_SQUARED_ERROR, 1};
    TN_RETURN_IN_FRAME(distance(cx, error, input, target, reduction), input, target);
}

tn_tensor tn_l1_loss(tn_tensor input, tn_tensor target, tn_loss_reduction reduction) {
    const error_attributes error = {TN_ABSOLUTE_ERROR, 1};
    TN_RETURN_IN_FRAME(distance(cx, error, input, target, reduction), input, target);
}

tn_tensor tn_huber_loss(tn_tensor input, tn_tensor target, double delta,
                        tn_loss_reduction reduction) {
    const error_attributes error = {TN_HUBER_ERROR, delta};
    TN_RETURN_IN_FRAME(distance(cx, error, input, target, reduction), input, target);
}

/* t times a weight that expands to its shape, if there is one. */
static tn_tensor times_weight(tn_context *cx, tn_tensor t, tn_tensor weight) {
    tn_dtype ignored;
    if (tn_is_none(weight) || !tn_meet(cx, &weight, 1, &ignored))
        return t;
    return tn_mul(t, tn_expand(tn_as_dtype(cx, weight, tn_array_of(t)->dtype), *tn_dims_of(t)));
}

static tn_tensor binary_cross_entropy(tn_context *cx, tn_tensor pair[2],
                                      const tn_binary_cross_entropy_options *options) {
    const error_attributes error = {TN_LOGISTIC_ERROR, 1};
    tn_dtype dtype;
    if (!pair_up(cx, pair, &dtype))
        return TN_NONE;
    tn_tensor losses;
    if (tn_is_none(options->positive_weight)) {
        losses = tn_run_op(cx, &errors_op, pair, 2, &error, sizeof error);
    } else {
        tn_tensor positive = times_weight(cx, pair[1], options->positive_weight);
        losses = tn_add(tn_weighted(positive, tn_softplus(tn_negative(pair[0]))),
                        tn_weighted(tn_affine(pair[1], -1, 1), tn_softplus(pair[0])));
    }
    return tn_reduce_losses(cx, times_weight(cx, losses, options->weight), options->reduction,
                            dtype);
}

tn_tensor tn_binary_cross_entropy_with_logits(tn_tensor logits, tn_tensor target,
                                              const tn_binary_cross_entropy_options *options) {
    const tn_binary_cross_entropy_options defaults = {0};
    tn_tensor pair[] = {logits, target};
    TN_RETURN_IN_FRAME(binary_cross_entropy(cx, pair, options ? options : &defaults), logits,
                       target);
}

static tn_tensor kl_div(tn_context *cx, tn_tensor pair[2], bool log_target,
                        tn_loss_reduction reduction) {
    tn_dtype dtype;
    if (!pair_up(cx, pair, &dtype))
        return TN_NONE;
    tn_tensor target = log_target ? tn_exp(pair[1]) : pair[1];
    /* Where the target is 0, its logarithm is taken as 0, which keeps gradients finite too. */
    tn_tensor absent = tn_logical_not(target);
    tn_tensor logarithm = log_target ? tn_where(absent, tn_like(target, 0), pair[1])
                                     : tn_log(tn_where(absent, tn_like(target, 1), target));
    return tn_reduce_losses(cx, tn_weighted(target, tn_sub(logarithm, pair[0])), reduction, dtype);
}

tn_tensor tn_kl_div(tn_tensor input, tn_tensor target, bool log_target,
                    tn_loss_reduction reduction) {
    tn_tensor pair[] = {input, target};
    TN_RETURN_IN_FRAME(kl_div(cx, pair, log_target, reduction), input, target);
}
