/* The public GRU and LSTM functions: their shape rules and their states. */
#include "nn/recurrence.h"

static bool check_shapes(tn_context *cx, tn_cell_kind kind, tn_tensor x, const tn_tensor *state,
                         const tn_recurrent_weights *weights) {
    const tn_shape *in = tn_dims_of(x);
    const tn_shape *recurrent = tn_dims_of(weights->weight_hh);
    if (in->rank != 3 || in->dims[0] == 0)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE, "input %s is not (T, N, in) with T of at least 1",
                         TN_TEXT(in));
    if (recurrent->rank != 2 || recurrent->dims[0] != kind * recurrent->dims[1])
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                         "`weight_hh` has shape %s, which is not (%d H, H)", TN_TEXT(recurrent),
                         (int)kind);
    tn_shape gates = TN_SHAPE(recurrent->dims[0]);
    tn_shape states = TN_SHAPE(in->dims[1], recurrent->dims[1]);
    return tn_check_dims(cx, "weight_ih", weights->weight_ih,
                         &TN_SHAPE(gates.dims[0], in->dims[2])) &&
           tn_check_dims(cx, "bias_ih", weights->bias_ih, &gates) &&
           tn_check_dims(cx, "bias_hh", weights->bias_hh, &gates) &&
           tn_check_dims(cx, "hidden", state[0], &states) &&
           tn_check_dims(cx, "cell", state[1], &states);
}

static tn_tensor or_zeros(tn_context *cx, tn_tensor t, tn_dtype dtype, tn_shape shape) {
    return tn_is_none(t) ? tn_zeros(cx, dtype, shape) : tn_for_kernel(cx, t, dtype);
}

tn_tensor tn_recur(tn_context *cx, tn_cell_kind kind, tn_tensor x, tn_tensor state[2],
                   const tn_recurrent_weights *weights) {
    if (cx->rt.status || !tn_require(cx, weights, "weights"))
        return tn_failed(cx);
    const tn_tensor all[] = {x,
                             weights->weight_ih,
                             weights->weight_hh,
                             weights->bias_ih,
                             weights->bias_hh,
                             state[0],
                             state[1]};
    tn_dtype dtype;
    if (!tn_accept(cx, all, 3) || !tn_meet(cx, all, TN_LENGTH(all), &dtype) ||
        !check_shapes(cx, kind, x, state, weights))
        return tn_failed(cx);
    tn_dtype working = tn_working_dtype(dtype);
    int64_t steps = tn_dims_of(x)->dims[0];
    tn_shape states = TN_SHAPE(tn_dims_of(x)->dims[1], tn_dims_of(weights->weight_hh)->dims[1]);
    tn_tensor operands[TN_RECURRENCE_INPUTS] = {
        [TN_FROM_INPUT] =
            tn_linear(tn_for_kernel(cx, x, working), weights->weight_ih, weights->bias_ih),
        [TN_FIRST_HIDDEN] = or_zeros(cx, state[0], working, states),
        [TN_FIRST_CELL] = or_zeros(cx, state[1], working, kind == TN_LSTM ? states : TN_SCALAR),
        [TN_HIDDEN_WEIGHT] = tn_for_kernel(cx, weights->weight_hh, working),
        [TN_HIDDEN_BIAS] =
            or_zeros(cx, weights->bias_hh, working, TN_SHAPE(kind * states.dims[1]))};
    tn_tensor output = tn_as_dtype(cx, tn_run_recurrence(cx, kind, operands), dtype);
    state[0] = tn_select(output, 0, steps - 1);
    if (kind == TN_GRU)
        return output;
    state[1] = tn_select(output, 0, steps);
    return tn_slice(output, 0, 0, steps, 1);
}

tn_tensor tn_leave_with_state(const tn_frame *frame, tn_tensor output, const tn_tensor state[2],
                              tn_tensor *hidden, tn_tensor *cell) {
    tn_tensor *places[] = {hidden, cell};
    tn_tensor results[3] = {output};
    size_t count = 1;
    /* Copies, so that freeing or writing to the output leaves the states alone. */
    for (int i = 0; i < 2; i++)
        if (places[i])
            results[count++] = tn_copy(state[i]);
    tn_leave_many(frame, results, count);
    for (int i = 1; i >= 0; i--)
        if (places[i])
            *places[i] = results[--count];
    return results[0];
}

static tn_tensor run(const char *name, tn_cell_kind kind, tn_tensor x, tn_tensor *hidden,
                     tn_tensor *cell, const tn_recurrent_weights *weights) {
    tn_frame frame;
    tn_tensor state[] = {hidden ? *hidden : TN_NONE, cell ? *cell : TN_NONE};
    tn_tensor output =
        tn_enter(&frame, name, &x, 1) ? tn_recur(frame.cx, kind, x, state, weights) : TN_NONE;
    return tn_leave_with_state(&frame, output, state, hidden, cell);
}

tn_tensor tn_gru(tn_tensor x, tn_tensor *hidden, const tn_recurrent_weights *weights) {
    return run(__func__, TN_GRU, x, hidden, NULL, weights);
}

tn_tensor tn_lstm(tn_tensor x, tn_tensor *hidden, tn_tensor *cell,
                  const tn_recurrent_weights *weights) {
    return run(__func__, TN_LSTM, x, hidden, cell, weights);
}

static tn_tensor run_once(const char *name, tn_cell_kind kind, tn_tensor x, tn_tensor hidden,
                          tn_tensor *cell, const tn_recurrent_weights *weights) {
    tn_frame frame;
    tn_tensor state[] = {hidden, cell ? *cell : TN_NONE};
    if (tn_enter(&frame, name, &x, 1)) {
        if (tn_dims_of(x)->rank != 2)
            tn_raise(&frame.cx->rt, TN_ERROR_SHAPE, "input %s is not (N, in)",
                     TN_TEXT(tn_dims_of(x)));
        tn_recur(frame.cx, kind, tn_unsqueeze(x, 0), state, weights);
    }
    return tn_leave_with_state(&frame, state[0], state, NULL, cell);
}

tn_tensor tn_gru_cell(tn_tensor x, tn_tensor hidden, const tn_recurrent_weights *weights) {
    return run_once(__func__, TN_GRU, x, hidden, NULL, weights);
}

tn_tensor tn_lstm_cell(tn_tensor x, tn_tensor hidden, tn_tensor *cell,
                       const tn_recurrent_weights *weights) {
    return run_once(__func__, TN_LSTM, x, hidden, cell, weights);
}
