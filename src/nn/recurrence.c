/* Each time step is one matrix product and one pass over the gates, forwards and backwards. */
#include "nn/recurrence.h"

#include <string.h>

enum {
    SAVED = TN_RECURRENCE_INPUTS, /* one more input, for the op to fill while recording */
    UNITS_PER_PART = 4096
};

typedef struct {
    tn_shape shape;
    tn_cell_kind kind;
    int64_t steps, rows, width;
} recurrence;

typedef struct {
    tn_gating step;
    tn_gating_kernel *kernel;
    int64_t rows;
} gating_job;

static void gating_part(void *argument, int part, int parts) {
    const gating_job *job = argument;
    job->kernel(&job->step, tn_share(job->rows, 1, part, parts));
}

static void run_gates(tn_runtime *rt, gating_job *job) {
    tn_parallel(gating_part, job, tn_parts_for(rt, job->rows * job->step.width, UNITS_PER_PART));
}

/* Where one step starts in a dense (T, N, ...). */
static char *at_step(tn_tensor t, int64_t step) {
    return (char *)tn_elements(t) + step * tn_byte_stride(tn_array_of(t), 0);
}

static tn_status run_steps(const tn_call *call, const tn_array *output) {
    const recurrence *layer = call->attributes;
    const tn_tensor *inputs = call->inputs;
    tn_context *cx = call->cx;
    const tn_training_kernels *kernels = tn_training(cx, output->dtype);
    tn_tensor weight = tn_transpose(inputs[TN_HIDDEN_WEIGHT], 0, 1);
    /* The product reads rows of the transposed weight fastest, which pays over a few steps. */
    if (layer->steps > 2)
        weight = tn_copy(weight);
    tn_tensor products =
        tn_new(cx, output->dtype, &TN_SHAPE(layer->rows, layer->kind * layer->width));
    if (cx->rt.status || tn_count(&output->shape) == 0)
        return cx->rt.status;
    tn_array hidden = *tn_array_of(inputs[TN_FIRST_HIDDEN]);
    gating_job job = {{.width = layer->width, .from_hidden = tn_elements(products)},
                      layer->kind == TN_GRU ? kernels->gru : kernels->lstm,
                      layer->rows};
    if (layer->kind == TN_LSTM) {
        job.step.cell = at_step(call->output, layer->steps);
        memcpy(job.step.cell, tn_elements(inputs[TN_FIRST_CELL]),
               (size_t)tn_byte_stride(output, 0));
    }
    for (int64_t t = 0; t < layer->steps; t++) {
        if (tn_core_matmul(&cx->rt, &cx->matmul, &(tn_gemm){0, 0, 1, 1, TN_NO_ACTIVATION},
                           tn_array_of(products), &hidden, tn_array_of(weight),
                           tn_array_of(inputs[TN_HIDDEN_BIAS])))
            break;
        job.step.from_input = at_step(inputs[TN_FROM_INPUT], t);
        job.step.before = hidden.data;
        job.step.after = hidden.data = at_step(call->output, t);
        job.step.saved = call->count > SAVED ? at_step(inputs[SAVED], t) : NULL;
        run_gates(&cx->rt, &job);
    }
    return cx->rt.status;
}

/* One step in plain ops. `gates` are the blocks of the input's product. */
static void compose_step(tn_cell_kind kind, const tn_tensor *gates, const tn_tensor *recalled,
                         tn_tensor *hidden, tn_tensor *cell) {
    tn_tensor first = tn_sigmoid(tn_add(gates[0], recalled[0]));
    tn_tensor keep = tn_sigmoid(tn_add(gates[1], recalled[1]));
    if (kind == TN_GRU) {
        tn_tensor fresh = tn_tanh(tn_add(gates[2], tn_mul(first, recalled[2])));
        *hidden = tn_add(fresh, tn_mul(keep, tn_sub(*hidden, fresh)));
        return;
    }
    *cell = tn_add(tn_mul(keep, *cell), tn_mul(first, tn_tanh(tn_add(gates[2], recalled[2]))));
    *hidden = tn_mul(tn_sigmoid(tn_add(gates[3], recalled[3])), tn_tanh(*cell));
}

/* Halving the sequence keeps the slices' gradients from costing T^2. */
// NOLINTNEXTLINE(misc-no-recursion): it goes log2(T) deep
static tn_tensor compose_span(tn_cell_kind kind, const tn_tensor *inputs, tn_tensor span,
                              tn_tensor *hidden, tn_tensor *cell) {
    int64_t steps = tn_shape_of(span).dims[0];
    if (steps > 1) {
        tn_tensor halves[2];
        tn_split(span, 0, (const int64_t[]){steps / 2, steps - steps / 2}, 2, halves);
        for (int i = 0; i < 2; i++)
            halves[i] = compose_span(kind, inputs, halves[i], hidden, cell);
        return tn_concat(halves, 2, 0);
    }
    tn_tensor gates[TN_LSTM];
    tn_tensor recalled[TN_LSTM];
    tn_split(tn_select(span, 0, 0), 1, NULL, kind, gates);
    tn_split(tn_linear(*hidden, inputs[TN_HIDDEN_WEIGHT], inputs[TN_HIDDEN_BIAS]), 1, NULL, kind,
             recalled);
    compose_step(kind, gates, recalled, hidden, cell);
    return tn_unsqueeze(*hidden, 0);
}

