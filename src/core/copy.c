#include "core/copy.h"

#include "core/walk.h"

#include <string.h>

/* Converts a block that fits a buffer in either dtype. */
static void convert_piece(const tn_kernels *kernels, tn_block to, tn_dtype to_dtype, tn_block from,
                          tn_dtype from_dtype, int64_t rows, int64_t columns) {
    tn_buffer gathered;
    tn_buffer converted;
    if (!tn_block_is_dense(from, from_dtype, rows, columns)) {
        tn_block dense = tn_dense_block(gathered.bytes, from_dtype, columns);
        tn_copy_block(kernels, dense.column, dense, from, rows, columns);
        from = dense;
    }
    bool direct = tn_block_is_dense(to, to_dtype, rows, columns);
    tn_caster(kernels, to_dtype, from_dtype)(direct ? to.data : converted.bytes, from.data,
                                             rows * columns);
    if (!direct)
        tn_copy_block(kernels, tn_element_size(to_dtype), to,
                      tn_dense_block(converted.bytes, to_dtype, columns), rows, columns);
}

void tn_convert_in_pieces(const tn_kernels *kernels, tn_block to, tn_dtype to_dtype, tn_block from,
                          tn_dtype from_dtype, int64_t rows, int64_t columns) {
    int64_t capacity =
        TN_BUFFER_BYTES / tn_larger(tn_element_size(to_dtype), tn_element_size(from_dtype));
    int64_t width = tn_lesser(columns, capacity);
    int64_t height = capacity / width;
    for (int64_t i = 0; i < rows; i += height)
        for (int64_t j = 0; j < columns; j += width)
            convert_piece(kernels, tn_block_at(to, i, j), to_dtype, tn_block_at(from, i, j),
                          from_dtype, tn_lesser(height, rows - i), tn_lesser(width, columns - j));
}

typedef struct {
    const tn_kernels *kernels;
    tn_dtype to;
    tn_dtype from;
    tn_walk walk;
} copy_job;

static void copy_part(void *argument, int part, int parts) {
    const copy_job *job = argument;
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, part, parts);
    while (tn_cursor_next(&at))
        tn_transfer(job->kernels, at.blocks[0], job->to, at.blocks[1], job->from, at.rows,
                    at.columns);
}

static void stream_part(void *argument, int part, int parts) {
    const copy_job *job = argument;
    tn_stream stream = {0};
    tn_held_block held;
    tn_hold_nothing(&held);
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, part, parts);
    while (tn_cursor_next(&at)) {
        bool ready =
            job->to == job->from && tn_block_is_dense(at.blocks[1], job->from, at.rows, at.columns);
        if (!ready && !tn_holds_block(&held, at.blocks[1], at.rows, at.columns))
            tn_transfer(job->kernels, tn_dense_block(held.buffer.bytes, job->to, at.columns),
                        job->to, at.blocks[1], job->from, at.rows, at.columns);
        /* A source that is streamed in place is being read all the time, and needs no asking. */
        const char *from = ready ? at.blocks[1].data : held.buffer.bytes;
        tn_stream_write(job->kernels, &stream, at.blocks[0].data, from,
                        (size_t)(at.rows * at.columns * tn_element_size(job->to)),
                        ready ? from : tn_beyond(&at, 1));
    }
    tn_stream_finish(&stream);
}

void tn_core_copy(tn_runtime *rt, const tn_array *to, const tn_array *from) {
    int64_t count = tn_count(&to->shape);
    int64_t size = tn_element_size(to->dtype);
    if (count == 0)
        return;
    int parts = tn_parts_nearby(rt, count * tn_larger(size, tn_element_size(from->dtype)),
                                TN_STREAM_PER_PART);
    if (parts == 1 && 2 * count * size < TN_STREAMED_BYTES && tn_is_dense(to) &&
        tn_is_dense(from)) {
        if (to->dtype == from->dtype)
            memcpy(to->data, from->data, (size_t)(count * size));
        else
            tn_caster(rt->kernels, to->dtype, from->dtype)(to->data, from->data, count);
        return;
    }
    copy_job job;
    job.kernels = rt->kernels;
    job.to = to->dtype;
    job.from = from->dtype;
    tn_walk_start(&job.walk, (const tn_array *[]){to, from}, 2);
    bool tiled = tn_walk_tile(&job.walk, 64, 64 * 64);
    bool streams = !tiled && tn_is_streamed(&job.walk, to);
    if (streams)
        tn_walk_limit(&job.walk, TN_BUFFER_BYTES / size);
    else if (!tiled)
        tn_walk_spread(&job.walk, parts);
    tn_parallel(streams ? stream_part : copy_part, &job, parts);
}

void tn_core_fill(tn_runtime *rt, const tn_array *to, double value) {
    _Alignas(16) char element[16];
    if (tn_count(&to->shape) == 1) {
        tn_caster(rt->kernels, to->dtype, TN_F64)(to->data, &value, 1);
        return;
    }
    tn_caster(rt->kernels, to->dtype, TN_F64)(element, &value, 1);
    tn_core_copy(rt, to, &(tn_array){element, to->dtype, to->shape, {0}});
}

static size_t bytes_of(const tn_array *array) {
    return (size_t)(tn_count(&array->shape) * tn_element_size(array->dtype));
}

bool tn_core_new(tn_runtime *rt, tn_array *array, tn_dtype dtype, const tn_shape *shape) {
    array->data =
        tn_allocate(rt, (size_t)(tn_row_major(shape, array->strides) * tn_element_size(dtype)));
    array->dtype = dtype;
    tn_copy_shape(&array->shape, shape);
    return array->data != NULL;
}

bool tn_core_duplicate(tn_runtime *rt, tn_array *copy, const tn_array *from, tn_dtype dtype) {
    if (!tn_core_new(rt, copy, dtype, &from->shape))
        return false;
    tn_core_copy(rt, copy, from);
    return true;
}

void tn_core_free(tn_runtime *rt, const tn_array *array) {
    if (array->data)
        tn_release(rt, array->data, bytes_of(array));
}

bool tn_all_halves_finite(const tn_kernels *kernels, const void *data, tn_dtype dtype,
                          int64_t count) {
    tn_buffer wide;
    const int64_t capacity = TN_BUFFER_BYTES / sizeof(float);
    for (int64_t i = 0; i < count; i += capacity) {
        int64_t length = tn_lesser(capacity, count - i);
        tn_caster(kernels, TN_F32, dtype)(wide.bytes, (const uint16_t *)data + i, length);
        if (!kernels->lanes[TN_F32]->all_finite(wide.bytes, length))
            return false;
    }
    return true;
}
