/* Pooling, with a vector of neighbouring windows at a time. */
#ifndef TN_KERNELS_LANE_TRAINING_POOL_H
#define TN_KERNELS_LANE_TRAINING_POOL_H

#include "kernels/lane/training/tuning.h"

TN_INLINE bool is_padded(const tn_pooling *job) {
    return job->height != job->y.size || job->width != job->x.size;
}

TN_INLINE scalar *whole_plane(const tn_pooling *job, int64_t plane) {
    return (scalar *)job->whole + plane * job->y.size * job->x.size;
}

/* Where a row of a plane lies within its padding. */
TN_INLINE scalar *padded_row(const tn_pooling *job, scalar *padded_plane, int64_t row) {
    return padded_plane + (row + job->y.padding) * job->width + job->x.padding;
}

TN_INLINE void copy_run(scalar *to, const scalar *from, int64_t count) {
    EACH_VECTOR(count, store_some(to + i, load_some(from + i, n), n));
}

typedef struct {
    int64_t height, width, stride;
} window;

#if TUNED
#define UNROLL_WINDOW _Pragma("GCC unroll 3")
#else
#define UNROLL_WINDOW
#endif

/* Ties go to the first element and NaN wins, as in PyTorch. */
TN_INLINE void largest_of_windows(const tn_pooling *job, window shape, const scalar *corner,
                                  int64_t row, int64_t column, int64_t place, int64_t count) {
    int64_t top = row * job->y.stride - job->y.padding;
    mask left = ((mask){EACH_LANE(LANE_NUMBER)} & first_lanes(count)) * (word)shape.stride +
                (word)(column * shape.stride - job->x.padding);
    mask winner = (left & (left > 0)) + (word)(tn_larger(top, 0) * job->x.size);
    vec best = splat(-INFINITY);
    UNROLL_WINDOW
    for (int64_t y = 0; y < shape.height; y++) {
        UNROLL_WINDOW
        for (int64_t x = 0; x < shape.width; x++) {
            vec value = load_spaced(corner + y * job->width + x, shape.stride, count);
            mask wins = (value > best) | is_nan(value);
            best = pick(wins, value, best);
            winner =
                (mask)pick(wins, (vec)(left + (word)((top + y) * job->x.size + x)), (vec)winner);
        }
    }
    store_some((scalar *)job->pooled + place, best, count);
    if (job->winners)
        store_some((scalar *)job->winners + place, (vec)winner, count);
}

TN_INLINE vec total_of_windows(const tn_pooling *job, window shape, const scalar *corner,
                               int64_t count) {
    vec total = splat(0);
    UNROLL_WINDOW
    for (int64_t y = 0; y < shape.height; y++) {
        vec line = splat(0);
        UNROLL_WINDOW
        for (int64_t x = 0; x < shape.width; x++)
            line += load_spaced(corner + y * job->width + x, shape.stride, count);
        total += line;
    }
    return total;
}

TN_INLINE void pool_plane(bool largest, window shape, const tn_pooling *job, const scalar *in,
                          int64_t plane) {
    for (int64_t column = 0; column < job->x.places; column += WIDTH) {
        int64_t count = tn_lesser(WIDTH, job->x.places - column);
        for (int64_t row = 0; row < job->y.places; row++) {
            const scalar *corner = in + row * job->y.stride * job->width + column * shape.stride;
            int64_t within_plane = row * job->x.places + column;
            int64_t place = plane * job->y.places * job->x.places + within_plane;
            if (largest) {
                largest_of_windows(job, shape, corner, row, column, place, count);
                continue;
            }
            vec divisor = load_some((const scalar *)job->divisors + within_plane, count);
            store_some((scalar *)job->pooled + place,
                       total_of_windows(job, shape, corner, count) /
                           padded(divisor, count, splat(1)),
                       count);
        }
    }
}

