/* The iterator. It orders and merges the axes of arrays of one shape, and hands out two-dimensional
 * blocks, so that no other code loops over a variable number of axes. */
#ifndef TN_CORE_WALK_H
#define TN_CORE_WALK_H

#include "core/array.h"

#define TN_WALK_OPERANDS 4

typedef struct {
    int operands;
    int rank; /* at least 2: the last two axes are the rows and columns of the blocks */
    int64_t count;
    int64_t dims[TN_MAX_RANK];
    int64_t steps[TN_MAX_RANK][TN_WALK_OPERANDS]; /* in bytes */
    char *data[TN_WALK_OPERANDS];
    int64_t block_rows;
    int64_t block_columns;
} tn_walk;

/* Follows the memory order of the first array. Blocks start out as large as they can be. Returns
 * false if there are no elements. */
bool tn_walk_start(tn_walk *walk, const tn_array *const *arrays, int operands);

/* Cuts the blocks down to `capacity` elements, as whole rows if they fit. */
void tn_walk_limit(tn_walk *walk, int64_t capacity);

/* Cuts them down further, if need be, to give each of `parts` several. */
void tn_walk_spread(tn_walk *walk, int parts);

/* If an operand runs across the first one's order, switches to blocks of at most `capacity`
 * elements with about `rows` of that axis, so that both use whole cache lines. Returns whether it
 * did. */
bool tn_walk_tile(tn_walk *walk, int64_t rows, int64_t capacity);

TN_INLINE int64_t tn_walk_columns(const tn_walk *walk) {
    return walk->dims[walk->rank - 1];
}

TN_INLINE int64_t tn_walk_step(const tn_walk *walk, int operand) {
    return walk->steps[walk->rank - 1][operand];
}

typedef struct {
    tn_block blocks[TN_WALK_OPERANDS];
    int64_t rows;
    int64_t columns;

    const tn_walk *walk;
    int64_t left;
    bool started;
    int64_t index[TN_MAX_RANK];
} tn_cursor;

/* Places the cursor before one part's share of the blocks. */
void tn_cursor_start(tn_cursor *cursor, const tn_walk *walk, int part, int parts);

/* Moves to the next block by carrying the addresses forward; false after the last. */
bool tn_cursor_next(tn_cursor *cursor);

#endif
