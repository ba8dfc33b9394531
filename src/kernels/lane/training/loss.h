/* Losses and their derivatives. */
#ifndef TN_KERNELS_LANE_TRAINING_LOSS_H
#define TN_KERNELS_LANE_TRAINING_LOSS_H

#include "kernels/lane/softmax.h"
#include "kernels/training.h"

/* Takes WIDTH rows at a time, so that one vector logarithm serves them all. */
static void cross_entropy(void *losses, void *slopes, const void *logits, const int64_t *labels,
                          int64_t rows, int64_t columns, double scale) {
    for (int64_t first = 0; first < rows; first += WIDTH) {
        int64_t count = tn_lesser(WIDTH, rows - first);
        const scalar *in = (const scalar *)logits + first * columns;
        scalar *out = slopes ? (scalar *)slopes + first * columns : NULL;
        row_survey found =
            survey_rows(out, in, columns * SCALAR_BYTES, count, columns, (scalar)scale);
        vec logs = logarithm(found.total);
        for (int64_t r = 0; r < count; r++) {
            int64_t chosen = r * columns + labels[first + r];
            ((scalar *)losses)[first + r] = logs[r] + (found.peak[r] - in[chosen]);
            if (out)
                out[chosen] -= (scalar)scale;
        }
    }
}

TN_INLINE vec within(vec a, scalar bound) {
    return below(splat(bound), above(splat(-bound), a));
}

/* log(1 + a) for a in [0, 1]. The second term makes up for the rounding of 1 + a. */
TN_INLINE vec log_of_one_plus(vec a) {
    vec sum = 1 + a;
    return logarithm(sum) + (a - (sum - 1)) / sum;
}

TN_INLINE vec error_of(tn_error_kind kind, vec x, vec y, scalar delta) {
    vec gap = x - y;
    if (kind == TN_SQUARED_ERROR)
        return gap * gap;
    if (kind == TN_ABSOLUTE_ERROR)
        return magnitude(gap);
    if (kind == TN_HUBER_ERROR)
        return within(gap, delta) * (gap - within(gap, delta) / 2);
    /* The share of the target that is on the other side of zero from the logit. */
    vec against = pick(x < 0, y, 1 - y);
    return pick(against == 0, splat(0), against * magnitude(x)) +
           log_of_one_plus(decay(-magnitude(x)));
}

TN_INLINE vec error_slope(tn_error_kind kind, vec x, vec y, scalar delta) {
    vec gap = x - y;
    if (kind == TN_SQUARED_ERROR)
        return gap + gap;
    if (kind == TN_ABSOLUTE_ERROR)
        return pick(magnitude(gap) > 0, with_sign(splat(1), gap), gap);
    if (kind == TN_HUBER_ERROR)
        return within(gap, delta);
    vec lesser = logistic(-magnitude(x));
    return pick(x < 0, lesser - y, (1 - y) - lesser);
}

TN_INLINE void compare_as(tn_error_kind kind, vec function(tn_error_kind, vec, vec, scalar),
                          tn_comparing job, tn_range elements) {
    const scalar *x = (const scalar *)job.input + elements.start;
    const scalar *y = (const scalar *)job.target + elements.start;
    scalar *out = (scalar *)job.out + elements.start;
    EACH_VECTOR(elements.stop - elements.start, {
        vec value = function(kind, load_some(x + i, n), load_some(y + i, n), (scalar)job.delta);
        store_some(out + i, value * (scalar)job.scale, n);
    });
}

/* Asking for the kind would take much of a cheap loop's time, so the usual ones get their own. */
TN_INLINE void compare(vec function(tn_error_kind, vec, vec, scalar), tn_comparing job,
                       tn_range elements) {
    if (job.kind == TN_SQUARED_ERROR)
        compare_as(TN_SQUARED_ERROR, function, job, elements);
    else if (job.kind == TN_HUBER_ERROR)
        compare_as(TN_HUBER_ERROR, function, job, elements);
    else
        compare_as(job.kind, function, job, elements);
}

static void errors(const tn_comparing *job, tn_range elements) {
    compare(error_of, *job, elements);
}

static void error_slopes(const tn_comparing *job, tn_range elements) {
    compare(error_slope, *job, elements);
}

#endif
