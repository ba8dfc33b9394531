/* Cross-entropy of integer labels, with the softmax fused into the loss and into its derivative. */
#include "core/copy.h"
#include "core/gather.h"
#include "core/reduce.h"
#include "nn/loss.h"

/* Dense f32 or f64 logits (rows, classes), and labels that are in range. */
typedef struct {
    const tn_lane *lane;
    const tn_array *logits;
    const int64_t *labels;
    char *out;
    bool slopes; /* writes scale * (softmax - one_hot), or else a loss per row */
    double scale;
    const char *scales; /* a further factor per row, or NULL */
} rows_job;

static void rows_part(void *argument, int part, int parts) {
    const rows_job *job = argument;
    int64_t size = tn_element_size(job->lane->dtype);
    int64_t classes = job->logits->shape.dims[1];
    tn_range rows = tn_share(job->logits->shape.dims[0], 1, part, parts);
    const char *logits = (const char *)job->logits->data + rows.start * classes * size;
    if (job->slopes)
        job->lane->training->cross_entropy_slope(
            job->out + rows.start * classes * size, logits, job->labels + rows.start,
            rows.stop - rows.start, classes, job->scale,
            job->scales ? job->scales + rows.start * size : NULL);
    else
        job->lane->training->cross_entropy(job->out + rows.start * size, logits,
                                           job->labels + rows.start, rows.stop - rows.start,
                                           classes);
}

static tn_status run_rows(const tn_call *call, const tn_array *out, bool slopes, double scale,
                          const void *scales) {
    tn_runtime *rt = &call->cx->rt;
    const tn_array *logits = tn_array_of(call->inputs[0]);
    tn_array labels;
    if (rt->status || !tn_core_positions(rt, &labels, tn_array_of(call->inputs[1]),
                                         logits->shape.dims[1], false, "label"))
        return rt->status;
    rows_job job = {
        rt->kernels->lanes[logits->dtype], logits, labels.data, out->data, slopes, scale, scales};
    tn_parallel(rows_part, &job,
                tn_parts_for(rt, logits->shape.dims[0] * (logits->shape.dims[1] + 64),
                             TN_STREAM_PER_PART / 16));
    tn_core_free(rt, &labels);
    return TN_OK;
}

static tn_status check_loss(const tn_call *call, tn_array *output) {
    (void)call;
    output->shape.rank = 0;
    return TN_OK;
}

static tn_status run_loss(const tn_call *call, const tn_array *output) {
    tn_runtime *rt = &call->cx->rt;
    tn_array losses;
    if (!tn_core_new(rt, &losses, output->dtype, tn_dims_of(call->inputs[1])))
        return rt->status;
    if (run_rows(call, &losses, false, 0, NULL) == TN_OK)
        tn_core_reduce(rt, &(tn_array){output->data, output->dtype, TN_SHAPE(1), {1}}, &losses,
                       &(tn_reduction){TN_FOLD_SUM, 1, output->dtype, true});
    tn_core_free(rt, &losses);
    return rt->status;
}

static tn_status check_each(const tn_call *call, tn_array *output) {
    output->shape = *tn_dims_of(call->inputs[1]);
    return TN_OK;
}

static tn_status run_each(const tn_call *call, const tn_array *output) {
    return run_rows(call, output, false, 0, NULL);
}

/* For the mean, whose gradient is a scalar, and for a loss per row. */
static tn_status derive_loss(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    (void)needed;
    const tn_array *logits = tn_array_of(call->inputs[0]);
    double rows = (double)logits->shape.dims[0];
    bool mean = tn_dims_of(gradient)->rank == 0;
    /* The one-pass kernel serves unless this derivative is to be differentiated in turn. */
    if (!call->cx->recording) {
        results[0] = tn_new(call->cx, logits->dtype, &logits->shape);
        return mean ? run_rows(call, tn_array_of(results[0]), true, tn_item(gradient) / rows, NULL)
                    : run_rows(call, tn_array_of(results[0]), true, 1,
                               tn_elements(tn_for_kernel(call->cx, gradient, logits->dtype)));
    }
    tn_tensor miss = tn_sub(tn_softmax(call->inputs[0], 1),
                            tn_one_hot(call->inputs[1], logits->shape.dims[1], logits->dtype));
    gradient = mean ? tn_divided(gradient, rows) : tn_unsqueeze(gradient, 1);
    results[0] = tn_mul(miss, tn_expand(gradient, logits->shape));
    return TN_OK;
}

static const tn_op mean_op = {"tn_cross_entropy", check_loss,    run_loss,
                              derive_loss,        TN_OP_GENERAL, {TN_READS_EVERYTHING}};
static const tn_op each_op = {"tn_cross_entropy_with", check_each,           run_each, derive_loss,
                              TN_OP_GENERAL,           {TN_READS_EVERYTHING}};

tn_tensor tn_label_losses(tn_context *cx, tn_tensor logits, tn_tensor labels) {
    return tn_run_op(cx, &each_op, (const tn_tensor[]){logits, labels}, 2, NULL, 0);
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
    const tn_tensor inputs[] = {tn_class_rows(cx, logits, dtype), labels};
    return tn_as_dtype(cx, tn_run_op(cx, &mean_op, inputs, 2, NULL, 0), dtype);
}

tn_tensor tn_cross_entropy(tn_tensor logits, tn_tensor labels) {
    TN_RETURN_IN_FRAME(cross_entropy(cx, logits, labels), logits, labels);
}
