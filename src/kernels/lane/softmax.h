/* Softmax and what is built on it, a row at a time and shifted by the row's peak. */
#ifndef TN_KERNELS_LANE_SOFTMAX_H
#define TN_KERNELS_LANE_SOFTMAX_H

#include "kernels/lane/maths.h"
#include "kernels/lane/move.h"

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
    scalar factor = scale / row_total(out, row, count, peak);
    EACH_VECTOR(count, store_some(out + i, load_some(out + i, n) * factor, n));
}

/* Rows up to this long are transposed, so that each lane of a vector works on a row of its own. */
#define SHORT_ROW (WIDTH + WIDTH / 2)

typedef struct {
    vec peak;
    vec total;
    vec terms[SHORT_ROW]; /* exp(row - peak), of short rows only */
} row_group;

/* Takes up to WIDTH rows; the other lanes get harmless values. */
TN_INLINE void survey_rows(row_group *group, const void *in, int64_t pitch, int64_t rows,
                           int64_t columns) {
    if (columns > SHORT_ROW) {
        group->peak = group->total = splat(1);
        for (int64_t r = 0; r < rows; r++) {
            const scalar *row = (const scalar *)((const char *)in + r * pitch);
            scalar peak = group->peak[r] = row_peak(row, columns);
            group->total[r] = row_total(NULL, row, columns, peak);
        }
        return;
    }
    for (int64_t j = 0; j < columns; j += WIDTH) {
        vec square[LANE_COUNT];
        load_square(square, (tn_block){(char *)in + j * SCALAR_BYTES, SCALAR_BYTES, pitch},
                    tn_lesser(WIDTH, columns - j), rows);
        UNROLL
        for (int64_t i = 0; i < WIDTH; i++)
            if (j + i < columns)
                group->terms[j + i] = square[i];
    }
    vec peak = splat(-INFINITY);
    vec total = splat(0);
    for (int64_t j = 0; j < columns; j++)
        peak = above(peak, group->terms[j]);
    for (int64_t j = 0; j < columns; j++)
        total += group->terms[j] = exponential(group->terms[j] - peak);
    group->peak = peak;
    group->total = total;
}

static void scaled_softmax_rows(scalar *out, const void *in, int64_t pitch, int64_t rows,
                                int64_t columns, scalar scale) {
    for (int64_t r = 0; r < rows && columns > SHORT_ROW; r++)
        scaled_softmax(out + r * columns, (const scalar *)((const char *)in + r * pitch), columns,
                       scale);
    for (int64_t r = 0; r < rows && columns <= SHORT_ROW; r += WIDTH) {
        int64_t count = tn_lesser(WIDTH, rows - r);
        row_group group;
        survey_rows(&group, (const char *)in + r * pitch, pitch, count, columns);
        vec factor = scale / group.total;
        for (int64_t j = 0; j < columns; j++)
            group.terms[j] *= factor;
        move_transposed(
            (tn_block){(char *)(out + r * columns), columns * SCALAR_BYTES, SCALAR_BYTES},
            (tn_block){(char *)group.terms, SCALAR_BYTES, VECTOR_BYTES}, count, columns);
    }
}

static void softmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    scaled_softmax_rows(out, in, pitch, rows, columns, 1);
}

static void log_softmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t first = 0; first < rows; first += WIDTH) {
        int64_t count = tn_lesser(WIDTH, rows - first);
        row_group group;
        survey_rows(&group, (const char *)in + first * pitch, pitch, count, columns);
        vec logs = logarithm(group.total);
        for (int64_t r = 0; r < count; r++) {
            const scalar *row = (const scalar *)((const char *)in + (first + r) * pitch);
            scalar *result = (scalar *)out + (first + r) * columns;
            EACH_VECTOR(columns,
                        store_some(result + i, load_some(row + i, n) - group.peak[r] - logs[r], n));
        }
    }
}

#endif
