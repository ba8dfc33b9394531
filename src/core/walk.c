#include "core/walk.h"

#include <string.h>

static void swap_axes(tn_walk *walk, int a, int b) {
    int64_t size = walk->dims[a];
    walk->dims[a] = walk->dims[b];
    walk->dims[b] = size;
    for (int k = 0; k < TN_WALK_OPERANDS; k++) {
        int64_t step = walk->steps[a][k];
        walk->steps[a][k] = walk->steps[b][k];
        walk->steps[b][k] = step;
    }
}

static bool continues(const tn_walk *walk, int outer, int inner) {
    for (int k = 0; k < walk->operands; k++)
        if (walk->steps[outer][k] != walk->steps[inner][k] * walk->dims[inner])
            return false;
    return true;
}

static void merge_axes(tn_walk *walk) {
    int kept = 0;
    for (int i = 0; i < walk->rank; i++) {
        int64_t size = walk->dims[i];
        if (kept > 0 && continues(walk, kept - 1, i))
            size *= walk->dims[--kept];
        walk->dims[kept] = size;
        memmove(walk->steps[kept++], walk->steps[i], sizeof walk->steps[i]);
    }
    walk->rank = kept;
}

bool tn_walk_start(tn_walk *walk, const tn_array *const *arrays, int operands) {
    const tn_shape *shape = &arrays[0]->shape;
    walk->operands = operands;
    walk->count = tn_count(shape);
    walk->rank = 0;
    if (walk->count == 0)
        return false;
    for (int k = 0; k < operands; k++)
        walk->data[k] = arrays[k]->data;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 1)
            continue;
        int i = walk->rank++;
        walk->dims[i] = shape->dims[axis];
        for (int k = 0; k < TN_WALK_OPERANDS; k++)
            walk->steps[i][k] = k < operands ? tn_byte_stride(arrays[k], axis) : 0;
        for (; i > 0 && tn_magnitude(walk->steps[i - 1][0]) < tn_magnitude(walk->steps[i][0]); i--)
            swap_axes(walk, i - 1, i);
    }
    merge_axes(walk);
    for (; walk->rank < 2; walk->rank++) {
        walk->dims[walk->rank] = 1;
        memset(walk->steps[walk->rank], 0, sizeof walk->steps[0]);
        if (walk->rank == 1)
            swap_axes(walk, 0, 1);
    }
    walk->block_rows = walk->dims[walk->rank - 2];
    walk->block_columns = walk->dims[walk->rank - 1];
    return true;
}

void tn_walk_limit(tn_walk *walk, int64_t capacity) {
    if (walk->block_rows * walk->block_columns <= capacity)
        return;
    walk->block_columns = tn_lesser(walk->block_columns, capacity);
    walk->block_rows = capacity / walk->block_columns;
}

void tn_walk_spread(tn_walk *walk, int parts) {
    if (parts == 1)
        return;
    /* One long row is cut just once for each part; the C library copies long runs best. */
    int64_t pieces = walk->count == tn_walk_columns(walk) ? parts : 8 * parts;
    int64_t share = tn_divide_up(walk->count, pieces);
    tn_walk_limit(walk, share > 1024 ? tn_round_up(share, TN_ALIGNMENT) : share);
}

bool tn_walk_tile(tn_walk *walk, int64_t rows, int64_t capacity) {
    int last = walk->rank - 1;
    for (int k = 1; k < walk->operands; k++) {
        int best = last;
        for (int i = 0; i < last; i++)
            if (walk->steps[i][k] != 0 &&
                tn_magnitude(walk->steps[i][k]) < tn_magnitude(walk->steps[best][k]))
                best = i;
        if (best == last)
            continue;
        swap_axes(walk, best, last - 1);
        walk->block_rows =
            tn_lesser(walk->dims[last - 1], tn_larger(rows, capacity / walk->dims[last]));
        walk->block_columns = tn_lesser(walk->dims[last], capacity / walk->block_rows);
        return true;
    }
    return false;
}

TN_INLINE int64_t pace(const tn_walk *walk, int axis) {
    return axis == walk->rank - 1   ? walk->block_columns
           : axis == walk->rank - 2 ? walk->block_rows
                                    : 1;
}

TN_INLINE void move(tn_cursor *cursor, int axis, int64_t distance) {
    cursor->index[axis] += distance;
    for (int k = 0; k < cursor->walk->operands; k++)
        cursor->blocks[k].data += distance * cursor->walk->steps[axis][k];
}

void tn_cursor_start(tn_cursor *cursor, const tn_walk *walk, int part, int parts) {
    int last = walk->rank - 1;
    cursor->walk = walk;
    cursor->started = false;
    cursor->left = INT64_MAX;
    memset(cursor->index, 0, sizeof cursor->index);
    for (int k = 0; k < walk->operands; k++)
        cursor->blocks[k] =
            (tn_block){walk->data[k], walk->steps[last - 1][k], walk->steps[last][k]};
    if (parts == 1)
        return;
    int64_t blocks = 1;
    for (int i = 0; i <= last; i++)
        blocks *= tn_divide_up(walk->dims[i], pace(walk, i));
    tn_range share = tn_share(blocks, 1, part, parts);
    cursor->left = share.stop - share.start;
    for (int i = last; i >= 0; i--) {
        int64_t along = tn_divide_up(walk->dims[i], pace(walk, i));
        move(cursor, i, share.start % along * pace(walk, i));
        share.start /= along;
    }
}

bool tn_cursor_next(tn_cursor *cursor) {
    const tn_walk *walk = cursor->walk;
    int last = walk->rank - 1;
    if (cursor->left-- == 0)
        return false;
    for (int i = last; cursor->started; i--) {
        if (i < 0)
            return false;
        if (cursor->index[i] + pace(walk, i) < walk->dims[i]) {
            move(cursor, i, pace(walk, i));
            break;
        }
        move(cursor, i, -cursor->index[i]);
    }
    cursor->started = true;
    cursor->rows = tn_lesser(walk->block_rows, walk->dims[last - 1] - cursor->index[last - 1]);
    cursor->columns = tn_lesser(walk->block_columns, walk->dims[last] - cursor->index[last]);
    return true;
}
