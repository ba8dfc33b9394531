/* How a float product is cut up for our kernels. Whatever affects rounding depends on its shape and
 * strides alone, not on the threads. */
#ifndef TN_MATMUL_SCHEDULE_H
#define TN_MATMUL_SCHEDULE_H

#include "matmul/product.h"

typedef struct {
    const tn_kernels *kernels;
    const tn_lane *lane;
    int64_t size;     /* of an element */
    bool swapped;     /* runs as out^T = b^T @ a^T; the fields below describe that form */
    bool dots;        /* uses dot products instead of tiles */
    bool packs_a;     /* copies each strip of a before use */
    bool packs_b;     /* copies each block of b into panels */
    bool stages_out;  /* builds each block of the result aside, and transposes it into place */
    bool splits_rows; /* threads share out the rows, or else the columns */
    int vectors;      /* across a panel of b, which is one tile wide */
    int height;       /* of a tile, at most */
    int64_t depth_block;
    int64_t column_block;
    int64_t a_bytes, b_bytes, out_bytes; /* of scratch memory per thread */
} tn_schedule;

/* Plans the product, and rewrites it in swapped form if the plan says so. */
void tn_schedule_product(tn_schedule *schedule, const tn_kernels *kernels, tn_product *product);

TN_INLINE int64_t tn_scratch_bytes(const tn_schedule *schedule) {
    return schedule->a_bytes + schedule->b_bytes + schedule->out_bytes;
}

/* Computes a scheduled product, or any range of its rows or columns, on this thread. */
void tn_run_schedule(const tn_schedule *schedule, const tn_product *product, char *scratch);

/* Whether a product is so small that tn_run_in_place can take it. */
bool tn_runs_in_place(const tn_schedule *schedule, const tn_product *product);

/* Computes `repeats` such products, whose operands lie at the given distances in bytes. */
void tn_run_in_place(const tn_schedule *schedule, const tn_product *product, int64_t repeats,
                     const int64_t jumps[TN_WALK_OPERANDS]);

#endif
