/* Copying, converting and filling, on any strides. Sources and destinations must not overlap. */
#ifndef TN_CORE_COPY_H
#define TN_CORE_COPY_H

#include "core/walk.h"

/* The size of the buffers through which elements are gathered and converted; several fit in the
 * level 1 cache. */
#define TN_BUFFER_BYTES 4096

typedef struct {
    _Alignas(TN_ALIGNMENT) char bytes[TN_BUFFER_BYTES];
} tn_buffer;

/* A block gathered into a buffer. A broadcast one comes from the same place again and again, and is
 * gathered only once. */
typedef struct {
    tn_buffer buffer;
    const char *source;
    int64_t rows;
    int64_t columns;
} tn_held_block;

TN_INLINE void tn_hold_nothing(tn_held_block *held) {
    held->source = NULL;
    held->rows = held->columns = 0;
}

/* If it returns false, the caller must fill the buffer with this block. */
TN_INLINE bool tn_holds_block(tn_held_block *held, tn_block block, int64_t rows, int64_t columns) {
    if (held->rows >= rows && held->source == block.data &&
        (held->columns == columns || (rows == 1 && held->columns > columns)))
        return true;
    held->source = block.data;
    held->rows = rows;
    held->columns = columns;
    return false;
}

/* A second thread pays for a pass over memory from about this many bytes each. Passes go by the
 * same figure as products, so that an array is shared out by each of them or by none. */
#define TN_STREAM_PER_PART (TN_RESIDENT_BYTES / 2)

/* Into how many parts to cut a pass over an array, as by tn_parts_nearby. */
TN_INLINE int tn_parts_over(tn_runtime *rt, const tn_array *array) {
    return tn_parts_nearby(rt, tn_count(&array->shape) * tn_element_size(array->dtype),
                           TN_STREAM_PER_PART);
}

/* Whether a pass over so many bytes is shared out even if the partner is far. */
TN_INLINE bool tn_is_shared_size(int64_t bytes) {
    return bytes >= 2 * TN_STREAM_PER_PART;
}

/* Into how many chunks of at most `most` to cut the outermost axis of `bytes` of elements, for sums
 * that must not depend on the threads. With an even number, two threads each keep to the half that
 * they have in other passes; fetching the other's can take several times as long. */
TN_INLINE int64_t tn_chunks_for(int64_t bytes, int64_t length, int64_t most) {
    int64_t chunks = tn_larger(tn_divide_up(length, most), 1);
    return tn_is_shared_size(bytes) ? tn_round_up(chunks, 2) : chunks;
}

/* The rows in each of those chunks, of which the last may be shorter. */
TN_INLINE int64_t tn_chunk_rows(const tn_array *array, int64_t rows, int64_t most) {
    int64_t bytes = tn_count(&array->shape) * tn_element_size(array->dtype);
    return tn_larger(tn_divide_up(rows, tn_chunks_for(bytes, rows, most)), 1);
}

/* A result this large would only push everything else out of the caches. Building it a buffer at a
 * time and streaming that out also saves reading the old contents. */
#define TN_STREAMED_BYTES (40 << 20)

/* The caches keep much of a result that is made from little, as by a fill, up to this size. */
#define TN_STREAMED_FILL_BYTES (2 * TN_STREAMED_BYTES)

/* For a walk that starts with `out`, whose blocks must be dense once they fit a buffer. Operands
 * that are not repeated push it out of the caches too. */
TN_INLINE bool tn_is_streamed(const tn_walk *walk, const tn_array *out) {
    int64_t size = tn_element_size(out->dtype);
    int64_t row = tn_walk_columns(walk) * size;
    int64_t written = walk->count * size;
    int64_t read = 0;
    for (int k = 1; k < walk->operands; k++)
        if (walk->steps[walk->rank - 2][k] != 0 || walk->count == tn_walk_columns(walk))
            read += walk->count * tn_lesser(tn_magnitude(tn_walk_step(walk, k)), 2 * size);
    bool large = 2 * read < written ? written + read >= TN_STREAMED_FILL_BYTES
                                    : written + read / 2 >= TN_STREAMED_BYTES;
    return large && tn_walk_step(walk, 0) == size &&
           (row >= TN_BUFFER_BYTES || walk->steps[walk->rank - 2][0] == row);
}

/* Where an operand's next block is likely to start. Only for prefetching. */
TN_INLINE const char *tn_beyond(const tn_cursor *at, int operand) {
    const tn_block *block = &at->blocks[operand];
    return block->data + (at->rows > 1 ? at->rows * block->row : at->columns * block->column);
}

TN_INLINE tn_block tn_dense_block(void *data, tn_dtype dtype, int64_t columns) {
    return (tn_block){data, columns * tn_element_size(dtype), tn_element_size(dtype)};
}

TN_INLINE bool tn_block_is_dense(tn_block block, tn_dtype dtype, int64_t rows, int64_t columns) {
    int64_t size = tn_element_size(dtype);
    return (block.column == size || columns == 1) && (block.row == columns * size || rows == 1);
}

/* Whether a lane's kernels can read this dtype as it is. */
TN_INLINE bool tn_lane_reads(tn_dtype lane, tn_dtype dtype) {
    return dtype == lane || (dtype == TN_BOOL && lane == TN_U8);
}

void tn_convert_in_pieces(const tn_kernels *kernels, tn_block to, tn_dtype to_dtype, tn_block from,
                          tn_dtype from_dtype, int64_t rows, int64_t columns);

/* Copies a block of any size, casting its elements. */
TN_INLINE void tn_transfer(const tn_kernels *kernels, tn_block to, tn_dtype to_dtype, tn_block from,
                           tn_dtype from_dtype, int64_t rows, int64_t columns) {
    if (to_dtype == from_dtype)
        tn_copy_block(kernels, tn_element_size(to_dtype), to, from, rows, columns);
    else if (tn_block_is_dense(to, to_dtype, rows, columns) &&
             tn_block_is_dense(from, from_dtype, rows, columns))
        tn_caster(kernels, to_dtype, from_dtype)(to.data, from.data, rows * columns);
    else
        tn_convert_in_pieces(kernels, to, to_dtype, from, from_dtype, rows, columns);
}

/* Copies between arrays of one shape, casting the elements. Zero strides become fills. */
void tn_core_copy(tn_runtime *rt, const tn_array *to, const tn_array *from);

void tn_core_fill(tn_runtime *rt, const tn_array *to, double value);

/* A row-major copy in a new heap block; false without memory. */
bool tn_core_duplicate(tn_runtime *rt, tn_array *copy, const tn_array *from, tn_dtype dtype);

/* A row-major array in a new heap block; false without memory. */
bool tn_core_new(tn_runtime *rt, tn_array *array, tn_dtype dtype, const tn_shape *shape);

/* Frees what the last two made. */
void tn_core_free(tn_runtime *rt, const tn_array *array);

bool tn_all_halves_finite(const tn_kernels *kernels, const void *data, tn_dtype dtype,
                          int64_t count);

/* For dense float or complex elements. */
TN_INLINE bool tn_core_all_finite(const tn_kernels *kernels, const void *data, tn_dtype dtype,
                                  int64_t count) {
    if (tn_is_half(dtype))
        return tn_all_halves_finite(kernels, data, dtype, count);
    return kernels->lanes[tn_real_dtype(dtype)]->all_finite(data, tn_is_complex(dtype) ? 2 * count
                                                                                       : count);
}

#endif
