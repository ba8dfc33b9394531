/* How a float product is cut up for our kernels. Whatever affects rounding depends on its shape and
 * strides alone, not on the threads. */
#ifndef TN_MATMUL_SCHEDULE_H
#define TN_MATMUL_SCHEDULE_H

#include "matmul/product.h"

typedef struct {
    const tn_kernels *kernels;
    const tn_lane *lane;
    int64_t size;          /* of an element */
    bool swapped;          /* runs as out^T = b^T @ a^T; the fields below describe that form */
    bool dots;             /* uses dot products instead of tiles */
    bool packs_a;          /* copies rows of a before use */
    bool packs_b;          /* copies each block of b into panels */
    bool packs_in_passing; /* leaves that to the first strip, where it can */
    bool stages_out;       /* builds each block of the result aside, and transposes it into place */
    bool prefetches;       /* the result is too large for the level 2 cache */
    bool reads_ahead;      /* the last strip over a block of b asks for the next block */
    bool splits_rows;      /* threads share out the rows, or else the columns */
    int vectors;           /* across a panel of b, which is one tile wide */
    int height;            /* of a tile, at most */
    int64_t packed_rows;   /* of a, at a time */
    int64_t depth_block;
    int64_t column_block;
    int64_t a_bytes, b_bytes, out_bytes; /* of scratch memory per thread */
} tn_schedule;

TN_INLINE tn_tile tn_tile_of(const tn_product *product) {
    return (tn_tile){.a = tn_block_at(product->a, 0, 0),
                     .b = tn_block_at(product->b, 0, 0),
                     .addend = {product->addend.data, product->addend.row, product->addend.column},
                     .out = tn_block_at(product->out, 0, 0),
                     .depth = product->depth,
                     .columns = product->columns,
                     .alpha = product->alpha,
                     .beta = product->beta,
                     .rectify = product->activation == TN_FN_RELU,
                     .repeats = 1};
}

/* The tile applies relu itself. */
TN_INLINE bool tn_activates_afterwards(const tn_product *product) {
    return product->activation != TN_NO_ACTIVATION && product->activation != TN_FN_RELU;
}

/* The width is a power of two. */
TN_INLINE int64_t tn_vectors_for(const tn_lane *lane, int64_t count) {
    return (count + lane->width - 1) >> __builtin_ctz((unsigned)lane->width);
}

/* The first `full` pieces have `size` things, and the rest one less. */
typedef struct {
    int64_t pieces;
    int64_t size;
    int64_t full;
} tn_cut;

/* Into the fewest pieces of at most `most`. Strips and panels are cut evenly, since a last one with
 * a row or two would run far below full speed. */
TN_INLINE tn_cut tn_cut_evenly(int64_t count, int64_t most) {
    if (count <= most)
        return (tn_cut){1, count, 1};
    int64_t pieces = tn_divide_up(count, most);
    /* Usually nothing has to wait for a second division. */
    int64_t size = TN_UNLIKELY(count <= (most - 1) * pieces) ? tn_divide_up(count, pieces) : most;
    return (tn_cut){pieces, size, count - (size - 1) * pieces};
}

/* The room for a packed panel, and for the vector that packing may write past it. */
TN_INLINE int64_t tn_panel_bytes(const tn_schedule *plan, int64_t width, int64_t depth) {
    return tn_round_up(width * depth * plan->size, TN_ALIGNMENT) + TN_ALIGNMENT;
}

/* Plans the product, and rewrites it in swapped form if the plan says so. */
void tn_schedule_product(tn_schedule *schedule, const tn_kernels *kernels, tn_product *product);

TN_INLINE int64_t tn_scratch_bytes(const tn_schedule *schedule) {
    return schedule->a_bytes + schedule->b_bytes + schedule->out_bytes;
}

/* Computes a scheduled product, or any range of its rows or columns, on this thread. */
void tn_run_schedule(const tn_schedule *schedule, const tn_product *product, char *scratch);

/* Whether a product is one block deep and too quick to be worth a plan or a second thread. */
bool tn_is_small_product(const tn_lane *lane, const tn_product *product);

/* Computes such a product. One with no activation afterwards may be repeated on operands that lie
 * `jumps` bytes apart. */
void tn_run_small(const tn_kernels *kernels, const tn_product *product, int64_t repeats,
                  const int64_t *jumps);

#endif