static tn_tensor compose_steps(const tn_call *call, const tn_tensor *inputs) {
    tn_cell_kind kind = ((const recurrence *)call->attributes)->kind;
    tn_tensor hidden = inputs[TN_FIRST_HIDDEN];
    tn_tensor cell = inputs[TN_FIRST_CELL];
    tn_tensor states = compose_span(kind, inputs, inputs[TN_FROM_INPUT], &hidden, &cell);
    return kind == TN_GRU ? states
                          : tn_concat((const tn_tensor[]){states, tn_unsqueeze(cell, 0)}, 2, 0);
}

/* Fills the gradients of both products, and carries those of the states back to the start. */
static void run_backwards(const tn_call *call, tn_tensor gradient, tn_tensor recalled,
                          const bool *needed, const tn_tensor *results) {
    const recurrence *layer = call->attributes;
    tn_context *cx = call->cx;
    const tn_array *carried = tn_array_of(results[TN_FIRST_HIDDEN]);
    const tn_training_kernels *kernels = tn_training(cx, carried->dtype);
    tn_array products =
        tn_dense_array(NULL, carried->dtype, &TN_SHAPE(layer->rows, layer->kind * layer->width));
    gating_job job = {{.width = layer->width,
                       .before = carried->data,
                       .cell = tn_elements(results[TN_FIRST_CELL])},
                      layer->kind == TN_GRU ? kernels->gru_slope : kernels->lstm_slope,
                      layer->rows};
    for (int64_t t = layer->steps - 1; t >= 0 && cx->rt.status == TN_OK; t--) {
        job.step.from_input = at_step(results[TN_FROM_INPUT], t);
        job.step.from_hidden = products.data = at_step(recalled, t);
        job.step.after = at_step(gradient, t);
        job.step.saved = at_step(call->inputs[SAVED], t);
        run_gates(&cx->rt, &job);
        if (t > 0 || needed[TN_FIRST_HIDDEN])
            tn_core_matmul(&cx->rt, &cx->matmul, &(tn_gemm){0, 0, 1, 1, TN_NO_ACTIVATION}, carried,
                           &products, tn_array_of(call->inputs[TN_HIDDEN_WEIGHT]), carried);
    }
}

/* The sum over the steps of recalled[t]^T @ hidden[t - 1]. */
static tn_tensor weight_gradient(const tn_call *call, tn_tensor recalled) {
    const recurrence *layer = call->attributes;
    tn_tensor first =
        tn_matmul(tn_transpose(tn_select(recalled, 0, 0), 0, 1), call->inputs[TN_FIRST_HIDDEN]);
    if (layer->steps == 1)
        return first;
    int64_t rows = (layer->steps - 1) * layer->rows;
    tn_tensor later =
        tn_reshape(tn_slice(recalled, 0, 1, TN_END, 1), TN_SHAPE(rows, layer->kind * layer->width));
    tn_tensor states =
        tn_reshape(tn_slice(call->output, 0, 0, layer->steps - 1, 1), TN_SHAPE(rows, layer->width));
    return tn_addmm(first, tn_transpose(later, 0, 1), states, 1, 1);
}

static tn_status derive_steps(const tn_call *call, tn_tensor gradient, const bool *needed,
                              tn_tensor *results) {
    const recurrence *layer = call->attributes;
    tn_context *cx = call->cx;
    if (cx->recording)
        return tn_derive_composed(call, compose_steps, gradient, needed, results);
    if (tn_count(&layer->shape) == 0)
        return TN_OK;
    tn_dtype dtype = tn_array_of(gradient)->dtype;
    const tn_shape *products = tn_dims_of(call->inputs[TN_FROM_INPUT]);
    gradient = tn_for_kernel(cx, gradient, dtype);
    tn_tensor recalled = results[TN_FROM_INPUT] = tn_new(cx, dtype, products);
    results[TN_FIRST_HIDDEN] = tn_zeros(cx, dtype, TN_SHAPE(layer->rows, layer->width));
    if (layer->kind == TN_GRU)
        recalled = tn_new(cx, dtype, products);
    else
        results[TN_FIRST_CELL] = tn_copy(tn_select(gradient, 0, -1));
    if (cx->rt.status)
        return cx->rt.status;
    run_backwards(call, gradient, recalled, needed, results);
    if (needed[TN_HIDDEN_WEIGHT])
        results[TN_HIDDEN_WEIGHT] = weight_gradient(call, recalled);
    if (needed[TN_HIDDEN_BIAS])
        results[TN_HIDDEN_BIAS] = tn_sum(recalled, TN_AXES(0, 1));
    return cx->rt.status;
}

static const tn_op recurrence_op = {"recurrence", tn_check_given_shape, run_steps,
                                    derive_steps, TN_OP_GENERAL,        {TN_READS_EVERYTHING}};

tn_tensor tn_run_recurrence(tn_context *cx, tn_cell_kind kind,
                            const tn_tensor operands[TN_RECURRENCE_INPUTS]) {
    const tn_array *products = tn_array_of(operands[TN_FROM_INPUT]);
    recurrence layer = {.kind = kind,
                        .steps = products->shape.dims[0],
                        .rows = products->shape.dims[1],
                        .width = products->shape.dims[2] / kind};
    layer.shape = TN_SHAPE(layer.steps + (kind == TN_LSTM), layer.rows, layer.width);
    tn_tensor inputs[SAVED + 1];
    memcpy(inputs, operands, SAVED * sizeof *inputs);
    bool saves = tn_would_record(cx, inputs, SAVED);
    if (saves)
        inputs[SAVED] = tn_new(cx, products->dtype,
                               &TN_SHAPE(layer.steps, layer.rows, TN_SAVED_BLOCKS * layer.width));
    return tn_run_op(cx, &recurrence_op, inputs, (size_t)SAVED + saves, &layer, sizeof layer);
}
