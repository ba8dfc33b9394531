/* Sums, products and extremes along rows and across them, combined in trees to keep errors small.
 */
#ifndef TN_KERNELS_LANE_FOLD_H
#define TN_KERNELS_LANE_FOLD_H

#include <math.h>

typedef vec combiner(vec a, vec b);

#ifndef COMPLEX_LANE
TN_INLINE vec times(vec a, vec b) {
    return (vec)(a * b);
}
#endif

TN_INLINE const scalar *row_at(const void *in, int64_t pitch, int64_t row) {
    return (const scalar *)((const char *)in + row * pitch);
}

/* No accumulator takes more than 32 values in a row; longer lines are halved. */
#ifdef VECTOR_BYTES
#define SHORT_LINE (WIDTH * 4 * 32)

TN_INLINE scalar fold_short(combiner *combine, scalar neutral, const scalar *in, int64_t count) {
    vec total = splat(neutral);
    if (count >= 4 * WIDTH) {
        vec parts[4] = {total, total, total, total};
        for (; count >= 4 * WIDTH; count -= 4 * WIDTH, in += 4 * WIDTH) {
            UNROLL
            for (int j = 0; j < 4; j++)
                parts[j] = combine(parts[j], load(in + j * WIDTH));
        }
        total = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
    }
    EACH_VECTOR(count, total = combine(total, padded(load_some(in + i, n), n, splat(neutral))));
    return collapse(combine, total);
}
#elif defined(COMPLEX_LANE)
#define SHORT_LINE (8 * 32)

/* Sums take eight numbers at a time, as sixteen independent reals. */
TN_INLINE scalar fold_short(combiner *combine, scalar neutral, const scalar *in, int64_t count) {
    scalar total = combine == plus ? neutral : in[--count];
    if (combine == plus && count >= 8) {
        parameter parts[16] = {0};
        for (; count >= 8; in += 8, count -= 8) {
            UNROLL
            for (int j = 0; j < 16; j++)
                parts[j] += ((const parameter *)in)[j];
        }
        for (int j = 0; j < 8; j += 2)
            total += pair(parts[j] + parts[j + 8], parts[j + 1] + parts[j + 9]);
    }
    for (int64_t i = 0; i < count; i++)
        total = combine(total, in[i]);
    return total;
}
#else
#define SHORT_LINE INT64_MAX

TN_INLINE scalar fold_short(combiner *combine, scalar neutral, const scalar *in, int64_t count) {
    (void)neutral;
    scalar total = in[0];
    for (int64_t i = 1; i < count; i++)
        total = combine(total, in[i]);
    return total;
}
#endif

TN_INLINE vec fold_four(combiner *combine, const scalar *in, int64_t pitch, int64_t n) {
    return combine(combine(load_some(in, n), load_some(row_at(in, pitch, 1), n)),
                   combine(load_some(row_at(in, pitch, 2), n), load_some(row_at(in, pitch, 3), n)));
}

/* Streams through eight rows at a time while the totals stay in cache. */
TN_INLINE void fold_rows(combiner *combine, scalar *restrict out, const void *in, int64_t pitch,
                         int64_t rows, int64_t columns) {
    EACH_VECTOR(columns, store_some(out + i, load_some(row_at(in, pitch, 0) + i, n), n));
    int64_t row = 1;
    for (; row + 8 <= rows; row += 8) {
        const scalar *first = row_at(in, pitch, row);
        const scalar *fifth = row_at(in, pitch, row + 4);
        EACH_VECTOR(columns, vec eight = combine(fold_four(combine, first + i, pitch, n),
                                                 fold_four(combine, fifth + i, pitch, n));
                    store_some(out + i, combine(load_some(out + i, n), eight), n));
    }
    if (row < rows)
        EACH_VECTOR(columns, vec total = load_some(out + i, n);
                    for (int64_t r = row; r < rows; r++) total =
                        combine(total, load_some(row_at(in, pitch, r) + i, n));
                    store_some(out + i, total, n));
}

/* `neutral` may use the line `in`. */
#define DEFINE_FOLD(name, combine, neutral)                                                        \
    static scalar long_line_##name(const scalar *in, int64_t count) {                              \
        if (count <= SHORT_LINE)                                                                   \
            return fold_short(combine, neutral, in, count);                                        \
        int64_t half = tn_round_up(count / 2, 4 * WIDTH);                                          \
        scalar halves[] = {long_line_##name(in, half), long_line_##name(in + half, count - half)}; \
        return fold_short(combine, neutral, halves, 2);                                            \
    }                                                                                              \
    TN_INLINE scalar line_##name(const scalar *in, int64_t count) {                                \
        return count <= SHORT_LINE ? fold_short(combine, neutral, in, count)                       \
                                   : long_line_##name(in, count);                                  \
    }                                                                                              \
    static void each_row_##name(void *out, const void *in, int64_t pitch, int64_t rows,            \
                                int64_t columns) {                                                 \
        for (int64_t row = 0; row < rows; row++)                                                   \
            ((scalar *)out)[row] = line_##name(row_at(in, pitch, row), columns);                   \
    }                                                                                              \
    static void rows_##name(void *out, const void *in, int64_t pitch, int64_t rows,                \
                            int64_t columns) {                                                     \
        fold_rows(combine, out, in, pitch, rows, columns);                                         \
    }

// NOLINTBEGIN(misc-no-recursion): halving is at most 64 calls deep
DEFINE_FOLD(SUM, plus, 0)
DEFINE_FOLD(PROD, times, 1)
#ifndef COMPLEX_LANE
DEFINE_FOLD(MAX, larger, in[0])
DEFINE_FOLD(MIN, smaller, in[0])
#endif
// NOLINTEND(misc-no-recursion)

#ifdef VECTOR_BYTES
static bool all_finite(const void *in, int64_t count) {
    /* Times 0, a finite value gives a zero and any other gives NaN. */
    mask seen = {0};
    EACH_VECTOR(count, seen |= (mask)(load_some((const scalar *)in + i, n) * 0));
    return !any(is_nan((vec)seen));
}
#endif

#ifndef COMPLEX_LANE
/* Where an extreme of the line first stands. If the line has a NaN, its extremes are NaN. */
TN_INLINE int64_t find(const scalar *in, int64_t count, scalar extreme) {
    int64_t i = 0;
#ifdef VECTOR_BYTES
    while (i + WIDTH < count && !any((load(in + i) == extreme) | is_nan(load(in + i))))
        i += WIDTH;
#endif
    while (i + 1 < count && in[i] != extreme && !isnan((double)in[i]))
        i++;
    return i;
}

static void argmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        const scalar *line = row_at(in, pitch, row);
        ((int64_t *)out)[row] = find(line, columns, line_MAX(line, columns));
    }
}

static void argmin(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        const scalar *line = row_at(in, pitch, row);
        ((int64_t *)out)[row] = find(line, columns, line_MIN(line, columns));
    }
}
#endif

#endif
