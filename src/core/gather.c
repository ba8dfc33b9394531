#include "core/gather.h"

#include "core/copy.h"
#include "core/walk.h"

#include <inttypes.h>

bool tn_core_positions(tn_runtime *rt, tn_array *positions, const tn_array *indices, int64_t length,
                       bool from_end, const char *noun) {
    if (!tn_core_duplicate(rt, positions, indices, TN_I64))
        return false;
    int64_t *values = positions->data;
    int64_t count = tn_count(&indices->shape);
    /* The usual case, in a loop that vectorises: a sign bit shows any value outside the range. */
    uint64_t outside = 0;
    for (int64_t i = 0; i < count; i++)
        outside |= (uint64_t)values[i] | ((uint64_t)length - 1 - (uint64_t)values[i]);
    if (outside >> 63 == 0)
        return true;
    bool is_signed = !tn_is_unsigned(indices->dtype);
    int64_t wrap = from_end && is_signed ? length : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t given = values[i];
        values[i] = given < 0 ? given + wrap : given;
        if (TN_UNLIKELY((uint64_t)values[i] >= (uint64_t)length)) {
            bool negative = is_signed && given < 0;
            tn_raise(rt, TN_ERROR_ARGUMENT,
                     "%s %s%" PRIu64 ", at position %" PRId64
                     ", is out of range for an axis of size %" PRId64,
                     noun, negative ? "-" : "", negative ? -(uint64_t)given : (uint64_t)given, i,
                     length);
            tn_core_free(rt, positions);
            return false;
        }
    }
    return true;
}

typedef struct {
    const tn_kernels *kernels;
    tn_dtype dtype;
    tn_walk walk; /* over the picked elements, where they would be at index 0, and their offsets */
} index_job;

static void gather_part(void *argument, int part, int parts) {
    const index_job *job = argument;
    int64_t size = tn_element_size(job->dtype);
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, part, parts);
    while (tn_cursor_next(&at)) {
        for (int64_t row = 0; row < at.rows; row++) {
            tn_block picked = tn_block_at(at.blocks[0], row, 0);
            tn_block source = tn_block_at(at.blocks[1], row, 0);
            tn_block offsets = tn_block_at(at.blocks[2], row, 0);
            if (offsets.column == 0 && at.columns >= 8) {
                source.data += *(const int64_t *)offsets.data;
                tn_copy_block(job->kernels, size, picked, source, 1, at.columns);
            } else {
                tn_copy_from_offsets(size, picked.data, picked.column, source.data, source.column,
                                     offsets.data, offsets.column, at.columns);
            }
        }
    }
}

static void scatter_all(const index_job *job) {
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, 0, 1);
    while (tn_cursor_next(&at)) {
        for (int64_t row = 0; row < at.rows; row++) {
            tn_block picked = tn_block_at(at.blocks[0], row, 0);
            tn_block target = tn_block_at(at.blocks[1], row, 0);
            tn_block offsets = tn_block_at(at.blocks[2], row, 0);
            job->kernels->lanes[job->dtype]->add_at(target.data, target.column, offsets.data,
                                                    offsets.column, picked.data, picked.column,
                                                    at.columns);
        }
    }
}

static tn_status run_indexed(tn_runtime *rt, const tn_array *picked, const tn_array *whole,
                             const tn_array *indices, tn_indexing indexing, bool scatters) {
    int axis = indexing.axis;
    tn_array positions;
    if (!tn_core_positions(rt, &positions, indices, whole->shape.dims[axis], true, "index"))
        return rt->status;
    int64_t stride = tn_byte_stride(whole, axis);
    for (int64_t i = tn_count(&positions.shape) - 1; i >= 0; i--)
        ((int64_t *)positions.data)[i] *= stride;

    /* Both are spread over the shape of the picked elements, with zero strides where unaffected. */
    tn_array base = {whole->data, whole->dtype, picked->shape, {0}};
    tn_array offsets = {positions.data, TN_I64, picked->shape, {0}};
    int added = picked->shape.rank - whole->shape.rank;
    for (int i = 0; i < whole->shape.rank; i++)
        if (i != axis)
            base.strides[i < axis ? i : i + added] = whole->strides[i];
    for (int i = 0; i < positions.shape.rank; i++)
        offsets.strides[indexing.along ? i : axis + i] = positions.strides[i];

    index_job job;
    job.kernels = rt->kernels;
    job.dtype = picked->dtype;
    if (tn_walk_start(&job.walk, (const tn_array *[]){picked, &base, &offsets}, 3)) {
        if (scatters) {
            scatter_all(&job);
        } else {
            int parts = tn_parts_for(rt, job.walk.count * tn_element_size(job.dtype),
                                     TN_STREAM_PER_PART / 8);
            tn_walk_spread(&job.walk, parts);
            tn_parallel(gather_part, &job, parts);
        }
    }
    tn_core_free(rt, &positions);
    return TN_OK;
}

tn_status tn_core_gather(tn_runtime *rt, const tn_array *picked, const tn_array *source,
                         const tn_array *indices, tn_indexing indexing) {
    return run_indexed(rt, picked, source, indices, indexing, false);
}

tn_status tn_core_scatter_add(tn_runtime *rt, const tn_array *target, const tn_array *picked,
                              const tn_array *indices, tn_indexing indexing) {
    return run_indexed(rt, picked, target, indices, indexing, true);
}
