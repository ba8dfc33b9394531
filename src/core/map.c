#include "core/map.h"

#include "core/copy.h"
#include "core/reduce.h"
#include "core/walk.h"

typedef struct {
    const tn_kernels *kernels;
    const tn_stage *stages;
    int count;
    bool streams;
    tn_dtype dtypes[TN_WALK_OPERANDS]; /* the destination's, then the operands' */
    tn_walk walk;
} map_job;

/* A dense run of elements on its way through the stages, alternating between two buffers. */
typedef struct {
    tn_buffer buffers[2];
    char *data;
    tn_dtype dtype;
} running_value;

static char *spare_buffer(running_value *value) {
    return value->buffers[value->data == value->buffers[0].bytes].bytes;
}

static void convert(const tn_kernels *kernels, running_value *value, tn_dtype dtype,
                    int64_t count) {
    if (value->dtype == dtype)
        return;
    char *target = spare_buffer(value);
    tn_caster(kernels, dtype, value->dtype)(target, value->data, count);
    value->data = target;
    value->dtype = dtype;
}

static const void *fetch(const map_job *job, const tn_cursor *at, int operand, tn_held_block *held,
                         tn_buffer *spare) {
    tn_block block = at->blocks[operand];
    tn_dtype dtype = job->dtypes[operand];
    tn_dtype common = job->stages->common;
    tn_dtype lane = job->stages->lane;
    if (tn_lane_reads(lane, dtype) && tn_block_is_dense(block, dtype, at->rows, at->columns))
        return block.data;
    if (tn_holds_block(held, block, at->rows, at->columns))
        return held->buffer.bytes;
    if (tn_lane_reads(lane, common)) {
        lane = common;
    } else if (dtype != common) {
        tn_block rounded = tn_dense_block(spare->bytes, common, at->columns);
        tn_transfer(job->kernels, rounded, common, block, dtype, at->rows, at->columns);
        block = rounded;
        dtype = common;
    }
    tn_transfer(job->kernels, tn_dense_block(held->buffer.bytes, lane, at->columns), lane, block,
                dtype, at->rows, at->columns);
    return held->buffer.bytes;
}

static void run_stages(const map_job *job, const tn_cursor *at, const void **in,
                       running_value *value) {
    int64_t count = at->rows * at->columns;
    tn_dtype out_dtype = job->dtypes[0];
    const tn_stage *stage = job->stages;
    value->data = NULL;
    for (; stage < job->stages + job->count - 1; stage++) {
        value->data = spare_buffer(value);
        value->dtype = stage->written;
        stage->kernel(value->data, in, count, stage->alpha, stage->beta);
        /* Each result is rounded to its own dtype, as if it had been stored. */
        convert(job->kernels, value, stage->result, count);
        convert(job->kernels, value, stage[1].common, count);
        convert(job->kernels, value, stage[1].lane, count);
        in[0] = value->data;
    }
    if (!job->streams && stage->written == out_dtype && stage->result == out_dtype &&
        tn_block_is_dense(at->blocks[0], out_dtype, at->rows, at->columns)) {
        stage->kernel(at->blocks[0].data, in, count, stage->alpha, stage->beta);
        return;
    }
    value->data = spare_buffer(value);
    value->dtype = stage->written;
    stage->kernel(value->data, in, count, stage->alpha, stage->beta);
    if (stage->result != out_dtype || job->streams)
        convert(job->kernels, value, stage->result, count);
    if (job->streams) {
        job->kernels->lanes[TN_F32]->stream(at->blocks[0].data, value->data,
                                            count * tn_element_size(out_dtype));
        return;
    }
    tn_transfer(job->kernels, at->blocks[0], out_dtype,
                tn_dense_block(value->data, value->dtype, at->columns), value->dtype, at->rows,
                at->columns);
}

static void map_part(void *argument, int part, int parts) {
    const map_job *job = argument;
    tn_held_block held[TN_MAX_OPERANDS];
    running_value value;
    for (int i = 0; i < TN_MAX_OPERANDS; i++)
        held[i].source = NULL;
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, part, parts);
    while (tn_cursor_next(&at)) {
        const void *in[TN_MAX_OPERANDS];
        for (int i = 0; i < job->stages->operands; i++)
            in[i] = fetch(job, &at, i + 1, &held[i], value.buffers);
        run_stages(job, &at, in, &value);
    }
    if (job->streams)
        tn_stream_fence();
}

