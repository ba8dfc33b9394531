/* Batch normalisation of channels that come last: passes over rows, with a vector of channels at a
 * time. */
#ifndef TN_KERNELS_LANE_TRAINING_NORM_COLUMNS_H
#define TN_KERNELS_LANE_TRAINING_NORM_COLUMNS_H

#include "kernels/lane/vector.h"
#include "kernels/training.h"

/* Rows that share the loads of each channel's own values. */
enum { ROWS_ABREAST = 8 };

/* Those of two arrays must fit one set of the level 1 cache if they lie whole pages apart. */
TN_INLINE int64_t rows_abreast(const tn_columns *job) {
    return job->count * SCALAR_BYTES % 4096 == 0 ? ROWS_ABREAST / 2 : ROWS_ABREAST;
}

/* The hardware does not follow a walk down short rows, so this asks for the next ones. */
TN_INLINE vec load_ahead(const tn_columns *job, const void *array, int64_t at, int64_t n) {
    int64_t ahead = job->count * SCALAR_BYTES <= 512 ? ROWS_ABREAST * job->count : 0;
    __builtin_prefetch((const scalar *)array + at + ahead);
    return load_some((const scalar *)array + at, n);
}

static void column_sums(const tn_columns *columns, tn_range rows, void *out) {
    const tn_columns job = *columns;
    scalar *sums = out;
    scalar *products = sums + job.count;
    memset(out, 0, 2 * (size_t)job.count * sizeof *sums);
    for (int64_t first = rows.start; first < rows.stop; first += rows_abreast(&job)) {
        int64_t end = tn_lesser(first + rows_abreast(&job), rows.stop) * job.count;
        EACH_VECTOR(job.count, {
            vec center = load_some((const scalar *)job.center + i, n);
            vec sum = splat(0);
            vec product = splat(0);
            for (int64_t at = first * job.count + i; at < end; at += job.count) {
                vec gap = load_ahead(&job, job.in, at, n) - center;
                vec term = job.gradient ? load_ahead(&job, job.gradient, at, n) : gap;
                sum += term;
                product = multiply_add(term, gap, product);
            }
            store_some(sums + i, load_some(sums + i, n) + sum, n);
            store_some(products + i, load_some(products + i, n) + product, n);
        });
    }
}

static void column_affine(const tn_columns *columns, tn_range rows, void *out) {
    const tn_columns job = *columns;
    for (int64_t first = rows.start; first < rows.stop; first += rows_abreast(&job)) {
        int64_t end = tn_lesser(first + rows_abreast(&job), rows.stop) * job.count;
        EACH_VECTOR(job.count, {
            vec center = load_some((const scalar *)job.center + i, n);
            vec scale = load_some((const scalar *)job.scale + i, n);
            vec shift = load_some((const scalar *)job.shift + i, n);
            vec gain = job.gradient ? load_some((const scalar *)job.gain + i, n) : shift;
            for (int64_t at = first * job.count + i; at < end; at += job.count) {
                vec value = multiply_add(load_ahead(&job, job.in, at, n) - center, scale, shift);
                if (job.gradient)
                    value = (value + load_ahead(&job, job.gradient, at, n)) * gain;
                store_some((scalar *)out + at, value, n);
            }
        });
    }
}

#endif
