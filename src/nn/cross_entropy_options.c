/* Cross-entropy with soft labels, class weights, smoothing or an ignored label. */
#include "nn/loss.h"

/* -sum(shares * log(softmax(logits))) for each row. */
static tn_tensor soft_losses(tn_tensor logits, tn_tensor shares) {
    return tn_negative(tn_sum(tn_weighted(shares, tn_log_softmax(logits, 1)), TN_AXES(1)));
}

static double even_share(tn_tensor logits, double smoothing) {
    return smoothing / (double)tn_larger(tn_dims_of(logits)->dims[1], 1);
}

/* `total` gets the weight of the rows that count, unless that is simply their number. */
static tn_tensor hard_losses(tn_context *cx, tn_tensor logits, tn_tensor labels, tn_tensor weights,
                             const tn_cross_entropy_options *options, tn_tensor *total) {
    labels = tn_reshape(labels, TN_SHAPE(tn_size(labels)));
    tn_tensor counts = TN_NONE;
    if (options->ignores) {
        tn_tensor ignored = tn_from(cx, TN_I64, TN_SCALAR, &options->ignored_label);
        labels = tn_as_dtype(cx, labels, TN_I64);
        counts = tn_not_equal(labels, tn_expand(ignored, *tn_dims_of(labels)));
        labels = tn_where(counts, labels, tn_like(labels, 0));
    }
    tn_tensor losses = tn_label_losses(cx, logits, labels);
    tn_tensor shares = tn_is_none(weights) ? tn_like(losses, 1) : tn_take(weights, labels, 0);
    if (!tn_is_none(weights) || options->smoothing > 0)
        losses = tn_weighted(tn_scaled(shares, 1 - options->smoothing), losses);
    if (options->smoothing > 0) {
        double share = even_share(logits, options->smoothing);
        tn_tensor even = tn_is_none(weights)
                             ? tn_like(logits, share)
                             : tn_expand(tn_scaled(weights, share), *tn_dims_of(logits));
        losses = tn_add(losses, soft_losses(logits, even));
    }
    if (options->ignores) {
        losses = tn_where(counts, losses, tn_like(losses, 0));
        shares = tn_where(counts, shares, tn_like(shares, 0));
    }
    if (options->ignores || !tn_is_none(weights))
        *total = tn_sum(shares, TN_ALL);
    return losses;
}

static tn_tensor cross_entropy(tn_context *cx, tn_tensor logits, tn_tensor target,
                               const tn_cross_entropy_options *options) {
    const tn_shape *shape = tn_dims_of(logits);
    bool soft = !tn_is_exact(tn_array_of(target)->dtype);
    tn_tensor weights = options->class_weights;
    tn_dtype dtype;
    if (!tn_meet(cx, &weights, 1, &dtype) ||
        !tn_meet(cx, (const tn_tensor[]){logits, target}, soft ? 2 : 1, &dtype) ||
        !tn_check_setting(cx, "smoothing", options->smoothing, TN_FRACTION) ||
        !(soft ? tn_check_same_shape(&cx->rt, shape, tn_dims_of(target)) == TN_OK
               : tn_check_labels(cx, logits, target)))
        return TN_NONE;
    if (shape->rank == 0)
        return tn_refuse(cx, TN_ERROR_SHAPE, "a scalar has no axis of classes");
    if (soft && options->ignores)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "probabilities have no label to ignore");
    if (!tn_check_dims(cx, "class_weights", weights, &TN_SHAPE(shape->dims[shape->rank > 1])))
        return TN_NONE;
    logits = tn_class_rows(cx, logits, dtype);
    weights = tn_for_kernel(cx, weights, dtype);
    tn_tensor total = TN_NONE;
    tn_tensor losses;
    if (soft) {
        target = tn_class_rows(cx, target, dtype);
        if (options->smoothing > 0)
            target =
                tn_affine(target, 1 - options->smoothing, even_share(logits, options->smoothing));
        if (!tn_is_none(weights))
            target = tn_mul(target, tn_expand(weights, *tn_dims_of(logits)));
        losses = soft_losses(logits, target);
    } else {
        losses = hard_losses(cx, logits, target, weights, options, &total);
    }
    if (options->reduction == TN_LOSS_MEAN && !tn_is_none(total))
        return tn_as_dtype(cx, tn_div(tn_sum(losses, TN_ALL), total), dtype);
    return tn_reduce_losses(cx, tn_reshape(losses, tn_places_of(shape)), options->reduction, dtype);
}

tn_tensor tn_cross_entropy_with(tn_tensor logits, tn_tensor target,
                                const tn_cross_entropy_options *options) {
    const tn_cross_entropy_options defaults = {0};
    TN_RETURN_IN_FRAME(cross_entropy(cx, logits, target, options ? options : &defaults), logits,
                       target);
}
