/* Cross-entropy of integer labels. The op's inputs are dense f32 or f64 logits (rows, classes), the
 * labels and, on the tape, a tensor in which it leaves its derivative while the exponentials are at
 * hand. */
#include "core/copy.h"
#include "core/gather.h"
#include "core/reduce.h"
#include "nn/loss.h"

enum { LOGITS, LABELS, SLOPES };

typedef struct {
    const tn_training_kernels *kernels;
    const tn_array *logits;
    const int64_t *labels;
    char *losses, *slopes;
    double scale; /* of the slopes */
} rows_job;

static void rows_part(void *argument, int part, int parts) {
    const rows_job *job = argument;
    int64_t size = tn_element_size(job->logits->dtype);
    int64_t classes = job->logits->shape.dims[1];
    tn_range rows = tn_share(job->logits->shape.dims[0], 1, part, parts);
    int64_t offset = rows.start * classes * size;
    job->kernels->cross_entropy(job->losses + rows.start * size,
                                job->slopes ? job->slopes + offset : NULL,
                                (const char *)job->logits->data + offset, job->labels + rows.start,
                                rows.stop - rows.start, classes, job->scale);
}

static tn_status run_rows(const tn_call *call, const tn_array *losses, double scale) {
    tn_runtime *rt = &call->cx->rt;
    const tn_array *logits = tn_array_of(call->inputs[LOGITS]);
    tn_array labels;
    if (!tn_core_positions(rt, &labels, tn_array_of(call->inputs[LABELS]), logits->shape.dims[1],
                           false, "label"))
        return rt->status;
    rows_job job = {tn_training(call->cx, logits->dtype),
                    logits,
                    labels.data,
                    losses->data,
                    call->count > SLOPES ? tn_elements(call->inputs[SLOPES]) : NULL,
                    scale};
    tn_parallel(rows_part, &job,
                tn_parts_nearby(rt,
                                logits->shape.dims[0] * (logits->shape.dims[1] + 16) *
                                    tn_element_size(logits->dtype),
                                TN_STREAM_PER_PART));
    tn_core_free(rt, &labels);
    return TN_OK;
}

static tn_status check_mean(const tn_call *call, tn_array *output) {
    (void)call;
    output->shape.rank = 0;
    return TN_OK;
}

static tn_status run_mean(const tn_call *call, const tn_array *output) {
    tn_runtime *rt = &call->cx->rt;
    tn_array losses;
    if (!tn_core_new(rt, &losses, output->dtype, tn_dims_of(call->inputs[LABELS])))
        return rt->status;
    if (run_rows(call, &losses, 1 / (double)tn_larger(losses.shape.dims[0], 1)) == TN_OK)
        tn_core_reduce(rt, output, &losses, &(tn_reduction){TN_FOLD_SUM, 1, output->dtype, true});
    tn_core_free(rt, &losses);
    return rt->status;
}

static tn_status check_each(const tn_call *call, tn_array *output) {
    output->shape = *tn_dims_of(call->inputs[LABELS]);
    return TN_OK;
}

static tn_status run_each(const tn_call *call, const tn_array *output) {
    return run_rows(call, output, 1);
}

/* For the mean, whose gradient is a scalar, and for a loss per row. */
static tn_status derive_loss(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    (void)needed;
    const tn_array *logits = tn_array_of(call->inputs[LOGITS]);
    bool mean = tn_dims_of(gradient)->rank == 0;
    tn_tensor slopes = call->inputs[SLOPES];
    if (call->cx->recording) {
        slopes = tn_sub(tn_softmax(call->inputs[LOGITS], 1),
                        tn_one_hot(call->inputs[LABELS], logits->shape.dims[1], logits->dtype));
        gradient = mean ? tn_divided(gradient, (double)logits->shape.dims[0]) : gradient;
    } else if (mean) {
        results[0] = tn_scaled(slopes, tn_first_value(call->cx, gradient));
        return TN_OK;
    }
    results[0] = tn_mul(slopes, tn_spread(call->cx, gradient, &logits->shape, mean ? 3 : 2));
    return TN_OK;
}

static const tn_op mean_op = {"tn_cross_entropy", check_mean,    run_mean,
                              derive_loss,        TN_OP_GENERAL, {TN_READS_EVERYTHING}};
static const tn_op each_op = {"tn_cross_entropy_with", check_each,           run_each, derive_loss,
                              TN_OP_GENERAL,           {TN_READS_EVERYTHING}};

static tn_tensor apply(tn_context *cx, const tn_op *op, tn_tensor logits, tn_tensor labels) {
    tn_tensor inputs[] = {logits, labels, TN_NONE};
    if (!tn_would_record(cx, inputs, 1))
        return tn_run_op(cx, op, inputs, SLOPES, NULL, 0);
    inputs[SLOPES] = tn_new(cx, tn_array_of(logits)->dtype, tn_dims_of(logits));
    return tn_run_op(cx, op, inputs, SLOPES + 1, NULL, 0);
}

tn_tensor tn_label_losses(tn_context *cx, tn_tensor logits, tn_tensor labels) {
    return apply(cx, &each_op, logits, labels);
}

tn_shape tn_places_of(const tn_shape *logits) {
    return tn_reduced_shape(logits, logits->rank > 1 ? 2 : 1, false);
}

bool tn_check_labels(tn_context *cx, tn_tensor logits, tn_tensor labels) {
    const tn_shape *shape = tn_dims_of(logits);
    tn_shape expected = tn_places_of(shape);
    if (!tn_check_real(cx, logits) || !tn_check_integers(cx, labels, "labels"))
        return false;
    return (shape->rank > 0 && tn_same_shape(&expected, tn_dims_of(labels))) ||
           !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                     "logits %s and labels %s are not (N, C, ...) and (N, ...)", TN_TEXT(shape),
                     TN_TEXT(tn_dims_of(labels)));
}

tn_tensor tn_class_rows(tn_context *cx, tn_tensor t, tn_dtype dtype) {
    const tn_shape *shape = tn_dims_of(t);
    if (shape->rank != 2) {
        int axis = shape->rank > 1 ? 1 : 0;
        tn_shape places = tn_places_of(shape);
        t = tn_reshape(tn_moveaxis(t, axis, -1), TN_SHAPE(tn_count(&places), shape->dims[axis]));
    }
    return tn_for_kernel(cx, t, dtype);
}

static tn_tensor cross_entropy(tn_context *cx, tn_tensor logits, tn_tensor labels) {
    if (!tn_check_labels(cx, logits, labels))
        return TN_NONE;
    tn_dtype dtype = tn_inexact_dtype(tn_array_of(logits)->dtype);
    if (tn_dims_of(labels)->rank != 1)
        labels = tn_reshape(labels, TN_SHAPE(tn_size(labels)));
    return tn_as_dtype(cx, apply(cx, &mean_op, tn_class_rows(cx, logits, dtype), labels), dtype);
}

tn_tensor tn_cross_entropy(tn_tensor logits, tn_tensor labels) {
    TN_RETURN_IN_FRAME(cross_entropy(cx, logits, labels), logits, labels);
}
