/* Softmax and what is built on it, a row at a time and shifted by the row's peak. */
#ifndef TN_KERNELS_LANE_SOFTMAX_H
#define TN_KERNELS_LANE_SOFTMAX_H

#include "kernels/lane/maths.h"
#include "kernels/lane/move.h"

/* May miss a NaN, which reaches the results through the exponentials all the same. */
TN_INLINE scalar row_peak(const scalar *row, int64_t count) {
    vec peak = splat(-INFINITY);
    vec other = peak;
    for (; count >= 2 * WIDTH; count -= 2 * WIDTH, row += 2 * WIDTH) {
        peak = above(peak, load(row));
        other = above(other, load(row + WIDTH));
    }
    EACH_VECTOR(count, peak = above(peak, padded(load_some(row + i, n), n, peak)));
    return collapse(above, above(peak, other));
}

/* A sum passes into f64 after this many terms, so that a long one stays accurate. */
#define STRETCH (32 * WIDTH)

/* The sum of exp(row - peak), whose terms also go to `out` unless it is NULL. Meanwhile memory has
 * nothing else to do, so it brings in the next row. */
TN_INLINE scalar row_total(scalar *out, const scalar *row, int64_t count, scalar peak,
                           int64_t pitch) {
    double total = 0;
    for (int64_t start = 0; start < count; start += STRETCH) {
        int64_t length = tn_lesser(STRETCH, count - start);
        vec sum = splat(0);
        EACH_VECTOR(length, __builtin_prefetch((const char *)(row + start + i) + pitch);
                    vec term = decay(padded(load_some(row + start + i, n) - peak, n, splat(0)));
                    sum += padded(term, n, splat(0));
                    if (out) store_some(out + start + i, term, n));
        total += collapse(plus, sum);
    }
    return (scalar)total;
}

TN_INLINE void scale_row(scalar *row, int64_t count, scalar factor) {
    EACH_VECTOR(count, store_some(row + i, load_some(row + i, n) * factor, n));
}

/* Rows up to this long are transposed, so that each lane of a vector works on a row of its own. */
#define SHORT_ROW (WIDTH + WIDTH / 2)

/* A lane per row: its peak, and the sum of exp(row - peak). */
typedef struct {
    vec peak;
    vec total;
} row_survey;

TN_INLINE row_survey survey_short_rows(scalar *out, const void *in, int64_t pitch, int64_t rows,
                                       int64_t columns, scalar scale) {
    vec terms[SHORT_ROW];
    for (int64_t j = 0; rows < WIDTH && j < columns; j++)
        terms[j] = splat(0);
    move_transposed((char *)terms, VECTOR_BYTES, in, pitch, columns, rows);
    row_survey found = {splat(-INFINITY), splat(0)};
    for (int64_t j = 0; j < columns; j++)
        found.peak = above(found.peak, terms[j]);
    for (int64_t j = 0; j < columns; j++)
        found.total += terms[j] = decay(terms[j] - found.peak);
    if (out) {
        vec factor = scale / found.total;
        for (int64_t j = 0; j < columns; j++)
            terms[j] *= factor;
        move_transposed((char *)out, columns * SCALAR_BYTES, (char *)terms, VECTOR_BYTES, rows,
                        columns);
    }
    return found;
}

/* Takes up to WIDTH rows; the other lanes get harmless values. Unless `out` is NULL, it gets dense
 * rows of scale * softmax. */
static row_survey survey_rows(scalar *out, const void *in, int64_t pitch, int64_t rows,
                              int64_t columns, scalar scale) {
    if (columns <= SHORT_ROW)
        return survey_short_rows(out, in, pitch, rows, columns, scale);
    row_survey found = {splat(1), splat(1)};
    for (int64_t r = 0; r < rows; r++) {
        const scalar *row = (const scalar *)((const char *)in + r * pitch);
        scalar peak = found.peak[r] = row_peak(row, columns);
        scalar total = found.total[r] =
            out ? row_total(out + r * columns, row, columns, peak, pitch)
                : row_total(NULL, row, columns, peak, pitch);
        if (out)
            scale_row(out + r * columns, columns, scale / total);
    }
    return found;
}

static void softmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t first = 0; first < rows; first += WIDTH)
        survey_rows((scalar *)out + first * columns, (const char *)in + first * pitch, pitch,
                    tn_lesser(WIDTH, rows - first), columns, 1);
}

static void softmax_slope(void *out, const void *result, const void *gradient, tn_range rows,
                          int64_t columns) {
    for (int64_t r = rows.start; r < rows.stop; r++) {
        const scalar *y = (const scalar *)result + r * columns;
        const scalar *g = (const scalar *)gradient + r * columns;
        double total = 0;
        for (int64_t start = 0; start < columns; start += STRETCH) {
            vec sum = splat(0);
            EACH_VECTOR(
                tn_lesser(STRETCH, columns - start),
                sum = multiply_add(load_some(y + start + i, n), load_some(g + start + i, n), sum));
            total += collapse(plus, sum);
        }
        EACH_VECTOR(columns, __builtin_prefetch(y + columns + i);
                    __builtin_prefetch(g + columns + i);
                    store_some((scalar *)out + r * columns + i,
                               load_some(y + i, n) * (load_some(g + i, n) - (scalar)total), n));
    }
}

static void log_softmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t first = 0; first < rows; first += WIDTH) {
        int64_t count = tn_lesser(WIDTH, rows - first);
        row_survey found =
            survey_rows(NULL, (const char *)in + first * pitch, pitch, count, columns, 1);
        vec logs = logarithm(found.total);
        for (int64_t r = 0; r < count; r++) {
            const scalar *row = (const scalar *)((const char *)in + (first + r) * pitch);
            scalar *result = (scalar *)out + (first + r) * columns;
            EACH_VECTOR(columns,
                        store_some(result + i, load_some(row + i, n) - found.peak[r] - logs[r], n));
        }
    }
}

#endif
