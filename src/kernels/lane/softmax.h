/* Softmax and what is built on it, a row at a time and shifted by the row's peak. */
#ifndef TN_KERNELS_LANE_SOFTMAX_H
#define TN_KERNELS_LANE_SOFTMAX_H

#include "kernels/lane/maths.h"

/* May miss a NaN, which reaches the results through the exponentials all the same. */
TN_INLINE scalar row_peak(const scalar *row, int64_t count) {
    vec peak = splat(-INFINITY);
    EACH_VECTOR(count, peak = above(peak, padded(load_some(row + i, n), n, peak)));
    return collapse(above, peak);
}

/* The sum of exp(row - peak), whose terms also go to `out` unless it is NULL. */
TN_INLINE scalar row_total(scalar *out, const scalar *row, int64_t count, scalar peak) {
    double total = 0;
    for (int64_t start = 0; start < count; start += 32 * WIDTH) {
        int64_t length = tn_lesser(32 * WIDTH, count - start);
        vec sum = splat(0);
        EACH_VECTOR(
            length,
            vec term = exponential(padded(load_some(row + start + i, n) - peak, n, splat(0)));
            sum += padded(term, n, splat(0)); if (out) store_some(out + start + i, term, n));
        total += collapse(plus, sum);
    }
    return (scalar)total;
}

TN_INLINE void scaled_softmax(scalar *out, const scalar *row, int64_t count, scalar scale) {
    scalar peak = row_peak(row, count);
    if (count <= WIDTH) {
        vec term = padded(exponential(padded(load_part(row, count) - peak, count, splat(0))), count,
                          splat(0));
        store_part(out, term * (scale / collapse(plus, term)), count);
        return;
    }
    scalar factor = scale / row_total(out, row, count, peak);
    EACH_VECTOR(count, store_some(out + i, load_some(out + i, n) * factor, n));
}

static void softmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++)
        scaled_softmax((scalar *)out + r * columns, (const scalar *)((const char *)in + r * pitch),
                       columns, 1);
}

static void log_softmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        const scalar *row = (const scalar *)((const char *)in + r * pitch);
        scalar *result = (scalar *)out + r * columns;
        scalar peak = row_peak(row, columns);
        scalar log_total = LIBM(log)(row_total(NULL, row, columns, peak));
        EACH_VECTOR(columns, store_some(result + i, load_some(row + i, n) - peak - log_total, n));
    }
}

#endif
