#include "core/map.h"

#include "core/copy.h"
#include "core/reduce.h"
#include "core/walk.h"

/* From this many bytes on, a row is worth a kernel call of its own. */
enum { LONG_ROW = 256 };

typedef struct {
    const tn_kernels *kernels;
    const tn_stage *stages;
    int count;
    bool streams;
    bool by_rows;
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

TN_INLINE void convert(const tn_kernels *kernels, running_value *value, tn_dtype dtype,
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
    tn_block block = tn_block_at(at->blocks[operand], 0, 0);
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
                       running_value *value, tn_stream *stream) {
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
        tn_stream_write(job->kernels, stream, at->blocks[0].data, value->data,
                        (size_t)(count * tn_element_size(out_dtype)), tn_beyond(at, 1));
        return;
    }
    tn_transfer(job->kernels, at->blocks[0], out_dtype,
                tn_dense_block(value->data, value->dtype, at->columns), value->dtype, at->rows,
                at->columns);
}

static bool reads_rows(const map_job *job, int operand) {
    return tn_lane_reads(job->stages->lane, job->dtypes[operand]) &&
           tn_walk_step(&job->walk, operand) == tn_element_size(job->dtypes[operand]);
}

/* One stage, a row at a time, which spares the gathering of operands whose rows are dense. */
static void run_rows(const map_job *job, const tn_cursor *at, tn_held_block *held,
                     tn_buffer *spare) {
    const tn_stage *stage = job->stages;
    const void *in[TN_MAX_OPERANDS];
    int64_t pitches[TN_MAX_OPERANDS];
    for (int i = 0; i < stage->operands; i++) {
        bool in_place = reads_rows(job, i + 1);
        in[i] = in_place ? at->blocks[i + 1].data : fetch(job, at, i + 1, &held[i], spare);
        pitches[i] = in_place ? at->blocks[i + 1].row : at->columns * tn_element_size(stage->lane);
    }
    for (int64_t row = 0; row < at->rows; row++) {
        const void *rows[TN_MAX_OPERANDS];
        for (int i = 0; i < stage->operands; i++)
            rows[i] = (const char *)in[i] + row * pitches[i];
        stage->kernel(tn_block_at(at->blocks[0], row, 0).data, rows, at->columns, stage->alpha,
                      stage->beta);
    }
}

