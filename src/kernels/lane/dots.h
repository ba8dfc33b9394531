/* The matrix product as dot products, for a few rows against columns that are adjacent in memory.
 * It reads both operands in place, where the tile would have to transpose one. */
#ifndef TN_KERNELS_LANE_DOTS_H
#define TN_KERNELS_LANE_DOTS_H

#include "kernels/lane/vector.h"

#define DOT_COLUMNS 4

/* The sums, a vector of each row and one of a column must fit in 32 registers, or in 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define DOT_ROWS 6
#define EACH_DOTS(X) X(1) X(2) X(3) X(4) X(5) X(6)
#else
#define DOT_ROWS 3
#define EACH_DOTS(X) X(1) X(2) X(3)
#endif

typedef scalar dot_totals __attribute__((vector_size(DOT_COLUMNS * SCALAR_BYTES)));
typedef word dot_mask __attribute__((vector_size(DOT_COLUMNS * SCALAR_BYTES)));

typedef vec dot_sums[TN_DOT_ROWS][DOT_COLUMNS];

TN_INLINE void dots_step(int rows, dot_sums sums, tn_block a, const scalar *const *columns,
                         int64_t k, int64_t n) {
    vec left[TN_DOT_ROWS];
    UNROLL
    for (int i = 0; i < rows; i++)
        left[i] = in_register(load_some((const scalar *)(a.data + i * a.row) + k, n));
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        vec right = in_register(load_some(columns[j] + k, n));
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = multiply_add(left[i], right, sums[i][j]);
    }
}

/* The totals of four vectors, sharing the shuffles between them. */
TN_INLINE void dots_collapse(dot_totals *totals, const vec sums[DOT_COLUMNS]) {
#if LANE_COUNT >= 4
#define ODD_FROM_SECOND(i) ((i) + ((i)&1) * LANE_COUNT)
#define ODD_PAIRS_FROM_SECOND(i) ((i) + ((i) >> 1 & 1) * LANE_COUNT)
    vec low =
        SHUFFLE(sums[0] + exchanged(sums[0], 1), sums[1] + exchanged(sums[1], 1), ODD_FROM_SECOND);
    vec high =
        SHUFFLE(sums[2] + exchanged(sums[2], 1), sums[3] + exchanged(sums[3], 1), ODD_FROM_SECOND);
    vec all = SHUFFLE(low + exchanged(low, 2), high + exchanged(high, 2), ODD_PAIRS_FROM_SECOND);
    UNROLL
    for (int64_t distance = 4; distance < WIDTH; distance *= 2)
        all += exchanged(all, distance);
    *totals = (dot_totals){all[0], all[1], all[2], all[3]};
#else
    for (int j = 0; j < DOT_COLUMNS; j++)
        (*totals)[j] = collapse(plus, sums[j]);
#endif
}

TN_INLINE void dots_finish(int rows, dot_sums sums, const tn_tile *tile, int64_t column,
                           int64_t count) {
    UNROLL
    for (int i = 0; i < rows; i++) {
        dot_totals totals = {0};
        dots_collapse(&totals, sums[i]);
        totals *= (scalar)tile->alpha;
        if (tile->addend.data) {
#define ADDEND(j) \
    *(const scalar *)tn_block_at(tile->addend, i, column + tn_lesser(j, count - 1)).data
            totals += (scalar)tile->beta * (dot_totals){LANES_4(ADDEND, 0)};
        }
        if (tile->rectify)
            totals = (dot_totals)((dot_mask)totals & ~(totals < 0));
        char *out = tn_block_at(tile->out, i, column).data;
        if (count == DOT_COLUMNS && tile->out.column == SCALAR_BYTES) {
            memcpy(out, &totals, sizeof totals);
            continue;
        }
        UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++)
            if (j < count)
                *(scalar *)(out + j * tile->out.column) = totals[j];
    }
}

TN_INLINE void dots_group(int rows, const tn_tile *tile, int64_t column, int64_t count) {
    const scalar *columns[DOT_COLUMNS];
    dot_sums sums;
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        /* Past the edge, the last column is done again and dropped. */
        columns[j] = (const scalar *)tn_block_at(tile->b, 0, column + tn_lesser(j, count - 1)).data;
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = splat(0);
    }
    EACH_VECTOR(tile->depth, dots_step(rows, sums, tile->a, columns, i, n));
    dots_finish(rows, sums, tile, column, count);
}

TN_INLINE void dots_run(int rows, const tn_tile *tile) {
    int64_t column = 0;
    for (; column + DOT_COLUMNS <= tile->columns; column += DOT_COLUMNS)
        dots_group(rows, tile, column, DOT_COLUMNS);
    if (column < tile->columns)
        dots_group(rows, tile, column, tile->columns - column);
}

#define DEFINE_DOTS(rows)                                   \
    static void dots_##rows(const tn_tile *restrict tile) { \
        dots_run(rows, tile);                               \
    }
EACH_DOTS(DEFINE_DOTS)

#define DOTS_ENTRY(rows) dots_##rows,

#endif
