/* The register tile of the matrix product: one loop, specialised for each height and width. */
#ifndef TN_KERNELS_LANE_TILE_H
#define TN_KERNELS_LANE_TILE_H

#include "kernels/lane/vector.h"

/* clang-format off */
#define UP_TO_6_ROWS(X, vectors) \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#define UP_TO_8_ROWS(X, vectors) UP_TO_6_ROWS(X, vectors) X(7, vectors) X(8, vectors)

/* The sums, one row of b and one element of a must fit in 32 registers, or in 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TILE_VECTORS 4
#define TILE_ROWS {8, 8, 8, WIDEST_ROWS}
#define EACH_TILE(X) UP_TO_8_ROWS(X, 1) UP_TO_8_ROWS(X, 2) UP_TO_8_ROWS(X, 3) UP_TO_6_ROWS(X, 4)
#else
#define TILE_VECTORS 2
#define TILE_ROWS {8, WIDEST_ROWS}
#define EACH_TILE(X) UP_TO_8_ROWS(X, 1) UP_TO_6_ROWS(X, 2)
#endif
/* clang-format on */
#define WIDEST_ROWS 6

typedef vec tile_sums[TN_TILE_ROWS][TN_TILE_VECTORS];

/* Runs a statement for each register of a tile, with n lanes of vector j of row i in use. */
#define EACH_SUM(...)                                                   \
    UNROLL                                                              \
    for (int64_t i = 0; i < rows; i++) {                                \
        UNROLL                                                          \
        for (int64_t j = 0; j < vectors; j++) {                         \
            TN_UNUSED const int64_t n = j + 1 < vectors ? WIDTH : last; \
            __VA_ARGS__;                                                \
        }                                                               \
    }

/* Unless `ahead` is 0, it asks for two rows of the next strip of a, from that many bytes on. Unless
 * `coming` is NULL, it asks for a line of each row there. Unless `panel` is, it copies b there. */
TN_INLINE void tile_multiply(int rows, int vectors, int64_t last, tile_sums sums,
                             const tn_tile *tile, const char *a, const char *b, int64_t ahead,
                             const char *coming, scalar *panel) {
    const int64_t a_row = tile->a.row;
    const int64_t a_step = tile->a.column;
    const int64_t b_step = tile->b.row;
    for (int64_t k = tile->depth; k > 0; k--, a += a_step, b += b_step) {
        if (!__builtin_constant_p(ahead)) {
            __builtin_prefetch(a + ahead, 0, 2);
            __builtin_prefetch(a + ahead + rows / 2 * a_row, 0, 2);
        }
        if (coming) {
            __builtin_prefetch(coming, 0, 2);
            coming += tile->coming_pitch;
        }
        vec right[TN_TILE_VECTORS];
        UNROLL
        for (int j = 0; j < vectors; j++)
            right[j] = load_some((const scalar *)b + j * WIDTH, j + 1 < vectors ? WIDTH : last);
        UNROLL
        for (int j = 0; j < vectors && rows > 1; j++)
            right[j] = in_register(right[j]);
        if (panel) {
            UNROLL
            for (int j = 0; j < vectors; j++, panel += WIDTH)
                store(panel, right[j]);
        }
        EACH_SUM(sums[i][j] =
                     multiply_add(splat(*(const scalar *)(a + i * a_row)), right[j], sums[i][j]))
    }
}

TN_INLINE void tile_finish(int rows, int vectors, int64_t last, tile_sums sums, const tn_tile *tile,
                           int64_t repeat) {
    if (tile->alpha != 1)
        EACH_SUM(sums[i][j] *= (scalar)tile->alpha)
    if (tile->addend.data) {
        const char *addend = tile->addend.data + repeat * tile->addend_jump;
        const int64_t pitch = tile->addend.row;
        const vec beta = splat((scalar)tile->beta);
        if (tile->addend.column == 0) {
            EACH_SUM(sums[i][j] = multiply_add(splat(*(const scalar *)(addend + i * pitch)), beta,
                                               sums[i][j]))
        } else {
            EACH_SUM(sums[i][j] = multiply_add(
                         load_some((const scalar *)(addend + i * pitch) + j * WIDTH, n), beta,
                         sums[i][j]))
        }
    }
    if (tile->rectify)
        EACH_SUM(sums[i][j] = rectified(sums[i][j]))
    char *out = tile->out.data + repeat * tile->out_jump;
    const int64_t pitch = tile->out.row;
    EACH_SUM(store_some((scalar *)(out + i * pitch) + j * WIDTH, sums[i][j], n))
}

/* `last` is the number of columns in the last vector. */
TN_INLINE void tile_repeat(int rows, int vectors, int64_t last, const tn_tile *tile) {
    for (int64_t repeat = 0; repeat < tile->repeats; repeat++) {
        tile_sums sums;
        EACH_SUM(sums[i][j] = splat(0))
        const char *a = tile->a.data + repeat * tile->a_jump;
        const char *b = tile->b.data + repeat * tile->b_jump;
        /* The widest tiles take the large products, and masked loads from memory are slow. A tile
         * of two vectors has no loads to spare for prefetching. */
        if (vectors < TILE_VECTORS || last != WIDTH) {
            tile_multiply(rows, vectors, last, sums, tile, a, b, 0, NULL, NULL);
        } else if (VECTOR_BYTES == 32 && rows > 3 && tile->coming) {
            tile_multiply(rows, vectors, WIDTH, sums, tile, a, b, 0,
                          tile->coming + repeat * vectors * VECTOR_BYTES, NULL);
        } else if (VECTOR_BYTES == 32 && rows > 3 && tile->panels) {
            tile_multiply(rows, vectors, WIDTH, sums, tile, a, b, 0, NULL,
                          (scalar *)(tile->panels + repeat * tile->panel_jump));
        } else if (vectors == 2 || rows < WIDEST_ROWS || !tile->prefetches) {
            tile_multiply(rows, vectors, WIDTH, sums, tile, a, b, 0, NULL, NULL);
        } else {
            const char *out = tile->out.data + repeat * tile->out_jump;
            EACH_SUM(__builtin_prefetch(out + i * tile->out.row + j * VECTOR_BYTES, 1))
            tile_multiply(rows, vectors, WIDTH, sums, tile, a, b,
                          (rows + repeat % (rows / 2)) * tile->a.row, NULL, NULL);
        }
        tile_finish(rows, vectors, last, sums, tile, repeat);
    }
}

TN_INLINE void tile_run(int rows, int vectors, const tn_tile *tile) {
    int64_t last = tile->columns - (vectors - 1) * WIDTH;
    /* Masks cost little with AVX-512, so one version serves there. */
    if (VECTOR_BYTES < 64 && last == WIDTH)
        tile_repeat(rows, vectors, WIDTH, tile);
    else
        tile_repeat(rows, vectors, last, tile);
}

#define DEFINE_TILE(rows, vectors)                                \
    static void tile_##rows##_by_##vectors(const tn_tile *tile) { \
        tile_run(rows, vectors, tile);                            \
    }
EACH_TILE(DEFINE_TILE)

#define TILE_ENTRY(rows, vectors) [(vectors)-1][(rows)-1] = tile_##rows##_by_##vectors,

#endif