TN_INLINE void pool_planes(bool largest, tn_pooling job, tn_range planes, scalar *scratch) {
    for (int64_t i = 0; is_padded(&job) && i < job.height * job.width; i++)
        scratch[i] = largest ? -INFINITY : 0;
    for (int64_t plane = planes.start; plane < planes.stop; plane++) {
        const scalar *in = whole_plane(&job, plane);
        if (is_padded(&job)) {
            for (int64_t row = 0; row < job.y.size; row++)
                copy_run(padded_row(&job, scratch, row), in + row * job.x.size, job.x.size);
            in = scratch;
        }
        /* The usual windows get loops with constant bounds. */
        int64_t side =
            TUNED && job.x.stride == 2 && job.y.kernel == job.x.kernel ? job.x.kernel : 0;
        if (side == 2)
            pool_plane(largest, (window){2, 2, 2}, &job, in, plane);
        else if (side == 3)
            pool_plane(largest, (window){3, 3, 2}, &job, in, plane);
        else
            pool_plane(largest, (window){job.y.kernel, job.x.kernel, job.x.stride}, &job, in,
                       plane);
    }
}

static void max_pool(const tn_pooling *job, tn_range planes, void *scratch) {
    pool_planes(true, *job, planes, scratch);
}

static void average_pool(const tn_pooling *job, tn_range planes, void *scratch) {
    pool_planes(false, *job, planes, scratch);
}

static void max_pool_slope(const tn_pooling *job, tn_range planes, void *scratch) {
    (void)scratch;
    const int64_t places = job->y.places * job->x.places;
    for (int64_t plane = planes.start; plane < planes.stop; plane++) {
        scalar *out = whole_plane(job, plane);
        const scalar *gradient = (const scalar *)job->pooled + plane * places;
        const word *winners = (const word *)job->winners + plane * places;
        memset(out, 0, (size_t)(job->y.size * job->x.size) * sizeof *out);
        for (int64_t i = 0; i < places; i++)
            out[winners[i]] += gradient[i];
    }
}

/* Adds each window's share along a line. Windows of 2 that abut are spread a vector at a time. */
TN_INLINE void spread_shares(const tn_sliding *x, scalar *line, const scalar *gradient,
                             const scalar *divisors) {
#define EACH_TWICE(i) ((i) / 2)
    if (x->stride == 2 && x->kernel == 2) {
        for (int64_t column = 0; column < x->places; column += WIDTH / 2) {
            int64_t count = tn_lesser(WIDTH / 2, x->places - column);
            vec shares = load_some(gradient + column, count) /
                         padded(load_some(divisors + column, count), count, splat(1));
            store_some(line + 2 * column, SHUFFLE(shares, shares, EACH_TWICE), 2 * count);
        }
        return;
    }
    for (int64_t column = 0; column < x->places; column++) {
        scalar share = gradient[column] / divisors[column];
        for (int64_t i = 0; i < x->kernel; i++)
            line[column * x->stride + i] += share;
    }
}

/* Each row of windows is spread along a line once, which then goes to the rows that it covers. The
 * lines are all made first, so that their stores have landed by the time they are read. */
static void average_pool_slope(const tn_pooling *pooling, tn_range planes, void *scratch) {
    const tn_pooling job = *pooling;
    scalar *lines = scratch;
    for (int64_t plane = planes.start; plane < planes.stop; plane++) {
        const scalar *gradient = (const scalar *)job.pooled + plane * job.y.places * job.x.places;
        memset(lines, 0, (size_t)(job.y.places * job.width) * sizeof *lines);
        for (int64_t row = 0; row < job.y.places; row++)
            spread_shares(&job.x, lines + row * job.width, gradient + row * job.x.places,
                          (const scalar *)job.divisors + row * job.x.places);
        tn_range over = {0, 0}; /* the rows of windows that cover row y */
        for (int64_t y = 0; y < job.y.size; y++) {
            tn_move_on_to(&job.y, &over, y);
            EACH_VECTOR(job.x.size, {
                vec total = splat(0);
                for (int64_t row = over.start; row < over.stop; row++)
                    total += load_some(lines + row * job.width + job.x.padding + i, n);
                store_some(whole_plane(&job, plane) + y * job.x.size + i, total, n);
            });
        }
    }
}

#endif
