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

/* Memory delivers four streams of a few pages up to 1.5 times as fast as one, so a long line is
 * read from all its quarters at once. They are `apart` elements apart, and what is left over
 * follows the last. For a line that is read straight through, `apart` is 0. */
TN_INLINE int64_t quarter_of(int64_t count) {
#ifdef COMPLEX_LANE
    count = 0;
#endif
    return count * (int64_t)sizeof(scalar) < 32 << 10 ? 0 : count / (4 * WIDTH) * WIDTH;
}

/* No accumulator takes more than 32 values in a row; longer lines are halved. */
#ifdef VECTOR_BYTES
#define INLINED_LINE (WIDTH * 4 * 32)
#define SHORT_LINE (8 * INLINED_LINE)

/* Takes four vectors at a time while there are that many, and moves `in` and `count` on. */
TN_INLINE vec fold_fours(combiner *combine, vec neutral, const scalar **in, int64_t *count,
                         int64_t apart) {
    vec parts[4] = {neutral, neutral, neutral, neutral};
    for (; *count >= 4 * WIDTH; *count -= 4 * WIDTH, *in += apart ? WIDTH : 4 * WIDTH) {
        UNROLL
        for (int j = 0; j < 4; j++)
            parts[j] = combine(parts[j], load(*in + j * (apart ? apart : WIDTH)));
    }
    return combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
}

TN_INLINE scalar fold_short(combiner *combine, scalar neutral, const scalar *in, int64_t count,
                            int64_t apart) {
    vec earlier = splat(neutral);
    bool several = count > INLINED_LINE;
    for (; count > INLINED_LINE; count -= INLINED_LINE)
        earlier = combine(
            earlier, fold_fours(combine, splat(neutral), &in, &(int64_t){INLINED_LINE}, apart));
    vec total = count >= 4 * WIDTH ? fold_fours(combine, splat(neutral), &in, &count, apart)
                                   : splat(neutral);
    total = several ? combine(earlier, total) : total;
    in += 3 * apart;
    EACH_VECTOR(count, total = combine(total, padded(load_some(in + i, n), n, splat(neutral))));
    return collapse(combine, total);
}
#elif defined(COMPLEX_LANE)
#define SHORT_LINE (16 * 32)
#define INLINED_LINE SHORT_LINE

/* Sums take sixteen numbers at a time, as independent reals. */
TN_INLINE scalar fold_short(combiner *combine, scalar neutral, const scalar *in, int64_t count,
                            int64_t apart) {
    (void)apart;
    scalar total = combine == plus ? neutral : in[--count];
    if (combine == plus && count >= 16) {
        typedef parameter reals
            __attribute__((vector_size(8 * sizeof(parameter)), aligned(1), may_alias));
        reals parts[4] = {{0}};
        for (; count >= 16; in += 16, count -= 16) {
            UNROLL
            for (int j = 0; j < 4; j++)
                parts[j] += ((const reals *)in)[j];
        }
        reals all = (parts[0] + parts[1]) + (parts[2] + parts[3]);
        total += pair((all[0] + all[2]) + (all[4] + all[6]), (all[1] + all[3]) + (all[5] + all[7]));
    }
    for (int64_t i = 0; i < count; i++)
        total = combine(total, in[i]);
    return total;
}
#else
#define SHORT_LINE INT64_MAX
#define INLINED_LINE 1024

TN_INLINE scalar fold_short(combiner *combine, scalar neutral, const scalar *in, int64_t count,
                            int64_t apart) {
    scalar total = neutral;
    for (int64_t i = 0; i < apart; i++)
        total = combine(total, combine(combine(in[i], in[i + apart]),
                                       combine(in[i + 2 * apart], in[i + 3 * apart])));
    for (int64_t i = 4 * apart; i < count; i++)
        total = combine(total, in[i]);
    return total;
}
#endif

TN_INLINE vec fold_four(combiner *combine, const scalar *in, int64_t pitch, int64_t n) {
    return combine(combine(load_some(in, n), load_some(row_at(in, pitch, 1), n)),
                   combine(load_some(row_at(in, pitch, 2), n), load_some(row_at(in, pitch, 3), n)));
}

