/* The indexed product of convolutions, in register tiles that run across the channels. */
#ifndef TN_KERNELS_LANE_TRAINING_INDEXED_H
#define TN_KERNELS_LANE_TRAINING_INDEXED_H

#include "kernels/lane/training/tuning.h"

#if defined(__AVX512F__) || defined(__aarch64__)
#define INDEXED_VECTORS 4
#else
#define INDEXED_VECTORS 2
#endif

enum {
    INDEXED_ROWS = 9,
    INDEXED_PANEL_BYTES = 24 << 10 /* of b, which stay in the level 1 cache for all the rows */
};

/* Runs a statement for each vector j across a tile, of which n lanes are in use. */
#define ACROSS_TILE(...)                                            \
    UNROLL                                                          \
    for (int j = 0; j < vectors; j++) {                             \
        TN_UNUSED const int64_t n = j + 1 < vectors ? WIDTH : last; \
        __VA_ARGS__;                                                \
    }

/* A tile at the end computes its last row several times over, and stores it once. */
TN_INLINE void find_rows(int height, const scalar **a, const tn_indexed_product *p, int64_t first) {
    UNROLL
    for (int i = 0; i < height; i++)
        a[i] = (const scalar *)p->a + p->a_rows[tn_lesser(first + i, p->rows - 1)];
}

/* `column` is where the tile starts; only a diagonal product's tiles start anywhere but at 0. */
TN_INLINE void indexed_tile(int height, int vectors, int64_t last, bool diagonal,
                            const tn_indexed_product *p, const scalar *const *a, int64_t first,
                            int64_t column) {
    vec sums[INDEXED_ROWS][TN_TILE_VECTORS];
    vec bias[TN_TILE_VECTORS];
    ACROSS_TILE(bias[j] =
                    p->bias ? load_some((const scalar *)p->bias + column + j * WIDTH, n) : splat(0))
    UNROLL
    for (int i = 0; i < height; i++)
        ACROSS_TILE(sums[i][j] = bias[j])
    const scalar *b = (const scalar *)p->b + column;
    for (const int64_t *step = p->a_steps; step < p->a_steps + p->depth; step++, b += p->b_pitch) {
        vec right[TN_TILE_VECTORS];
        ACROSS_TILE(right[j] = in_register(load_some(b + j * WIDTH, n)))
        UNROLL
        for (int i = 0; i < height; i++)
            ACROSS_TILE(sums[i][j] = multiply_add(
                            diagonal ? load_some(a[i] + (*step + column + j * WIDTH), n)
                                     : splat(a[i][*step]),
                            right[j], sums[i][j]))
    }
    UNROLL
    for (int i = 0; i < height; i++) {
        if (first + i >= p->rows)
            break;
        scalar *out = (scalar *)p->out + p->out_rows[first + i] + column;
        if (p->adds)
            ACROSS_TILE(sums[i][j] += load_some(out + j * WIDTH, n))
        ACROSS_TILE(store_some(out + j * WIDTH, sums[i][j], n))
    }
}

TN_INLINE void indexed_panel(int height, int vectors, tn_indexed_product panel) {
    int64_t last = panel.columns - (vectors - 1) * WIDTH;
    for (int64_t first = 0; first < panel.rows; first += height) {
        const scalar *a[INDEXED_ROWS];
        find_rows(height, a, &panel, first);
        /* Masks cost little with AVX-512, so one version serves there. */
        if (VECTOR_BYTES < 64 && last == WIDTH)
            indexed_tile(height, vectors, WIDTH, false, &panel, a, first, 0);
        else
            indexed_tile(height, vectors, last, false, &panel, a, first, 0);
    }
}

TN_INLINE void diagonal_band(int height, int vectors, const tn_indexed_product *p, tn_range rows,
                             tn_range columns) {
    for (int64_t first = rows.start; first < rows.stop && columns.start < columns.stop;
         first += height) {
        const scalar *a[INDEXED_ROWS];
        find_rows(height, a, p, first);
        int64_t j = columns.start;
        for (; j + vectors * WIDTH <= columns.stop; j += vectors * WIDTH)
            indexed_tile(height, vectors, WIDTH, true, p, a, first, j);
        if (vectors == 1 && j < columns.stop)
            indexed_tile(height, 1, columns.stop - j, true, p, a, first, j);
    }
}

/* A wide tile takes whole cache lines, and has few rows to find. */
static void indexed_diagonal(const tn_indexed_product *product) {
    const tn_indexed_product p = *product;
    int64_t split = TUNED ? p.columns - p.columns % (TN_TILE_VECTORS * WIDTH) : 0;
    for (int64_t first = 0; first < p.rows; first += INDEXED_ROWS) {
        tn_range rows = {first, tn_lesser(first + INDEXED_ROWS, p.rows)};
        diagonal_band(3, TN_TILE_VECTORS, &p, rows, (tn_range){0, split});
        diagonal_band(TUNED ? INDEXED_ROWS : 3, 1, &p, rows, (tn_range){split, p.columns});
    }
}

#define DEFINE_PANEL(vectors, height)                                \
    static void indexed_##vectors(const tn_indexed_product *panel) { \
        indexed_panel(height, vectors, *panel);                      \
    }

DEFINE_PANEL(1, 8)
#if INDEXED_VECTORS == 4
DEFINE_PANEL(2, 8)
DEFINE_PANEL(3, 8)
DEFINE_PANEL(4, 6)
#define INDEXED_PANELS indexed_1, indexed_2, indexed_3, indexed_4
#else
DEFINE_PANEL(2, 6)
#define INDEXED_PANELS indexed_1, indexed_2
#endif

/* The size of the fewest equal pieces of at most `most`. */
TN_INLINE int64_t even_share(int64_t count, int64_t most) {
    return tn_divide_up(count, tn_divide_up(count, most));
}

static void indexed_product(const tn_indexed_product *product) {
    static void (*const panels[])(const tn_indexed_product *) = {INDEXED_PANELS};
    if (product->diagonal) {
        indexed_diagonal(product);
        return;
    }
    for (int64_t j = 0, width = 0; j < product->columns; j += width) {
        width = WIDTH * even_share(tn_divide_up(product->columns - j, WIDTH), INDEXED_VECTORS);
        int64_t depth =
            even_share(tn_larger(product->depth, 1), INDEXED_PANEL_BYTES / SCALAR_BYTES / width);
        tn_indexed_product panel = *product;
        panel.columns = tn_lesser(width, product->columns - j);
        panel.out = (scalar *)product->out + j;
        panel.bias = product->bias ? (const scalar *)product->bias + j : NULL;
        for (int64_t k = 0; k == 0 || k < product->depth; k += depth) {
            panel.depth = tn_lesser(depth, product->depth - k);
            panel.a_steps = product->a_steps + k;
            panel.b = (const scalar *)product->b + k * product->b_pitch + j;
            panels[(panel.columns - 1) / WIDTH](&panel);
            panel.bias = NULL;
            panel.adds = true;
        }
    }
}

#endif