static tn_status check_integers(tn_runtime *rt, const tn_stage *stage, const tn_array *second) {
    tn_typing typing = tn_signatures[stage->function].typing;
    if ((typing != TN_TYPING_DIVIDE && typing != TN_TYPING_POWER) || tn_count(&second->shape) == 0)
        return TN_OK;
    double least = 0;
    tn_reduction reduction = {TN_FOLD_MIN, ~0U,
                              typing == TN_TYPING_DIVIDE ? TN_BOOL : second->dtype, false};
    if (tn_core_reduce(rt, &(tn_array){&least, TN_F64, TN_SCALAR, {0}}, second, &reduction))
        return rt->status;
    if (typing == TN_TYPING_DIVIDE && least == 0)
        return tn_raise(rt, TN_ERROR_ARGUMENT, "integer division by zero");
    if (typing == TN_TYPING_POWER && least < 0)
        return tn_raise(rt, TN_ERROR_ARGUMENT,
                        "integers cannot be raised to the negative power %.0f", least);
    return TN_OK;
}

/* Work in bytes streamed; a transcendental function costs about as much as four passes. */
static int parts_for(const tn_runtime *rt, const tn_stage *stages, int count, int64_t elements) {
    int64_t per_element = 0;
    for (int i = 0; i < count; i++) {
        bool costly = tn_signatures[stages[i].function].typing == TN_TYPING_INEXACT ||
                      stages[i].function == TN_FN_POW;
        per_element += tn_element_size(stages[i].lane) * (costly ? 4 : 1);
    }
    return tn_parts_for(rt, elements * tn_lesser(per_element, 64), TN_STREAM_PER_PART);
}

static void map_in_blocks(tn_runtime *rt, const tn_array *out, const tn_array *const *operands,
                          const tn_stage *stages, int count, bool direct) {
    map_job job;
    const tn_array *arrays[TN_WALK_OPERANDS] = {out};
    job.kernels = rt->kernels;
    job.stages = stages;
    job.count = count;
    job.dtypes[0] = out->dtype;
    for (int i = 0; i < stages->operands; i++) {
        arrays[i + 1] = operands[i];
        job.dtypes[i + 1] = operands[i]->dtype;
    }
    if (!tn_walk_start(&job.walk, arrays, stages->operands + 1))
        return;
    int parts = parts_for(rt, stages, count, job.walk.count);
    int64_t widest = 1;
    for (int i = 0; i < count; i++)
        widest = tn_larger(widest, tn_element_size(stages[i].lane));
    bool tiled = !direct && tn_walk_tile(&job.walk, widest <= 4 ? 32 : 16);
    job.streams =
        !tiled && out->dtype == stages[count - 1].result && tn_is_streamed(out, job.walk.count);
    for (int i = 0; i < stages->operands; i++)
        job.streams &= operands[i]->data != out->data;
    if (!tiled && (!direct || job.streams))
        tn_walk_limit(&job.walk, TN_BUFFER_BYTES / widest);
    tn_walk_spread(&job.walk, parts);
    tn_parallel(map_part, &job, parts);
}

tn_status tn_core_map(tn_runtime *rt, const tn_array *out, const tn_array *const *operands,
                      const tn_stage *stages, int count) {
    if (tn_is_exact(stages->common) && stages->operands == 2 &&
        check_integers(rt, stages, operands[1]))
        return rt->status;
    const void *in[TN_MAX_OPERANDS];
    bool direct = count == 1 && stages->written == out->dtype && stages->result == out->dtype &&
                  tn_is_dense(out);
    for (int i = 0; direct && i < stages->operands; i++) {
        direct = tn_lane_reads(stages->lane, operands[i]->dtype) && tn_is_dense(operands[i]);
        in[i] = operands[i]->data;
    }
    int64_t elements = tn_count(&out->shape);
    if (direct && elements < TN_STREAM_PER_PART / 32)
        stages->kernel(out->data, in, elements, stages->alpha, stages->beta);
    else
        map_in_blocks(rt, out, operands, stages, count, direct);
    return TN_OK;
}