/* Folds some rows into the totals so far, eight at a time. */
TN_INLINE vec fold_down(combiner *combine, vec total, const scalar *in, int64_t pitch, int64_t rows,
                        int64_t n) {
    for (; rows >= 8; rows -= 8, in = row_at(in, pitch, 8))
        total = combine(total, combine(fold_four(combine, in, pitch, n),
                                       fold_four(combine, row_at(in, pitch, 4), pitch, n)));
    if (rows >= 4)
        total = combine(total, fold_four(combine, in, pitch, n));
    for (int64_t row = rows & 4; row < rows; row++)
        total = combine(total, load_some(row_at(in, pitch, row), n));
    return total;
}

/* Streams through eight rows at a time while the totals stay in cache. Totals of a few vectors stay
 * in registers instead, but each takes a pass of its own down the rows. */
TN_INLINE void fold_rows(combiner *combine, scalar *restrict out, const scalar *in, int64_t pitch,
                         int64_t rows, int64_t columns) {
    int64_t row = 1;
    const bool streams = WIDTH == 1 || columns > (rows > 128 ? 4 : 8) * WIDTH;
    if (streams) {
        EACH_VECTOR(columns, store_some(out + i, load_some(in + i, n), n));
        for (; row + 8 <= rows; row += 8)
            EACH_VECTOR(columns, store_some(out + i,
                                            fold_down(combine, load_some(out + i, n),
                                                      row_at(in, pitch, row) + i, pitch, 8, n),
                                            n));
    }
    /* The compiler vectorises only an innermost loop. */
    for (; WIDTH == 1 && row < rows; row++)
        EACH_VECTOR(columns, store_some(out + i,
                                        combine(load_some(out + i, n),
                                                load_some(row_at(in, pitch, row) + i, n)),
                                        n));
    if (WIDTH > 1 && (row < rows || !streams))
        EACH_VECTOR(columns, store_some(out + i,
                                        fold_down(combine, load_some((streams ? out : in) + i, n),
                                                  row_at(in, pitch, row) + i, pitch, rows - row, n),
                                        n));
}

/* `neutral` may use the line `in`. */
#define DEFINE_FOLD(name, combine, neutral)                                                        \
    static scalar long_line_##name(const scalar *in, int64_t count, int64_t apart) {               \
        if (count <= SHORT_LINE)                                                                   \
            return fold_short(combine, neutral, in, count, apart);                                 \
        int64_t half = tn_round_up(count / 2, 4 * WIDTH);                                          \
        scalar halves[] = {long_line_##name(in, half, apart),                                      \
                           long_line_##name(in + (apart ? half / 4 : half), count - half, apart)}; \
        return fold_short(combine, neutral, halves, 2, 0);                                         \
    }                                                                                              \
    TN_INLINE scalar line_##name(const scalar *in, int64_t count) {                                \
        return count <= INLINED_LINE ? fold_short(combine, neutral, in, count, 0)                  \
                                     : long_line_##name(in, count, quarter_of(count));             \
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
#ifdef TAKES_TOTALS
DEFINE_FOLD(SUM, plus, 0)
DEFINE_FOLD(PROD, times, 1)
#endif
#ifndef COMPLEX_LANE
DEFINE_FOLD(MAX, larger, in[0])
DEFINE_FOLD(MIN, smaller, in[0])
#endif
// NOLINTEND(misc-no-recursion)

#ifdef VECTOR_BYTES
static bool all_finite(const void *in, int64_t count) {
    /* Times 0, a finite value gives a zero and any other gives NaN. */
    const scalar *values = in;
    mask seen = {0};
    for (; count >= 4 * WIDTH; count -= 4 * WIDTH, values += 4 * WIDTH)
        seen |= (mask)(load(values) * 0 + load(values + WIDTH) * 0) |
                (mask)(load(values + 2 * WIDTH) * 0 + load(values + 3 * WIDTH) * 0);
    EACH_VECTOR(count, seen |= (mask)(load_some(values + i, n) * 0));
    return !any(is_nan((vec)seen));
}
#endif

#endif
