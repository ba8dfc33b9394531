/* Strided copies, which depend on the size of an element and not on its dtype. */
#include "kernels/kernels.h"

#include <string.h>

/* In bytes: the rows worth a call into the C library where a lane could move them, and elsewhere.
 */
enum { CALL_WORTHY_ROW = 768, SHORT_ROW = 16 };
enum { LONG_ROW = 2048 }; /* too long to gain from being repeated in runs */

/* Calls function(size, ...) with the size as a constant, so that each memcpy becomes one move. */
#define WITH_CONSTANT_SIZE(function, size, ...) \
    ((size) == 4   ? function(4, __VA_ARGS__)   \
     : (size) == 8 ? function(8, __VA_ARGS__)   \
     : (size) == 1 ? function(1, __VA_ARGS__)   \
     : (size) == 2 ? function(2, __VA_ARGS__)   \
                   : function(16, __VA_ARGS__))

/* A dense row of such a size can travel as one element. */
TN_INLINE bool is_element_size(int64_t bytes) {
    return bytes <= 16 && (bytes & (bytes - 1)) == 0;
}

TN_INLINE void copy_elements(size_t size, tn_block to, tn_block from, int64_t rows,
                             int64_t columns) {
    int64_t step = (int64_t)size;
    for (int64_t i = 0; i < rows; i++) {
        char *restrict out = to.data + i * to.row;
        const char *restrict in = from.data + i * from.row;
        if (to.column == step && from.column == 0) {
            for (int64_t j = 0; j < columns; j++)
                memcpy(out + j * step, in, size);
        } else if (to.column == step && from.column == 2 * step) {
            for (int64_t j = 0; j < columns; j++)
                memcpy(out + j * step, in + j * 2 * step, size);
        } else if (to.column == step && from.column == -step) {
            int64_t j = 0;
            for (uint64_t eight; size == 1 && j + 8 <= columns; j += 8) {
                memcpy(&eight, in - j - 7, sizeof eight);
                eight = __builtin_bswap64(eight);
                memcpy(out + j, &eight, sizeof eight);
            }
            for (; j < columns; j++)
                memcpy(out + j * step, in - j * step, size);
        } else {
#pragma GCC unroll 4
            for (int64_t j = 0; j < columns; j++)
                memcpy(out + j * to.column, in + j * from.column, size);
        }
    }
}

/* Fills dense rows with copies of the first, in runs that double until they are long. */
static void repeat_row(char *first, int64_t bytes, int64_t rows) {
    for (int64_t done = bytes, run = bytes; done < rows * bytes; done += run) {
        run = tn_lesser(run < 2 * LONG_ROW ? done : run, rows * bytes - done);
        memcpy(first + done, first, (size_t)run);
    }
}

void tn_copy_block(const tn_kernels *kernels, int64_t size, tn_block to, tn_block from,
                   int64_t rows, int64_t columns) {
    if (rows > 1 && (columns == 1 || (to.row == size && to.column != size))) {
        to = tn_block_transposed(to);
        from = tn_block_transposed(from);
        int64_t swap = rows;
        rows = columns;
        columns = swap;
    }
    int64_t bytes = columns * size;
    bool dense_rows = to.column == size && from.column == size;
    if (dense_rows && to.row == bytes && from.row == bytes) {
        memcpy(to.data, from.data, (size_t)(rows * bytes));
        return;
    }
    if (dense_rows && to.row == bytes && from.row == 0 && bytes < LONG_ROW &&
        rows * bytes >= 8 * LONG_ROW) {
        memcpy(to.data, from.data, (size_t)bytes);
        repeat_row(to.data, bytes, rows);
        return;
    }
    if (dense_rows && is_element_size(bytes)) {
        size = bytes;
        to = tn_block_transposed(to);
        from = tn_block_transposed(from);
        columns = rows;
        rows = 1;
    } else if ((size == 4 || size == 8) && !(dense_rows && bytes >= CALL_WORTHY_ROW) &&
               kernels->lanes[size == 4 ? TN_F32 : TN_F64]->move(&to, &from, rows, columns)) {
        return;
    } else if (dense_rows && bytes >= SHORT_ROW) {
        for (int64_t i = 0; i < rows; i++)
            memcpy(to.data + i * to.row, from.data + i * from.row, (size_t)bytes);
        return;
    }
    WITH_CONSTANT_SIZE(copy_elements, size, to, from, rows, columns);
}

/* Each element of `size` bytes goes as its first and its last `piece`, which may overlap. */
TN_INLINE bool copy_ends_at(size_t piece, size_t size, tn_index_run run) {
    for (int64_t i = 0; i < run.count; i++) {
        const char *element = tn_indexed_element(&run, i);
        char *to = run.picked.data + i * run.picked.column;
        if (!element)
            return false;
        memcpy(to, element, piece);
        if (size > piece)
            memcpy(to + size - piece, element + size - piece, piece);
    }
    return true;
}

TN_INLINE bool copy_at(size_t size, tn_index_run run) {
    return copy_ends_at(size, size, run);
}

bool tn_copy_at(int64_t size, const tn_index_run *run) {
    if (is_element_size(size))
        return WITH_CONSTANT_SIZE(copy_at, size, *run);
    if (size < 8 || size > 64)
        return copy_at((size_t)size, *run);
    return size > 32   ? copy_ends_at(32, (size_t)size, *run)
           : size > 16 ? copy_ends_at(16, (size_t)size, *run)
                       : copy_ends_at(8, (size_t)size, *run);
}
