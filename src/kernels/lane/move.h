/* Copying, filling and transposing in vectors. No value is computed with, so every bit survives. */
#ifndef TN_KERNELS_LANE_MOVE_H
#define TN_KERNELS_LANE_MOVE_H

#include "kernels/lane/vector.h"

/* Shuffles are cheapest within 16-byte groups, or of whole groups. */
#define GROUP (16 / SCALAR_BYTES)
#define GROUPS (LANE_COUNT / GROUP)
#define ZIP_LOW(i) ((i) / GROUP * GROUP + (i) % GROUP / 2 + (i) % 2 * LANE_COUNT)
#define ZIP_HIGH(i) (ZIP_LOW(i) + GROUP / 2)
#define EVEN_GROUPS(i) ((i) / GROUP * 2 * GROUP + (i) % GROUP)
#define ODD_GROUPS(i) (EVEN_GROUPS(i) + GROUP)

/* log2(n) perfect shuffles transpose n rows: first the elements in each group, then the groups. */
TN_INLINE void transpose_square(vec rows[LANE_COUNT]) {
    vec next[LANE_COUNT];
    UNROLL
    for (int round = 1; round < GROUP; round *= 2) {
        UNROLL
        for (int i = 0; i < LANE_COUNT; i += 2) {
            int from = i / GROUP * GROUP + i % GROUP / 2;
            next[i] = SHUFFLE(rows[from], rows[from + GROUP / 2], ZIP_LOW);
            next[i + 1] = SHUFFLE(rows[from], rows[from + GROUP / 2], ZIP_HIGH);
        }
        UNROLL
        for (int i = 0; i < LANE_COUNT; i++)
            rows[i] = next[i];
    }
    UNROLL
    for (int round = 1; round < GROUPS; round *= 2) {
        UNROLL
        for (int i = 0; i < LANE_COUNT / 2; i++) {
            next[i] = SHUFFLE(rows[EVEN_GROUPS(i)], rows[ODD_GROUPS(i)], EVEN_GROUPS);
            next[i + LANE_COUNT / 2] =
                SHUFFLE(rows[EVEN_GROUPS(i)], rows[ODD_GROUPS(i)], ODD_GROUPS);
        }
        UNROLL
        for (int i = 0; i < LANE_COUNT; i++)
            rows[i] = next[i];
    }
}

/* The rows of a block whose columns are dense, padded with zeros. */
TN_INLINE void load_square(vec square[LANE_COUNT], tn_block from, int64_t rows, int64_t columns) {
    UNROLL
    for (int j = 0; j < LANE_COUNT; j++)
        square[j] =
            j < columns ? load_some((const scalar *)(from.data + j * from.column), rows) : splat(0);
    transpose_square(square);
}

TN_INLINE void move_square(tn_block to, tn_block from, int64_t rows, int64_t columns) {
    vec square[LANE_COUNT];
    load_square(square, from, rows, columns);
    UNROLL
    for (int i = 0; i < LANE_COUNT; i++)
        if (i < rows)
            store_some((scalar *)(to.data + i * to.row), square[i], columns);
}

/* Inlined into a loop, the 2 * WIDTH addresses would each become a loop variable, on the stack. */
static __attribute__((noinline)) void move_whole_square(char *to, int64_t pitch, char *from,
                                                        int64_t step) {
    move_square((tn_block){to, pitch, SCALAR_BYTES}, (tn_block){from, SCALAR_BYTES, step}, WIDTH,
                WIDTH);
}

static __attribute__((noinline)) void
move_part_square(char *to, int64_t pitch, char *from, int64_t step, int64_t rows, int64_t columns) {
    move_square((tn_block){to, pitch, SCALAR_BYTES}, (tn_block){from, SCALAR_BYTES, step}, rows,
                columns);
}

static void move_transposed(tn_block to, tn_block from, int64_t rows, int64_t columns) {
    for (int64_t j = 0; j < columns; j += WIDTH) {
        for (int64_t i = 0; i < rows; i += WIDTH) {
            char *target = tn_block_at(to, i, j).data;
            char *source = tn_block_at(from, i, j).data;
            if (i + WIDTH <= rows && j + WIDTH <= columns)
                move_whole_square(target, to.row, source, from.column);
            else
                move_part_square(target, to.row, source, from.column, tn_lesser(WIDTH, rows - i),
                                 tn_lesser(WIDTH, columns - j));
        }
    }
}

static void stream(void *to, const void *from, int64_t bytes) {
    char *out = to;
    const char *in = from;
#ifdef INTRINSIC
    int64_t head = tn_lesser(bytes, (int64_t)(-(uintptr_t)out % TN_ALIGNMENT));
    int64_t body = (bytes - head) & -TN_ALIGNMENT;
    if (head)
        memcpy(out, in, (size_t)head);
    for (int64_t i = head; i < head + body; i += VECTOR_BYTES)
        INTRINSIC(stream)((scalar *)(out + i), load((const scalar *)(in + i)));
    out += head + body;
    in += head + body;
    bytes -= head + body;
#endif
    if (bytes)
        memcpy(out, in, (size_t)bytes);
}

static bool move(const tn_block *target, const tn_block *source, int64_t rows, int64_t columns) {
    const tn_block to = *target;
    const tn_block from = *source;
    if (to.column != SCALAR_BYTES)
        return false;
    if (from.column != SCALAR_BYTES && from.column != 0) {
        /* A square costs about as much as moving two of its rows one element at a time. */
        if (from.row != SCALAR_BYTES ||
            tn_lesser(rows, WIDTH) * tn_lesser(columns, WIDTH) < 2 * WIDTH)
            return false;
        move_transposed(to, from, rows, columns);
        return true;
    }
    for (int64_t row = 0; row < rows; row++) {
        scalar *out = (scalar *)(to.data + row * to.row);
        const scalar *in = (const scalar *)(from.data + row * from.row);
        if (from.column == 0) {
            scalar value;
            memcpy(&value, in, sizeof value);
            EACH_VECTOR(columns, store_some(out + i, splat(value), n));
        } else {
            EACH_VECTOR(columns, store_some(out + i, load_some(in + i, n), n));
        }
    }
    return true;
}

#endif
