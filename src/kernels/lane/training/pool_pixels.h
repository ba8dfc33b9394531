/* Pooling of images whose channels come last, with a vector of channels at a time. */
#ifndef TN_KERNELS_LANE_TRAINING_POOL_PIXELS_H
#define TN_KERNELS_LANE_TRAINING_POOL_PIXELS_H

#include "kernels/lane/training/tuning.h"

/* Pixels of one image, in a rectangle. */
typedef struct {
    tn_range rows, columns;
    int64_t width; /* of the image */
} patch;

/* Runs a statement for each pixel of a patch, with its number in the image in `pixel`. */
#define EACH_PIXEL(area, ...)                                           \
    for (int64_t y = (area).rows.start; y < (area).rows.stop; y++)      \
        for (int64_t pixel = y * (area).width + (area).columns.start;   \
             pixel < y * (area).width + (area).columns.stop; pixel++) { \
            __VA_ARGS__;                                                \
        }

TN_INLINE tn_range under_window(const tn_sliding *axis, int64_t place) {
    int64_t start = place * axis->stride - axis->padding;
    return (tn_range){tn_larger(start, 0), tn_lesser(start + axis->kernel, axis->size)};
}

TN_INLINE vec pixel_number(int64_t pixel) {
    return (vec)((mask){0} + (word)pixel);
}

/* Ties go to the first element and NaN wins, as in PyTorch. */
TN_INLINE void largest_of_patch(const tn_pooling *job, const scalar *in, patch area, int64_t at,
                                int64_t n) {
    vec best = splat(-INFINITY);
    vec winner = pixel_number(area.rows.start * area.width + area.columns.start);
    EACH_PIXEL(area, vec value = load_some(in + pixel * job->channels, n);
               mask wins = (value > best) | is_nan(value); best = pick(wins, value, best);
               winner = pick(wins, pixel_number(pixel), winner))
    store_some((scalar *)job->pooled + at, best, n);
    if (job->winners)
        store_some((scalar *)job->winners + at, winner, n);
}

TN_INLINE void mean_of_patch(const tn_pooling *job, const scalar *in, patch area, int64_t at,
                             scalar divisor, int64_t n) {
    vec total = splat(0);
    EACH_PIXEL(area, total += load_some(in + pixel * job->channels, n))
    store_some((scalar *)job->pooled + at, total / divisor, n);
}

/* Rows are those of the pooled images, one image after another. */
static void pool_pixels(const tn_pooling *pooling, tn_range rows, void *scratch) {
    const tn_pooling job = *pooling;
    (void)scratch;
    for (int64_t row = rows.start; row < rows.stop; row++) {
        int64_t y = row % job.y.places;
        const scalar *in =
            (const scalar *)job.whole + row / job.y.places * job.y.size * job.x.size * job.channels;
        for (int64_t x = 0; x < job.x.places; x++) {
            patch area = {under_window(&job.y, y), under_window(&job.x, x), job.x.size};
            int64_t at = (row * job.x.places + x) * job.channels;
            if (job.divisors)
                EACH_VECTOR(job.channels,
                            mean_of_patch(&job, in + i, area, at + i,
                                          ((const scalar *)job.divisors)[y * job.x.places + x], n));
            else
                EACH_VECTOR(job.channels, largest_of_patch(&job, in + i, area, at + i, n));
        }
    }
}

/* What the windows over one pixel send back to it. */
TN_INLINE vec gather_shares(const tn_pooling *job, int64_t first, patch windows, int64_t own,
                            int64_t n) {
    vec total = splat(0);
    EACH_PIXEL(windows, {
        int64_t at = first + pixel * job->channels;
        vec share = load_some((const scalar *)job->pooled + at, n);
        total += job->divisors
                     ? share / ((const scalar *)job->divisors)[pixel]
                     : pick((mask)load_some((const scalar *)job->winners + at, n) == (word)own,
                            share, splat(0));
    })
    return total;
}

/* Rows are those of the whole images. */
static void pool_pixels_slope(const tn_pooling *pooling, tn_range rows, void *scratch) {
    const tn_pooling job = *pooling;
    (void)scratch;
    for (int64_t row = rows.start; row < rows.stop; row++) {
        int64_t y = row % job.y.size;
        int64_t first = row / job.y.size * job.y.places * job.x.places * job.channels;
        patch windows = {.width = job.x.places};
        tn_move_on_to(&job.y, &windows.rows, y);
        for (int64_t x = 0; x < job.x.size; x++) {
            scalar *out = (scalar *)job.whole + (row * job.x.size + x) * job.channels;
            tn_move_on_to(&job.x, &windows.columns, x);
            EACH_VECTOR(job.channels,
                        store_some(out + i,
                                   gather_shares(&job, first + i, windows, y * job.x.size + x, n),
                                   n));
        }
    }
}

#endif
