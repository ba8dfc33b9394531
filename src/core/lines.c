#include "core/lines.h"

#include "core/copy.h"
#include "core/walk.h"

typedef struct {
    enum { RUNS_KERNEL, SORTS, RANKS } task;
    tn_rows_kernel *kernel;
    bool descending;
    tn_dtype reads, writes;

    const tn_kernels *kernels;
    const tn_array *in, *out;
    int axis;
    bool gathers;
    bool shares_line; /* the only one, between threads */
    tn_walk walk;
    char *scratch; /* per part: a batch of lines, their results, and room for ordering */
    int64_t in_bytes, out_bytes, part_bytes;
} line_job;

static void run_batch(const line_job *job, tn_block out, tn_block in, int64_t lines,
                      char *scratch) {
    int64_t length = job->in->shape.dims[job->axis];
    int64_t results = job->out->shape.dims[job->axis];
    if (job->gathers) {
        tn_block dense = tn_dense_block(scratch, job->reads, length);
        tn_transfer(job->kernels, dense, job->reads, in, job->in->dtype, lines, length);
        in = dense;
    }
    bool direct =
        job->writes == job->out->dtype && tn_block_is_dense(out, job->writes, lines, results);
    tn_block written =
        tn_dense_block(direct ? out.data : scratch + job->in_bytes, job->writes, results);
    char *room = scratch + job->in_bytes + job->out_bytes;
    if (job->task == RUNS_KERNEL)
        job->kernel(written.data, in.data, in.row, lines, length);
    for (int64_t i = 0; i < lines && job->task == SORTS; i++)
        job->kernels->lanes[job->reads]->sort(written.data + i * written.row, in.data + i * in.row,
                                              length, job->descending, room, job->shares_line);
    for (int64_t i = 0; i < lines && job->task == RANKS; i++)
        tn_rank_line(job->kernels, (int64_t *)written.data + i * results, results,
                     in.data + i * in.row, job->reads, length, job->descending, (uint64_t *)room);
    if (!direct)
        tn_transfer(job->kernels, out, job->out->dtype, written, job->writes, lines, results);
}

static void lines_part(void *argument, int part, int parts) {
    const line_job *job = argument;
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, part, parts);
    while (tn_cursor_next(&at)) {
        for (int64_t row = 0; row < at.rows; row++) {
            tn_block in = {tn_block_at(at.blocks[0], row, 0).data, at.blocks[0].column,
                           tn_byte_stride(job->in, job->axis)};
            tn_block out = {tn_block_at(at.blocks[1], row, 0).data, at.blocks[1].column,
                            tn_byte_stride(job->out, job->axis)};
            run_batch(job, out, in, at.columns, job->scratch + part * job->part_bytes);
        }
    }
}

static tn_status run_lines(tn_runtime *rt, line_job *job, const tn_array *out, const tn_array *in,
                           int axis) {
    tn_array starts[] = {*in, *out};
    starts[0].shape.dims[axis] = starts[1].shape.dims[axis] = 1;
    if (out->shape.dims[axis] == 0 ||
        !tn_walk_start(&job->walk, (const tn_array *[]){&starts[0], &starts[1]}, 2))
        return TN_OK;
    int64_t length = in->shape.dims[axis];
    int64_t line_bytes = length * tn_element_size(job->reads);
    int64_t result_bytes = out->shape.dims[axis] * tn_element_size(job->writes);
    int64_t bytes = job->walk.count * line_bytes;
    int64_t least = TN_STREAM_PER_PART / (job->kernel ? 1 : 4);
    int most = (int)tn_lesser(tn_most_parts(rt, bytes, least), job->walk.count);
    job->kernels = rt->kernels;
    job->in = in;
    job->out = out;
    job->axis = axis;
    job->gathers = !tn_lane_reads(job->reads, in->dtype) || in->strides[axis] != 1;
    /* Lines that cross the memory order are gathered several cache lines' worth at a time. */
    tn_walk_limit(&job->walk,
                  tn_larger(4 * TN_BUFFER_BYTES / line_bytes, in->strides[axis] != 1 ? 32
                                                              : job->gathers         ? 1
                                                                                     : 16));
    tn_walk_limit(&job->walk, tn_divide_up(job->walk.count, most));
    int64_t batch = job->walk.block_columns;
    bool stages = job->writes != out->dtype || out->strides[axis] != 1 ||
                  (batch > 1 && tn_walk_step(&job->walk, 1) != result_bytes);
    job->in_bytes = job->gathers ? tn_round_up(batch * line_bytes, TN_ALIGNMENT) : 0;
    job->out_bytes = stages ? tn_round_up(batch * result_bytes, TN_ALIGNMENT) : 0;
    int64_t room = job->task == SORTS ? 2 * line_bytes : 32 * length;
    job->part_bytes =
        job->in_bytes + job->out_bytes +
        (job->task == RUNS_KERNEL ? 0 : tn_round_up(room, TN_ALIGNMENT) + 3 * TN_ALIGNMENT);
    job->scratch = tn_allocate_many(rt, (size_t)most, (size_t)job->part_bytes);
    if (!job->scratch)
        return rt->status;
    int wanted = tn_parts_for(rt, bytes, least);
    int parts = (int)tn_lesser(wanted, most);
    job->shares_line = parts == 1 && wanted > 1;
    /* Lines that cross the memory order would be cut into slivers. */
    if (in->strides[axis] == 1)
        tn_walk_spread(&job->walk, parts);
    tn_parallel(lines_part, job, parts);
    tn_release(rt, job->scratch, (size_t)(most * job->part_bytes));
    return TN_OK;
}

tn_status tn_core_lines(tn_runtime *rt, const tn_array *out, const tn_array *in, int axis,
                        tn_rows_kernel *kernel, tn_dtype reads, tn_dtype writes) {
    line_job job = {.kernel = kernel, .reads = reads, .writes = writes};
    return run_lines(rt, &job, out, in, axis);
}

tn_status tn_core_sort(tn_runtime *rt, const tn_array *out, const tn_array *in, int axis,
                       bool descending, tn_dtype lane) {
    line_job job = {.task = SORTS, .descending = descending, .reads = lane, .writes = lane};
    return run_lines(rt, &job, out, in, axis);
}

tn_status tn_core_rank(tn_runtime *rt, const tn_array *out, const tn_array *in, int axis,
                       bool descending) {
    line_job job = {.task = RANKS, .descending = descending, .writes = TN_I64};
    job.reads =
        rt->kernels->lanes[in->dtype == TN_BOOL || in->dtype == TN_U8 ? TN_I32 : in->dtype]->dtype;
    return run_lines(rt, &job, out, in, axis);
}
