/* Copying, filling and transposing in vectors. No value is computed with, so every bit survives. */
#ifndef TN_KERNELS_LANE_MOVE_H
#define TN_KERNELS_LANE_MOVE_H

#include "kernels/lane/across.h"

#define ZIP_LOW(i) ((i) / GROUP * GROUP + (i) % GROUP / 2 + (i) % 2 * LANE_COUNT)
#define ZIP_HIGH(i) (ZIP_LOW(i) + GROUP / 2)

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

/* Row i of `to` gets element i of each row of `from`. Pitches are in bytes. */
TN_INLINE void move_square(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                           int64_t rows, int64_t columns) {
    vec square[LANE_COUNT];
    UNROLL
    for (int j = 0; j < LANE_COUNT; j++)
        square[j] =
            j < columns ? load_some((const scalar *)(from + j * from_pitch), rows) : splat(0);
    transpose_square(square);
    UNROLL
    for (int i = 0; i < LANE_COUNT; i++)
        if (i < rows)
            store_some((scalar *)(to + i * to_pitch), square[i], columns);
}

/* Inlined into a loop, the 2 * WIDTH addresses would each become a loop variable, on the stack. */
static TN_NOINLINE void move_whole_square(char *to, int64_t to_pitch, const char *from,
                                          int64_t from_pitch) {
    move_square(to, to_pitch, from, from_pitch, WIDTH, WIDTH);
}

static TN_NOINLINE void move_part_square(char *to, int64_t to_pitch, const char *from,
                                         int64_t from_pitch, int64_t rows, int64_t columns) {
    move_square(to, to_pitch, from, from_pitch, rows, columns);
}

/* `rows` and `columns` are those of `to`. */
static void move_transposed(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                            int64_t rows, int64_t columns) {
    for (int64_t j = 0; j < columns; j += WIDTH) {
        for (int64_t i = 0; i < rows; i += WIDTH) {
            char *target = to + i * to_pitch + j * SCALAR_BYTES;
            const char *source = from + j * from_pitch + i * SCALAR_BYTES;
            if (i + WIDTH <= rows && j + WIDTH <= columns)
                move_whole_square(target, to_pitch, source, from_pitch);
            else
                move_part_square(target, to_pitch, source, from_pitch, tn_lesser(WIDTH, rows - i),
                                 tn_lesser(WIDTH, columns - j));
        }
    }
}

static void stream(char *to, const char *from, size_t bytes, const char *coming) {
#ifdef INTRINSIC
    for (size_t line = 0; line < bytes; line += TN_ALIGNMENT) {
        __builtin_prefetch(coming + line);
        UNROLL
        for (size_t i = line; i < line + TN_ALIGNMENT; i += VECTOR_BYTES)
            INTRINSIC(stream)((scalar *)(to + i), load((const scalar *)(from + i)));
    }
#else
    (void)coming;
    memcpy(to, from, bytes);
#endif
}

TN_INLINE void move_rows(const tn_block *to, const tn_block *from, int64_t stride, int64_t rows,
                         int64_t columns) {
    const int64_t to_pitch = to->row;
    const int64_t from_pitch = from->row;
    char *target = to->data;
    const char *source = from->data;
    for (int64_t row = 0; row < rows; row++) {
        scalar *out = (scalar *)(target + row * to_pitch);
        const scalar *in = (const scalar *)(source + row * from_pitch);
        scalar first;
        memcpy(&first, in, sizeof first);
#define MOVED(i, n) (stride ? load_spaced(in + (i)*stride, stride, n) : splat(first))
        if (columns < WIDTH) {
            store_part(out, MOVED(0, columns), columns);
            continue;
        }
        /* Stores that straddle cache lines take twice as long, so a long row gets in step. Its
         * first and last vectors overlap the others. */
        int64_t i =
            columns < 8 * WIDTH ? 0 : (int64_t)(-(uintptr_t)out % VECTOR_BYTES) / SCALAR_BYTES;
        if (i > 0)
            store(out, MOVED(0, WIDTH));
        for (; i + WIDTH < columns; i += WIDTH) {
            read_ahead(in + i * stride, stride);
            store(out + i, MOVED(i, WIDTH));
        }
        store(out + columns - WIDTH, MOVED(columns - WIDTH, WIDTH));
    }
}

/* Row by row, which the hardware prefetches. What a store writes past its row, the next mends. */
TN_INLINE void pack_vectors(int vectors, char *to, int64_t jump, int64_t width, tn_block from,
                            int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++, to += width * SCALAR_BYTES, from.data += from.row) {
        const scalar *in = (const scalar *)from.data;
        char *out = to;
        int64_t left = columns;
        for (; left >= vectors * WIDTH; left -= width, in += width, out += jump)
            for (int j = 0; j < vectors; j++)
                store((scalar *)out + j * WIDTH, load(in + j * WIDTH));
        for (; left > 0; left -= width, in += width, out += jump)
            EACH_VECTOR(tn_lesser(left, width), store((scalar *)out + i, load_some(in + i, n)));
    }
}

static void pack(char *to, int64_t jump, int64_t width, const tn_block *from, int64_t rows,
                 int64_t columns) {
    if (width <= WIDTH)
        pack_vectors(1, to, jump, width, *from, rows, columns);
    else if (width <= 2 * WIDTH)
        pack_vectors(2, to, jump, width, *from, rows, columns);
    else
        pack_vectors((int)tn_divide_up(width, WIDTH), to, jump, width, *from, rows, columns);
}

/* Rows this many bytes apart crowd into a few sets of the caches, where a line that a square has
 * written in part is lost before the rest follows. So they are put together elsewhere first. */
enum { CROWDED_PITCH = 1024 };

static TN_NOINLINE void move_by_lines(const tn_block *to, const tn_block *from, int64_t rows,
                                      int64_t columns) {
    enum { SIDE = TN_ALIGNMENT / SCALAR_BYTES };
    _Alignas(TN_ALIGNMENT) scalar lines[SIDE][SIDE];
    const tn_block staged = {(char *)lines, sizeof lines[0], SCALAR_BYTES};
    for (int64_t j = 0; j < columns; j += SIDE) {
        for (int64_t i = 0; i < rows; i += SIDE) {
            int64_t height = tn_lesser(SIDE, rows - i);
            int64_t length = tn_lesser(SIDE, columns - j);
            tn_block target = tn_block_at(*to, i, j);
            move_transposed(staged.data, staged.row, tn_block_at(*from, i, j).data, from->column,
                            height, length);
            move_rows(&target, &staged, 1, height, length);
        }
    }
}

static bool move(const tn_block *to, const tn_block *from, int64_t rows, int64_t columns) {
    if (to->column != SCALAR_BYTES)
        return false;
    if (from->column == SCALAR_BYTES)
        move_rows(to, from, 1, rows, columns);
    else if (from->column == 0)
        move_rows(to, from, 0, rows, columns);
    else if (from->column == 2 * SCALAR_BYTES && 2 * columns >= WIDTH)
        move_rows(to, from, 2, rows, columns);
    /* A square costs about as much as moving two of its rows one element at a time. */
    else if (from->row != SCALAR_BYTES ||
             tn_lesser(rows, WIDTH) * tn_lesser(columns, WIDTH) < 2 * WIDTH)
        return false;
    else if (VECTOR_BYTES < TN_ALIGNMENT && to->row % CROWDED_PITCH == 0 && rows > WIDTH)
        move_by_lines(to, from, rows, columns);
    else
        move_transposed(to->data, to->row, from->data, from->column, rows, columns);
    return true;
}

#endif
