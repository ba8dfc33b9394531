/* A recurrence as an op: its fused form, and the same in plain ops for higher derivatives. */
#include "nn/recurrence.h"

#include <string.h>

/* One more input, for the op to fill while recording. */
enum { SAVED = TN_RECURRENCE_INPUTS };

typedef struct {
    tn_shape shape;
    tn_cell_kind kind;
    int64_t steps, rows, width;
} recurrence;

/* Of a dense (T, N, width). */
static tn_timeline timeline_of(tn_tensor t) {
    const tn_shape *shape = tn_dims_of(t);
    return (tn_timeline){tn_elements(t),
                         shape->dims[1] * shape->dims[2] * tn_element_size(tn_array_of(t)->dtype)};
}

static tn_status run_steps(const tn_call *call, const tn_array *output) {
    const recurrence *layer = call->attributes;
    const tn_tensor *inputs = call->inputs;
    tn_context *cx = call->cx;
    tn_tensor products =
        tn_new(cx, output->dtype, &TN_SHAPE(layer->rows, layer->kind * layer->width));
    tn_unrolling job = {.kind = layer->kind,
                        .steps = layer->steps,
                        .rows = layer->rows,
                        .width = layer->width,
                        .weight = tn_transpose(inputs[TN_HIDDEN_WEIGHT], 0, 1),
                        .bias = inputs[TN_HIDDEN_BIAS],
                        .from_input = timeline_of(inputs[TN_FROM_INPUT]),
                        .from_hidden = {tn_elements(products), 0},
                        .states = timeline_of(call->output),
                        .first = tn_elements(inputs[TN_FIRST_HIDDEN])};
    if (cx->rt.status || tn_count(&output->shape) == 0)
        return cx->rt.status;
    if (call->count > SAVED)
        job.saved = timeline_of(inputs[SAVED]);
    if (layer->kind == TN_LSTM) {
        job.cell = job.states.data + layer->steps * job.states.jump;
        memcpy(job.cell, tn_elements(inputs[TN_FIRST_CELL]), (size_t)job.states.jump);
    }
    return tn_unroll(cx, &job);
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
    tn_unroll(cx, &(tn_unrolling){.kind = layer->kind,
                                  .steps = layer->steps,
                                  .rows = layer->rows,
                                  .width = layer->width,
                                  .backwards = true,
                                  .weight = call->inputs[TN_HIDDEN_WEIGHT],
                                  .from_input = timeline_of(results[TN_FROM_INPUT]),
                                  .from_hidden = timeline_of(recalled),
                                  .states = timeline_of(gradient),
                                  .saved = timeline_of(call->inputs[SAVED]),
                                  .first = tn_elements(results[TN_FIRST_HIDDEN]),
                                  .cell = tn_elements(results[TN_FIRST_CELL])});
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
