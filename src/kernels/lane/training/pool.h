/* Pooling, with a vector of neighbouring windows at a time. */
#ifndef TN_KERNELS_LANE_TRAINING_POOL_H
#define TN_KERNELS_LANE_TRAINING_POOL_H

#include "kernels/lane/vector.h"
#include "kernels/training.h"

/* `count` elements that are `stride` apart. Touches no memory beyond the last. */
TN_INLINE vec load_spaced(const scalar *from, int64_t stride, int64_t count) {
#define EVEN_LANE(i) (2 * (i))
    if (stride == 1)
        return load_part(from, count);
    if (stride == 2) {
        int64_t head = tn_lesser(2 * count - 1, WIDTH);
        return SHUFFLE(load_part(from, head), load_part(from + head, 2 * count - 1 - head),
                       EVEN_LANE);
    }
    scalar gathered[LANE_COUNT] = {0};
    for (int64_t i = 0; i < count; i++)
        gathered[i] = from[i * stride];
    return load(gathered);
}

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

/* Ties go to the first element and NaN wins, as in PyTorch. */
TN_INLINE void largest_of_windows(const tn_pooling *job, int64_t stride, const scalar *corner,
                                  int64_t row, int64_t column, int64_t place, int64_t count) {
#define LANE_INDEX(i) (i)
    int64_t top = row * job->y.stride - job->y.padding;
    mask left = ((mask){EACH_LANE(LANE_INDEX)} & first_lanes(count)) * (word)stride +
                (word)(column * stride - job->x.padding);
    mask winner = (left & (left > 0)) + (word)(tn_larger(top, 0) * job->x.size);
    vec best = splat(-INFINITY);
    for (int64_t y = 0; y < job->y.kernel; y++) {
        for (int64_t x = 0; x < job->x.kernel; x++) {
            vec value = load_spaced(corner + y * job->width + x, stride, count);
            mask wins = (value > best) | is_nan(value);
            best = pick(wins, value, best);
            winner =
                (mask)pick(wins, (vec)(left + (word)((top + y) * job->x.size + x)), (vec)winner);
        }
    }
    store_part((scalar *)job->pooled + place, best, count);
    if (job->winners)
        store_part((scalar *)job->winners + place, (vec)winner, count);
}

TN_INLINE vec total_of_windows(const tn_pooling *job, int64_t stride, const scalar *corner,
                               int64_t count) {
    vec total = splat(0);
    for (int64_t y = 0; y < job->y.kernel; y++) {
        vec line = splat(0);
        for (int64_t x = 0; x < job->x.kernel; x++)
            line += load_spaced(corner + y * job->width + x, stride, count);
        total += line;
    }
    return total;
}

TN_INLINE void pool_plane(bool largest, int64_t stride, const tn_pooling *job, const scalar *in,
                          int64_t plane) {
    for (int64_t column = 0; column < job->x.places; column += WIDTH) {
        int64_t count = tn_lesser(WIDTH, job->x.places - column);
        for (int64_t row = 0; row < job->y.places; row++) {
            const scalar *corner = in + row * job->y.stride * job->width + column * stride;
            int64_t within_plane = row * job->x.places + column;
            int64_t place = plane * job->y.places * job->x.places + within_plane;
            if (largest) {
                largest_of_windows(job, stride, corner, row, column, place, count);
                continue;
            }
            vec divisor = load_part((const scalar *)job->divisors + within_plane, count);
            store_part((scalar *)job->pooled + place,
                       total_of_windows(job, stride, corner, count) /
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
        if (job.x.stride == 2)
            pool_plane(largest, 2, &job, in, plane);
        else
            pool_plane(largest, job.x.stride, &job, in, plane);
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

/* Each row of windows is spread along a line once, which is then added to the rows it covers. */
static void average_pool_slope(const tn_pooling *pooling, tn_range planes, void *scratch) {
    const tn_pooling job = *pooling;
    scalar *line = scratch;
    for (int64_t plane = planes.start; plane < planes.stop; plane++) {
        scalar *out = whole_plane(&job, plane);
        const scalar *gradient = (const scalar *)job.pooled + plane * job.y.places * job.x.places;
        const scalar *divisor = job.divisors;
        memset(out, 0, (size_t)(job.y.size * job.x.size) * sizeof *out);
        for (int64_t row = 0; row < job.y.places; row++) {
            memset(line, 0, (size_t)job.width * sizeof *line);
            for (int64_t column = 0; column < job.x.places; column++) {
                scalar share = *gradient++ / *divisor++;
                for (int64_t x = 0; x < job.x.kernel; x++)
                    line[column * job.x.stride + x] += share;
            }
            int64_t top = row * job.y.stride - job.y.padding;
            for (int64_t y = tn_larger(top, 0); y < tn_lesser(top + job.y.kernel, job.y.size);
                 y++) {
                scalar *to = out + y * job.x.size;
                EACH_VECTOR(
                    job.x.size,
                    store_some(to + i,
                               load_some(to + i, n) + load_some(line + job.x.padding + i, n), n));
            }
        }
    }
}

#endif
