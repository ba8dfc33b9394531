/* A recurrence's loop over time: each step is one matrix product and one pass over the gates.
 * Sequences are independent, so where there are enough, each thread takes its own from start to end
 * and never waits. Otherwise the threads share each step. */
#include "nn/recurrence.h"

enum { FEWEST_ROWS = 6, UNITS_PER_PART = 4096 };

typedef struct {
    const tn_unrolling *loop;
    tn_context *cx;
    const tn_training_kernels *kernels;
    const tn_array *weight;
    tn_gating_kernel *gates;
    tn_gating step; /* that the threads are sharing */
    /* Offsets for tn_indexed_product, or NULL if the threads share each step. */
    const int64_t *counting, *in_rows, *out_rows;
} unroll_job;

static char *at_step(tn_timeline timeline, int64_t step) {
    return timeline.data ? timeline.data + step * timeline.jump : NULL;
}

static void gates_part(void *argument, int part, int parts) {
    const unroll_job *job = argument;
    job->gates(&job->step, tn_share(job->loop->rows, 1, part, parts));
}

static void run_gates(unroll_job *job, const tn_gating *step, tn_range rows) {
    if (job->counting) {
        job->gates(step, rows);
        return;
    }
    job->step = *step;
    tn_parallel(gates_part, job,
                tn_parts_nearby(&job->cx->rt, job->loop->rows * step->width, UNITS_PER_PART));
}

/* out = in @ weight + bias, or backwards out += in @ weight. */
static void multiply(const unroll_job *job, void *out, void *in, tn_range rows) {
    const tn_array *weight = job->weight;
    bool backwards = job->loop->backwards;
    if (job->counting) {
        job->kernels->indexed_product(&(tn_indexed_product){.a = in,
                                                            .a_rows = job->in_rows + rows.start,
                                                            .a_steps = job->counting,
                                                            .b = weight->data,
                                                            .b_pitch = weight->strides[0],
                                                            .out = out,
                                                            .out_rows = job->out_rows + rows.start,
                                                            .rows = rows.stop - rows.start,
                                                            .columns = weight->shape.dims[1],
                                                            .depth = weight->shape.dims[0],
                                                            .bias = tn_elements(job->loop->bias),
                                                            .adds = backwards});
        return;
    }
    tn_array left = tn_dense_array(in, weight->dtype, &TN_SHAPE(rows.stop, weight->shape.dims[0]));
    tn_array sum = tn_dense_array(out, weight->dtype, &TN_SHAPE(rows.stop, weight->shape.dims[1]));
    tn_core_matmul(&job->cx->rt, &job->cx->matmul, &(tn_gemm){0, 0, 1, 1, TN_NO_ACTIVATION}, &sum,
                   &left, weight, backwards ? &sum : tn_array_of(job->loop->bias));
}

static void sequences_part(void *argument, int part, int parts) {
    unroll_job *job = argument;
    const tn_unrolling *loop = job->loop;
    tn_range rows = tn_share(loop->rows, 1, part, parts);
    tn_gating step = {.width = loop->width, .before = loop->first, .cell = loop->cell};
    for (int64_t i = 0; i < loop->steps && job->cx->rt.status == TN_OK; i++) {
        int64_t t = loop->backwards ? loop->steps - 1 - i : i;
        step.from_input = at_step(loop->from_input, t);
        step.from_hidden = at_step(loop->from_hidden, t);
        step.after = at_step(loop->states, t);
        step.saved = at_step(loop->saved, t);
        if (loop->backwards) {
            run_gates(job, &step, rows);
            multiply(job, step.before, step.from_hidden, rows);
        } else {
            multiply(job, step.from_hidden, step.before, rows);
            run_gates(job, &step, rows);
            step.before = step.after;
        }
    }
}

/* A copy whose rows are an odd number of cache lines apart, so that its columns spread over the
 * whole cache. */
static tn_tensor staged_weight(tn_context *cx, tn_tensor weight) {
    const tn_array *array = tn_array_of(weight);
    int64_t line = TN_ALIGNMENT / tn_element_size(array->dtype);
    int64_t pitch = (tn_divide_up(array->shape.dims[1], line) | 1) * line;
    tn_tensor room = tn_new(cx, array->dtype, &TN_SHAPE(array->shape.dims[0], pitch));
    tn_tensor copy = tn_slice(room, 1, 0, array->shape.dims[1], 1);
    tn_assign(copy, weight);
    return copy;
}

static const int64_t *multiples(tn_context *cx, int64_t count, int64_t step) {
    int64_t *table = tn_elements(tn_new(cx, TN_I64, &TN_SHAPE(count)));
    for (int64_t i = 0; i < count && cx->rt.status == TN_OK; i++)
        table[i] = i * step;
    return table;
}

tn_status tn_unroll(tn_context *cx, const tn_unrolling *loop) {
    /* Copying the weight pays only over a few steps. */
    bool long_enough = loop->steps > 2;
    const tn_array *given = tn_array_of(loop->weight);
    const tn_training_kernels *kernels = tn_training(cx, given->dtype);
    tn_gating_kernel *const gates[2][2] = {{kernels->gru, kernels->gru_slope},
                                           {kernels->lstm, kernels->lstm_slope}};
    unroll_job job = {.loop = loop,
                      .cx = cx,
                      .kernels = kernels,
                      .weight = long_enough ? tn_array_of(staged_weight(cx, loop->weight)) : given,
                      .gates = gates[loop->kind == TN_LSTM][loop->backwards]};
    int parts = 1;
    if (long_enough && loop->rows >= 2 * FEWEST_ROWS) {
        job.counting = multiples(cx, given->shape.dims[0], 1);
        job.in_rows = multiples(cx, loop->rows, given->shape.dims[0]);
        job.out_rows = multiples(cx, loop->rows, given->shape.dims[1]);
        parts = (int)tn_lesser(
            tn_parts_nearby(&cx->rt, loop->steps * loop->rows * loop->width, UNITS_PER_PART),
            loop->rows / FEWEST_ROWS);
    }
    tn_parallel(sequences_part, &job, parts);
    return cx->rt.status;
}