static void map_part(void *argument, int part, int parts) {
    const map_job *job = argument;
    tn_held_block held[TN_MAX_OPERANDS];
    running_value value;
    tn_stream stream = {0};
    for (int i = 0; i < TN_MAX_OPERANDS; i++)
        tn_hold_nothing(&held[i]);
    tn_cursor at;
    tn_cursor_start(&at, &job->walk, part, parts);
    while (tn_cursor_next(&at)) {
        if (job->by_rows) {
            run_rows(job, &at, held, value.buffers);
            continue;
        }
        const void *in[TN_MAX_OPERANDS];
        for (int i = 0; i < job->stages->operands; i++)
            in[i] = fetch(job, &at, i + 1, &held[i], value.buffers);
        run_stages(job, &at, in, &value, &stream);
    }
    if (job->streams)
        tn_stream_finish(&stream);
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

/* Work that is not LIGHT takes about as long as memory does, or longer. HEAVY work also takes
 * longer than moving its elements to another core would. */
typedef enum { LIGHT, INLINE_MATHS, HEAVY } effort;

static effort effort_of(const tn_stage *stage) {
    switch (stage->function) {
    case TN_FN_EXP:
    case TN_FN_LOG:
    case TN_FN_LOG2:
    case TN_FN_ERF:
    case TN_FN_TANH:
    case TN_FN_LOGADDEXP:
    case TN_FN_ELU:
    case TN_FN_SIGMOID:
    case TN_FN_LOG_SIGMOID:
    case TN_FN_SOFTPLUS:
    case TN_FN_SILU:
    case TN_FN_GELU:
    case TN_FN_GELU_TANH:
    case TN_FN_ELU_SLOPE:
    case TN_FN_GELU_SLOPE:
    case TN_FN_GATE_SLOPE:
    case TN_FN_LOG_SOFTMAX_SLOPE:
        return stage->lane == TN_F32 ? INLINE_MATHS : HEAVY;
    case TN_FN_FLOOR_DIVIDE:
    case TN_FN_REMAINDER:
    case TN_FN_POW:
        return HEAVY;
    case TN_FN_RELU:
    case TN_FN_LEAKY_RELU:
        return LIGHT;
    default:
        return stage->function >= TN_FN_HYPOT && stage->function <= TN_FN_SOFTPLUS ? HEAVY : LIGHT;
    }
}

static bool writes_directly(const tn_stage *stages, int count, const tn_array *out) {
    return count == 1 && stages->written == out->dtype && stages->result == out->dtype;
}

static void map_in_blocks(tn_runtime *rt, const tn_array *out, const tn_array *const *operands,
                          const tn_stage *stages, int count) {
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
    int64_t widest = 1;
    int64_t most_effort = LIGHT;
    for (int i = 0; i < count; i++) {
        widest = tn_larger(widest, tn_element_size(stages[i].lane));
        most_effort = tn_larger(most_effort, effort_of(&stages[i]));
    }
    int parts = tn_parts_nearby(rt, job.walk.count * widest,
                                TN_STREAM_PER_PART / (count > 3 || most_effort == HEAVY ? 2 : 1));
    bool narrow = rt->kernels->lanes[TN_F32]->width < 16;
    int64_t capacity = TN_BUFFER_BYTES / widest;
    bool tiled = tn_walk_tile(&job.walk, tn_larger(TN_ALIGNMENT / widest, 8), capacity);
    bool large = !tiled && tn_is_streamed(&job.walk, out);
    /* Ordinary stores overlap with slow arithmetic, while streaming a buffer out holds it up. */
    job.streams = large && most_effort < (narrow ? INLINE_MATHS : HEAVY) &&
                  out->dtype == stages[count - 1].result;
    bool gathers = false;
    for (int i = 0; i < stages->operands; i++) {
        job.streams &= operands[i]->data != out->data;
        gathers |= !reads_rows(&job, i + 1);
    }
    job.by_rows = writes_directly(stages, count, out) && !job.streams &&
                  tn_walk_step(&job.walk, 0) == tn_element_size(out->dtype) &&
                  job.walk.block_columns * widest >= LONG_ROW && (tiled || !gathers);
    /* An array waits while a buffer is gathered, goes through a chain or is streamed out. Cores
     * with narrow vectors read only a little ahead meanwhile, so their turns are shorter. */
    if (large && narrow)
        capacity /= job.streams && !gathers ? 2 : 4;
    if (gathers || !job.by_rows)
        tn_walk_limit(&job.walk, capacity);
    tn_walk_spread(&job.walk, parts);
    tn_parallel(map_part, &job, parts);
}

TN_INLINE tn_status map(tn_runtime *rt, const tn_array *out, tn_array *fresh,
                        const tn_array *const *operands, const tn_stage *stages, int count) {
    if (tn_is_exact(stages->common) && stages->operands == 2 &&
        check_integers(rt, stages, operands[1]))
        return rt->status;
    const void *in[TN_MAX_OPERANDS];
    bool direct = writes_directly(stages, count, out) && (fresh || tn_is_dense(out));
    for (int i = 0; direct && i < stages->operands; i++) {
        direct = tn_lane_reads(stages->lane, operands[i]->dtype) && tn_is_dense(operands[i]);
        in[i] = operands[i]->data;
    }
    int64_t elements = tn_count(&out->shape);
    if (direct && elements < TN_STREAM_PER_PART / 16) {
        stages->kernel(out->data, in, elements, stages->alpha, stages->beta);
        return TN_OK;
    }
    if (fresh && !direct)
        tn_follow_order(fresh, operands, stages->operands);
    map_in_blocks(rt, out, operands, stages, count);
    return TN_OK;
}

tn_status tn_core_map(tn_runtime *rt, const tn_array *out, const tn_array *const *operands,
                      const tn_stage *stages, int count) {
    return map(rt, out, NULL, operands, stages, count);
}

tn_status tn_core_map_new(tn_runtime *rt, tn_array *out, const tn_array *const *operands,
                          const tn_stage *stages, int count) {
    return map(rt, out, out, operands, stages, count);
}
