/* The matrix product as dot products, for a few rows against columns that are adjacent in memory.
 * It reads both operands in place, where the tile would have to transpose one. */
#ifndef TN_KERNELS_LANE_DOTS_H
#define TN_KERNELS_LANE_DOTS_H

#include "kernels/lane/vector.h"

#define DOT_COLUMNS 4

typedef vec dot_sums[TN_DOT_ROWS][DOT_COLUMNS];

TN_INLINE void dots_step(int rows, dot_sums sums, tn_block a, const scalar *const *columns,
                         int64_t k, int64_t n) {
    UNROLL
    for (int j = 0; j < DOT_COLUMNS; j++) {
        vec right = load_some(columns[j] + k, n);
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = multiply_add(load_some((const scalar *)(a.data + i * a.row) + k, n), right,
                                      sums[i][j]);
    }
}

/* The totals of four vectors, sharing the shuffles between them. */
TN_INLINE void dots_collapse(scalar totals[DOT_COLUMNS], const vec sums[DOT_COLUMNS]) {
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
    memcpy(totals, &all, DOT_COLUMNS * sizeof *totals);
#else
    for (int j = 0; j < DOT_COLUMNS; j++)
        totals[j] = collapse(plus, sums[j]);
#endif
}

TN_INLINE void dots_finish(const tn_tile *tile, const scalar *totals, int64_t row, int64_t column,
                           int64_t count) {
    for (int64_t j = 0; j < count; j++) {
        scalar value = totals[j] * (scalar)tile->alpha;
        if (tile->addend.data)
            value += (scalar)tile->beta *
                     *(const scalar *)tn_block_at(tile->addend, row, column + j).data;
        *(scalar *)tn_block_at(tile->out, row, column + j).data =
            tile->rectify ? rectified(splat(value))[0] : value;
    }
}

TN_INLINE void dots_run(int rows, const tn_tile *shared) {
    const tn_tile tile = *shared;
    for (int64_t column = 0; column < tile.columns; column += DOT_COLUMNS) {
        int64_t count = tn_lesser(DOT_COLUMNS, tile.columns - column);
        const scalar *columns[DOT_COLUMNS];
        dot_sums sums;
        UNROLL
        for (int j = 0; j < DOT_COLUMNS; j++) {
            /* Past the edge, the last column is done again and dropped. */
            columns[j] =
                (const scalar *)tn_block_at(tile.b, 0, column + tn_lesser(j, count - 1)).data;
            UNROLL
            for (int i = 0; i < rows; i++)
                sums[i][j] = splat(0);
        }
        EACH_VECTOR(tile.depth, dots_step(rows, sums, tile.a, columns, i, n));
        UNROLL
        for (int i = 0; i < rows; i++) {
            scalar totals[DOT_COLUMNS];
            dots_collapse(totals, sums[i]);
            dots_finish(&tile, totals, i, column, count);
        }
    }
}

#define DEFINE_DOTS(rows)                          \
    static void dots_##rows(const tn_tile *tile) { \
        dots_run(rows, tile);                      \
    }
DEFINE_DOTS(1)
DEFINE_DOTS(2)
DEFINE_DOTS(3)
DEFINE_DOTS(4)

#endif
