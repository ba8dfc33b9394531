/* Layer, RMS and batch normalisation. The variance takes a second pass, so it never cancels. */
#ifndef TN_KERNELS_LANE_TRAINING_NORM_H
#define TN_KERNELS_LANE_TRAINING_NORM_H

#include "kernels/lane/across.h"
#include "kernels/training.h"

/* Runs a statement for each vector of a group, with its offset in `at` and its length in n. */
#define EACH_IN_GROUP(job, ...)                     \
    for (int64_t run = 0; run < (job)->runs; run++) \
    EACH_VECTOR((job)->length, const int64_t at = run * (job)->jump + i; __VA_ARGS__)

/* A sum that passes into f64 every few vectors, so that a long one stays accurate. */
typedef struct {
    vec recent;
    double earlier;
    int terms;
} running_sum;

TN_INLINE void include_term(running_sum *sum, vec term, int64_t count) {
    sum->recent += padded(term, count, splat(0));
    if (TN_UNLIKELY(++sum->terms == 64))
        *sum = (running_sum){splat(0), sum->earlier + collapse(plus, sum->recent), 0};
}

TN_INLINE scalar scaled_total(const running_sum *sum, double scale) {
    return (scalar)((sum->earlier + collapse(plus, sum->recent)) * scale);
}

typedef struct {
    scalar mean, variance;
    scalar scale; /* 1 / sqrt(variance + epsilon) */
} spread;

/* Summing the distances from the first element gives a constant group its exact mean. */
TN_INLINE spread spread_of(const tn_normalizing *job, const scalar *x, double share) {
    spread found = {0};
    if (job->centers) {
        running_sum sum = {0};
        EACH_IN_GROUP(job, include_term(&sum, load_some(x + at, n) - x[0], n));
        found.mean = x[0] + scaled_total(&sum, share);
    }
    running_sum squares = {0};
    EACH_IN_GROUP(job, vec gap = load_some(x + at, n) - found.mean;
                  include_term(&squares, gap * gap, n));
    found.variance = scaled_total(&squares, share);
    found.scale = 1 / LIBM(sqrt)(found.variance + (scalar)job->epsilon);
    return found;
}

TN_INLINE vec standardized(const scalar *x, int64_t count, spread group) {
    return (load_some(x, count) - group.mean) * group.scale;
}

/* With `per_group`, weights and biases are numbered by group, and otherwise along the run. */
TN_INLINE vec affine_term(bool per_group, const void *terms, int64_t group, int64_t at,
                          int64_t count) {
    const scalar *values = terms;
    return per_group ? splat(values[group]) : load_some(values + at, count);
}

TN_INLINE void normalize(bool per_group, tn_normalizing job, tn_range groups) {
    job.runs = per_group ? job.runs : 1;
    const double share = 1 / (double)(job.runs * job.length);
    for (int64_t group = groups.start; group < groups.stop; group++) {
        const scalar *x = (const scalar *)job.in + group * job.length;
        scalar *out = (scalar *)job.out + group * job.length;
        spread found = spread_of(&job, x, share);
        EACH_IN_GROUP(&job, store_some(out + at,
                                       multiply_add(standardized(x + at, n, found),
                                                    affine_term(per_group, job.weight, group, i, n),
                                                    affine_term(per_group, job.bias, group, i, n)),
                                       n));
        if (per_group) {
            ((scalar *)job.totals)[2 * group] = found.mean;
            ((scalar *)job.totals)[2 * group + 1] = found.variance;
        }
    }
}

/* With z the standardized input and u = gradient * weight, the input's gradient is
 * (u - mean(u) - z mean(u z)) * scale. A weight that the group shares is applied last. */
TN_INLINE void normalize_slope(bool per_group, tn_normalizing job, tn_range groups) {
    job.runs = per_group ? job.runs : 1;
    const double share = 1 / (double)(job.runs * job.length);
    const scalar *weight = job.weight;
    scalar *totals = job.totals;
    if (!per_group)
        memset(totals, 0, 2 * (size_t)job.length * sizeof *totals);
    for (int64_t group = groups.start; group < groups.stop; group++) {
        const scalar *x = (const scalar *)job.in + group * job.length;
        const scalar *gradient = (const scalar *)job.gradient + group * job.length;
        scalar *out = (scalar *)job.out + group * job.length;
        spread found = spread_of(&job, x, share);
        running_sum plain = {0};
        running_sum aligned = {0};
        EACH_IN_GROUP(&job, {
            vec z = standardized(x + at, n, found);
            vec u = load_some(gradient + at, n);
            if (!per_group) {
                scalar *biases = totals + job.length;
                store_some(totals + i, multiply_add(u, z, load_some(totals + i, n)), n);
                store_some(biases + i, u + load_some(biases + i, n), n);
                u *= load_some(weight + i, n);
            }
            include_term(&plain, u, n);
            include_term(&aligned, u * z, n);
        });
        scalar shift = job.centers ? scaled_total(&plain, share) : 0;
        vec tilt = splat(-scaled_total(&aligned, share));
        scalar scale = per_group ? found.scale * weight[group] : found.scale;
        EACH_IN_GROUP(&job, {
            vec u = load_some(gradient + at, n) * (per_group ? splat(1) : load_some(weight + i, n));
            store_some(out + at,
                       multiply_add(standardized(x + at, n, found), tilt, u - shift) * scale, n);
        });
        if (per_group) {
            totals[2 * group] = scaled_total(&aligned, 1);
            totals[2 * group + 1] = scaled_total(&plain, 1);
        }
    }
}

static void layer_norm(const tn_normalizing *job, tn_range groups) {
    normalize(false, *job, groups);
}

static void layer_norm_slope(const tn_normalizing *job, tn_range groups) {
    normalize_slope(false, *job, groups);
}

static void batch_norm(const tn_normalizing *job, tn_range groups) {
    normalize(true, *job, groups);
}

static void batch_norm_slope(const tn_normalizing *job, tn_range groups) {
    normalize_slope(true, *job, groups);
}

#endif
