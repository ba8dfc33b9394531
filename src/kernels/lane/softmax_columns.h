/* Softmax down columns that lie side by side, a band of rows at a time. Each band is first shifted
 * by its own peaks, so it needs nothing from the others until it is scaled. */
#ifndef TN_KERNELS_LANE_SOFTMAX_COLUMNS_H
#define TN_KERNELS_LANE_SOFTMAX_COLUMNS_H

#include "kernels/lane/softmax.h"

/* row_total for each column. */
TN_INLINE void column_totals(tn_band band, scalar *out) {
    const scalar *in = band.in;
    const scalar *peaks = band.peaks;
    scalar *sums = band.sums;
    double totals[TN_STRIP_BYTES / SCALAR_BYTES];
    for (int64_t start = 0; start < band.rows; start += STRETCH / WIDTH) {
        EACH_VECTOR(band.columns, store(sums + i, splat(0)); (void)n);
        for (int64_t r = start; r < tn_lesser(start + STRETCH / WIDTH, band.rows); r++)
            EACH_VECTOR(band.columns, __builtin_prefetch(in + (r + 1) * band.pitch + i);
                        vec term = decay(load_some(in + r * band.pitch + i, n) - load(peaks + i));
                        store(sums + i, load(sums + i) + term);
                        if (out) store_some(out + r * band.pitch + i, term, n));
        for (int64_t j = 0; j < band.columns && band.rows > STRETCH / WIDTH; j++) {
            totals[j] = sums[j] + (start > 0 ? totals[j] : 0);
            sums[j] = (scalar)totals[j];
        }
    }
}

static void survey_band(const tn_band *given) {
    const tn_band band = *given;
    const scalar *x = band.in;
    scalar *peaks = band.peaks;
    /* A finite peak gives a band of nothing but -inf a sum of 0, and not of NaN. */
    EACH_VECTOR(band.columns, store(peaks + i, splat(-SCALAR_MAX)); (void)n);
    for (int64_t r = 0; r < band.rows; r++, x += band.pitch)
        EACH_VECTOR(band.columns, __builtin_prefetch(x + 2 * band.pitch + i);
                    store(peaks + i, above(load(peaks + i), load_some(x + i, n))));
    column_totals(band, band.logarithm ? NULL : band.out);
}

static void join_bands(const tn_band *first, int64_t bands, int64_t apart) {
    for (int64_t i = 0; i < first->columns; i += WIDTH) {
        scalar *peaks = (scalar *)first->peaks + i;
        scalar *sums = (scalar *)first->sums + i;
        vec peak = load(peaks);
        for (int64_t b = 1; b < bands; b++)
            peak = above(peak, load(peaks + b * apart));
        vec total = splat(0);
        for (int64_t at = 0; at < bands * apart; at += apart) {
            vec weight = bands > 1 ? decay(load(peaks + at) - peak) : splat(1);
            total = multiply_add(load(sums + at), weight, total);
            store(sums + at, weight);
            store(peaks + at, peak);
        }
        total = first->logarithm ? logarithm(total) : total;
        for (int64_t at = 0; at < bands * apart; at += apart)
            store(sums + at, first->logarithm ? total : load(sums + at) / total);
    }
}

static void finish_band(const tn_band *given) {
    const tn_band band = *given;
    const scalar *x = band.in;
    const scalar *peaks = band.peaks;
    const scalar *sums = band.sums;
    scalar *y = band.out;
    /* Backwards, since the last rows are still in cache. */
    for (int64_t at = (band.rows - 1) * band.pitch; at >= 0; at -= band.pitch)
        EACH_VECTOR(band.columns, __builtin_prefetch(y + at - band.pitch + i); store_some(
                        y + at + i,
                        band.logarithm ? load_some(x + at + i, n) - load(peaks + i) - load(sums + i)
                                       : load_some(y + at + i, n) * load(sums + i),
                        n));
}

#endif
