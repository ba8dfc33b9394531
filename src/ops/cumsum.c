/* Running totals. */
#include "core/copy.h"
#include "core/lines.h"
#include "ops/ops.h"

static tn_status check(const tn_call *call, tn_array *output) {
    (void)call;
    output->dtype = tn_total_dtype(output->dtype);
    return TN_OK;
}

/* Narrower strips than this would have two threads write to the same cache lines all the time. */
enum { FEWEST_COLUMNS = 3, LEAST_STRIP = 128 };

/* Other passes share out rows, so sharing out columns pays only for this many times the work. */
enum { CROSSWISE = 48 };

/* Lines that lie side by side in memory, and are added up a row at a time. */
typedef struct {
    const tn_lane *lane;
    int64_t length, out_pitch, in_pitch;
    tn_walk starts;
} columns_job;

static void columns_part(void *argument, int part, int parts) {
    const columns_job *job = argument;
    tn_cursor at;
    tn_cursor_start(&at, &job->starts, part, parts);
    while (tn_cursor_next(&at))
        for (int64_t i = 0; i < at.rows; i++)
            job->lane->cumsum_down(
                &(tn_block){tn_block_at(at.blocks[0], i, 0).data, job->out_pitch, 0},
                &(tn_block){tn_block_at(at.blocks[1], i, 0).data, job->in_pitch, 0}, job->length,
                at.columns);
}

/* False if the lines do not lie so, or need converting. */
static bool run_columns(tn_runtime *rt, tn_array out, tn_array in, int axis) {
    columns_job job;
    job.lane = rt->kernels->lanes[out.dtype];
    job.length = in.shape.dims[axis];
    job.out_pitch = tn_byte_stride(&out, axis);
    job.in_pitch = tn_byte_stride(&in, axis);
    int64_t size = tn_element_size(out.dtype);
    out.shape.dims[axis] = in.shape.dims[axis] = 1;
    if (in.dtype != job.lane->dtype || job.length == 0 ||
        !tn_walk_start(&job.starts, (const tn_array *[]){&out, &in}, 2) ||
        tn_walk_step(&job.starts, 0) != size || tn_walk_step(&job.starts, 1) != size ||
        tn_walk_columns(&job.starts) < FEWEST_COLUMNS)
        return false;
    int64_t lines = job.starts.count;
    int64_t least = TN_STREAM_PER_PART * (lines == tn_walk_columns(&job.starts) ? CROSSWISE : 1);
    int64_t parts = tn_lesser(tn_parts_nearby(rt, lines * job.length * size, least),
                              tn_divide_up(lines, 2 * LEAST_STRIP - 1));
    int64_t strips = tn_round_up(tn_divide_up(lines, TN_CUMSUM_COLUMNS), parts);
    tn_walk_limit(&job.starts, tn_round_up(tn_divide_up(lines, strips), 16));
    tn_parallel(columns_part, &job, (int)parts);
    return true;
}

static tn_status run(const tn_call *call, const tn_array *output) {
    tn_runtime *rt = &call->cx->rt;
    const tn_array *input = tn_array_of(call->inputs[0]);
    int axis = *(const int *)call->attributes;
    const tn_lane *lane = rt->kernels->lanes[output->dtype];
    if (output->strides[axis] >= FEWEST_COLUMNS && run_columns(rt, *output, *input, axis))
        return TN_OK;
    return tn_core_lines(rt, output, input, axis, lane->cumsum, lane->dtype, lane->dtype);
}

static tn_status derive(const tn_call *call, tn_tensor gradient, const bool *needed,
                        tn_tensor *results) {
    (void)needed;
    int axis = *(const int *)call->attributes;
    results[0] = tn_flip(tn_cumsum(tn_flip(gradient, TN_AXES(axis)), axis), TN_AXES(axis));
    return TN_OK;
}

static const tn_op cumsum_op = {"tn_cumsum", check, run, derive, TN_OP_LINEAR, {TN_READS_NOTHING}};

static tn_tensor cumsum(tn_context *cx, tn_tensor t, int axis) {
    if (tn_resolve_axis(&cx->rt, tn_dims_of(t), &axis))
        return TN_NONE;
    return tn_run_op(cx, &cumsum_op, &t, 1, &axis, sizeof axis);
}

tn_tensor tn_cumsum(tn_tensor t, int axis) {
    TN_RETURN_IN_FRAME(cumsum(cx, t, axis), t);
}
