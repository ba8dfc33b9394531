#include "core/gather.h"

#include "core/copy.h"
#include "core/walk.h"

#include <inttypes.h>
#include <stdatomic.h>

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

enum { PICKED, INDICES, WHOLE };
enum { SHORT_ROW = 16 };

/* All three arrays have the shape of the picked elements, with zero strides where unaffected. */
typedef struct {
    const tn_kernels *kernels;
    tn_array picked, whole, indices;
    int64_t length, stride; /* of the indexed axis */
    bool scatters;
    int shared_axis; /* parts that differ along it never add into the same element */
    bool by_target;  /* instead, each part takes the rows whose index is in its range */
    atomic_bool refused;
} index_job;

static bool run_row(const index_job *job, const tn_index_run *run) {
    if (job->scatters)
        return job->kernels->lanes[job->picked.dtype]->add_at(run);
    int64_t size = tn_element_size(job->picked.dtype);
    if (run->indices.column != 0 || run->count < 8)
        return tn_copy_at(size, run);
    /* A strided row that one index picks goes two to five times as fast in vectors. */
    tn_block slice = {tn_indexed_element(run, 0), 0, run->whole.column};
    if (slice.data)
        tn_copy_block(job->kernels, size, run->picked, slice, 1, run->count);
    return slice.data != NULL;
}

/* A row with an index that is out of range falls to the first or the last part, which refuses it.
 */
static bool is_own_row(const tn_index_run *run, tn_range targets) {
    int64_t index = run->indices.column == 0 ? *(const int64_t *)run->indices.data : 0;
    index = tn_lesser(tn_larger(index < 0 ? index + run->length : index, 0), run->length - 1);
    return index >= targets.start && index < targets.stop;
}

static bool run_rows(const index_job *job, tn_index_run run, int64_t rows, tn_range targets) {
    for (; rows > 0; rows--) {
        if ((!job->by_target || is_own_row(&run, targets)) && !run_row(job, &run))
            return false;
        run.picked.data += run.picked.row;
        run.indices.data += run.indices.row;
        run.whole.data += run.whole.row;
    }
    return true;
}

static void index_part(void *argument, int part, int parts) {
    index_job *job = argument;
    tn_array arrays[] = {job->picked, job->indices, job->whole};
    for (size_t k = 0; parts > 1 && !job->by_target && k < TN_LENGTH(arrays); k++) {
        tn_range share = tn_share(job->picked.shape.dims[job->shared_axis], 1, part, parts);
        tn_narrow_axis(&arrays[k], job->shared_axis, share.start, share.stop - share.start, 1);
    }
    tn_walk walk;
    tn_cursor at;
    if (!tn_walk_start(&walk, (const tn_array *[]){&arrays[0], &arrays[1], &arrays[2]}, 3))
        return;
    tn_range targets = tn_share(job->length, 1, part, parts);
    int64_t size = tn_element_size(job->picked.dtype);
    const int64_t *down = walk.steps[walk.rank - 2];
    const int64_t *along = walk.steps[walk.rank - 1];
    /* A dense row that one index picks is copied as one element. */
    bool by_rows =
        !job->scatters && along[INDICES] == 0 && along[PICKED] == size && along[WHOLE] == size;
    /* Short rows are taken a column at a time, if that adds to each element in the same order. */
    bool by_columns = !by_rows && !job->by_target && walk.block_columns < SHORT_ROW &&
                      walk.block_rows > SHORT_ROW && (!job->scatters || down[WHOLE] != 0);
    if (by_columns)
        tn_walk_limit(&walk, walk.block_columns * 128);
    tn_cursor_start(&at, &walk, 0, 1);
    bool valid = true;
    while (valid && tn_cursor_next(&at)) {
        tn_index_run first = {at.blocks[PICKED], at.blocks[INDICES], at.blocks[WHOLE],
                              at.columns,        job->length,        job->stride};
        if (by_rows || by_columns)
            first = (tn_index_run){tn_block_transposed(first.picked),
                                   tn_block_transposed(first.indices),
                                   tn_block_transposed(first.whole),
                                   at.rows,
                                   job->length,
                                   job->stride};
        valid = by_rows ? tn_copy_at(at.columns * size, &first)
                        : run_rows(job, first, by_columns ? at.columns : at.rows, targets);
    }
    if (!valid)
        atomic_store(&job->refused, true);
}

/* Shares out the first axis that is long enough and, for sums, keeps the parts' targets apart. */
static int parts_for(tn_runtime *rt, index_job *job, bool by_element) {
    int64_t bytes = tn_count(&job->picked.shape) * tn_element_size(job->picked.dtype);
    int parts = tn_parts_nearby(rt, bytes, TN_STREAM_PER_PART / (by_element ? 2 : 1));
    for (int i = 0; i < job->picked.shape.rank && parts > 1; i++) {
        job->shared_axis = i;
        if (job->picked.shape.dims[i] >= 4 * parts &&
            (!job->scatters || tn_magnitude(job->whole.strides[i]) >= 16))
            return parts;
    }
    int last = job->picked.shape.rank - 1;
    job->by_target = parts > 1 && job->scatters && job->length >= parts &&
                     job->indices.strides[last] == 0 && job->picked.shape.dims[last] >= 16;
    return job->by_target ? parts : 1;
}

static tn_status run_indexed(tn_runtime *rt, const tn_array *picked, const tn_array *whole,
                             const tn_array *indices, tn_indexing indexing, bool scatters) {
    int axis = indexing.axis;
    int64_t length = whole->shape.dims[axis];
    tn_array checked = {0};
    /* The kernels read i64 indices in place, and check those that they use. */
    if (indices->dtype != TN_I64 || tn_count(&picked->shape) == 0) {
        if (!tn_core_positions(rt, &checked, indices, length, true, "index"))
            return rt->status;
        indices = &checked;
    }
    index_job job = {rt->kernels,
                     *picked,
                     {whole->data, whole->dtype, picked->shape, {0}},
                     {indices->data, TN_I64, picked->shape, {0}},
                     length,
                     tn_byte_stride(whole, axis),
                     scatters,
                     0,
                     false,
                     false};
    int added = picked->shape.rank - whole->shape.rank;
    for (int i = 0; i < whole->shape.rank; i++)
        if (i != axis)
            job.whole.strides[i < axis ? i : i + added] = whole->strides[i];
    for (int i = 0; i < indices->shape.rank; i++)
        job.indices.strides[indexing.along ? i : axis + i] = indices->strides[i];
    tn_parallel(index_part, &job, parts_for(rt, &job, indexing.along));
    tn_core_free(rt, &checked);
    /* Going through the indices again finds the first bad one, for the message. */
    if (atomic_load(&job.refused) &&
        tn_core_positions(rt, &checked, indices, length, true, "index"))
        tn_core_free(rt, &checked);
    return rt->status;
}

tn_status tn_core_gather(tn_runtime *rt, const tn_array *picked, const tn_array *source,
                         const tn_array *indices, tn_indexing indexing) {
    return run_indexed(rt, picked, source, indices, indexing, false);
}

tn_status tn_core_scatter_add(tn_runtime *rt, const tn_array *target, const tn_array *picked,
                              const tn_array *indices, tn_indexing indexing) {
    return run_indexed(rt, picked, target, indices, indexing, true);
}
