/* Where the largest or the least value of each row first stands. A NaN counts as both. */
#ifndef TN_KERNELS_LANE_EXTREMES_H
#define TN_KERNELS_LANE_EXTREMES_H

#include "kernels/lane/fold.h"

/* A branch per vector would be mispredicted in every line, so each stretch is searched whole. */
#ifdef VECTOR_BYTES
#define STRETCH (32 * WIDTH)

/* How far before the end of a full stretch the value first stands, or 0. */
TN_INLINE int64_t lead_of(const scalar *in, int64_t count, scalar value) {
    vec ahead = (scalar)STRETCH - lane_numbers();
    vec most_ahead = splat(0);
    EACH_VECTOR(count, most_ahead =
                           above(most_ahead, (vec)((mask)ahead & (load_some(in + i, n) == value)));
                ahead -= (scalar)WIDTH);
    return (int64_t)collapse(above, most_ahead);
}
#else
#define STRETCH 224

TN_INLINE int64_t lead_of(const scalar *in, int64_t count, scalar value) {
    scalar ahead = STRETCH;
    scalar most_ahead = 0;
    for (int64_t i = 0; i < count; i++, ahead--)
        most_ahead = larger(most_ahead, (scalar)(ahead & -(scalar)(in[i] == value)));
    return (int64_t)most_ahead;
}
#endif

/* The value must be in the line. */
TN_INLINE int64_t find(const scalar *in, int64_t count, scalar value) {
    int64_t start = 0;
    for (; !isnan((double)value) && start < count; start += STRETCH) {
        int64_t lead = lead_of(in + start, tn_lesser(STRETCH, count - start), value);
        if (lead > 0)
            return start + STRETCH - lead;
    }
    for (start = 0; start + 1 < count && !isnan((double)in[start]);)
        start++;
    return start;
}

#define PIECE (4 * STRETCH)
enum { MOST_EXTREMES = 64, CACHED_BYTES = 8 << 10 };

/* Finds the extremes of some rows and then their places, while the rows are still in the cache. */
static TN_NOINLINE void locate_in_short_rows(tn_rows_kernel *fold, int64_t *out, const void *in,
                                             int64_t pitch, int64_t rows, int64_t columns) {
    scalar extremes[MOST_EXTREMES];
    int64_t batch = tn_lesser(MOST_EXTREMES, CACHED_BYTES / (columns * SCALAR_BYTES) + 1);
    for (int64_t first = 0; first < rows; first += batch) {
        int64_t count = tn_lesser(batch, rows - first);
        fold(extremes, row_at(in, pitch, first), pitch, count, columns);
        for (int64_t i = 0; i < count; i++)
            out[first + i] = find(row_at(in, pitch, first + i), columns, extremes[i]);
    }
}

/* Each piece of the line gets its extreme, and only the first of the best pieces is read again. */
static int64_t locate_in_long_line(tn_rows_kernel *fold, const scalar *line, int64_t count) {
    scalar extremes[MOST_EXTREMES];
    int64_t start = 0;
    int64_t place = 0;
    while (count > PIECE) {
        int64_t piece = tn_round_up(tn_divide_up(count, MOST_EXTREMES), PIECE);
        int64_t whole = (count - 1) / piece;
        fold(extremes, line + start, piece * SCALAR_BYTES, whole, piece);
        fold(extremes + whole, line + start + whole * piece, 0, 1, count - whole * piece);
        locate_in_short_rows(fold, &place, extremes, 0, 1, whole + 1);
        start += place * piece;
        count = tn_lesser(piece, count - place * piece);
    }
    locate_in_short_rows(fold, &place, line + start, 0, 1, count);
    return start + place;
}

static TN_NOINLINE void locate(tn_rows_kernel *fold, int64_t *out, const void *in, int64_t pitch,
                               int64_t rows, int64_t columns) {
    if (columns <= PIECE)
        locate_in_short_rows(fold, out, in, pitch, rows, columns);
    for (int64_t row = 0; columns > PIECE && row < rows; row++)
        out[row] = locate_in_long_line(fold, row_at(in, pitch, row), columns);
}

static void argmax(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    locate(each_row_MAX, out, in, pitch, rows, columns);
}

static void argmin(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    locate(each_row_MIN, out, in, pitch, rows, columns);
}

#endif
