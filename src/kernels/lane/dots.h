/* The matrix product as dot products, for a few rows against columns that are adjacent in memory.
 * It reads both operands in place, where the tile would have to transpose one. */
#ifndef TN_KERNELS_LANE_DOTS_H
#define TN_KERNELS_LANE_DOTS_H

#include "kernels/lane/move.h"

/* The sums, a vector of each row and one of a column must fit in 32 registers, or in 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define DOT_ROWS 6
#define EACH_DOTS(X) X(1) X(2) X(3) X(4) X(5) X(6)
#else
#define DOT_ROWS 3
#define EACH_DOTS(X) X(1) X(2) X(3)
#endif

typedef vec dot_sums[TN_DOT_ROWS][FEW];

TN_INLINE void dots_step(int rows, dot_sums sums, tn_block a, const scalar *const *columns,
                         int64_t k, int64_t n) {
    vec left[TN_DOT_ROWS];
    UNROLL
    for (int i = 0; i < rows; i++)
        left[i] = in_register(load_some((const scalar *)(a.data + i * a.row) + k, n));
    UNROLL
    for (int j = 0; j < FEW; j++) {
        vec right = load_some(columns[j] + k, n);
        right = rows > 1 ? in_register(right) : right;
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = multiply_add(left[i], right, sums[i][j]);
    }
}

/* Leaves each row's sums for a few columns merged in one vector. Past the `left` that there are,
 * the last column is done again. */
TN_INLINE void dots_group(int rows, vec partial[][FEWS], int group, const tn_tile *tile,
                          const char *column, int64_t left) {
    const scalar *columns[FEW];
    dot_sums sums;
    UNROLL
    for (int j = 0; j < FEW; j++) {
        columns[j] = (const scalar *)column;
        column += j + 1 < left ? tile->b.column : 0;
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][j] = splat(0);
    }
    EACH_VECTOR(tile->depth, dots_step(rows, sums, tile->a, columns, i, n));
    UNROLL
    for (int i = 0; i < rows; i++)
        partial[i][group] = merge_few(plus, sums[i], FEW, 1);
}

TN_INLINE vec dots_totals(const tn_tile *tile, const vec partial[FEWS], int row, int64_t first,
                          int64_t n) {
    vec totals = merge_few(plus, partial, FEWS, FEW) * (scalar)tile->alpha;
    if (tile->addend.data)
        totals =
            multiply_add(load_spaced((const scalar *)tn_block_at(tile->addend, row, first).data,
                                     tile->addend.column / SCALAR_BYTES, n),
                         splat((scalar)tile->beta), totals);
    return tile->rectify ? rectified(totals) : totals;
}

TN_INLINE void dots_store(const tn_tile *tile, vec totals, int row, int64_t first, int64_t n) {
    store_spaced((scalar *)tn_block_at(tile->out, row, first).data, tile->out.column / SCALAR_BYTES,
                 totals, n);
}

/* Finishes up to WIDTH columns of several rows, which in a swapped product lie side by side. */
static TN_NOINLINE void dots_finish(const tn_tile *tile, vec partial[][FEWS], int rows,
                                    int64_t first, int64_t n) {
    vec totals[TN_DOT_ROWS];
    bool transposes = tile->out.row == SCALAR_BYTES && rows * n >= 3 * WIDTH;
    for (int i = 0; i < rows; i++) {
        totals[i] = dots_totals(tile, partial[i], i, first, n);
        if (!transposes)
            dots_store(tile, totals[i], i, first, n);
    }
    if (transposes)
        move_transposed(tn_block_at(tile->out, 0, first).data, tile->out.column, (char *)totals,
                        VECTOR_BYTES, n, rows);
}

TN_INLINE void dots_run(int rows, const tn_tile *tile) {
    for (int64_t first = 0; first < tile->columns; first += WIDTH) {
        int64_t n = tn_lesser(WIDTH, tile->columns - first);
        const char *column = tn_block_at(tile->b, 0, first).data;
        vec partial[TN_DOT_ROWS][FEWS];
        int group = 0;
        for (; (group + 1) * FEW <= n; group++)
            dots_group(rows, partial, group, tile, column + group * FEW * tile->b.column, FEW);
        if (group * FEW < n) {
            dots_group(rows, partial, group, tile, column + group * FEW * tile->b.column,
                       n - group * FEW);
            group++;
        }
        for (; group < FEWS; group++)
            for (int i = 0; i < rows; i++)
                partial[i][group] = partial[i][0];
        if (rows == 1)
            dots_store(tile, dots_totals(tile, partial[0], 0, first, n), 0, first, n);
        else
            dots_finish(tile, partial, rows, first, n);
    }
}

#define DEFINE_DOTS(rows)                                   \
    static void dots_##rows(const tn_tile *restrict tile) { \
        dots_run(rows, tile);                               \
    }
EACH_DOTS(DEFINE_DOTS)

#define DOTS_ENTRY(rows) dots_##rows,

#endif
