/* Stacks of GRUs or LSTMs, in one direction or in both. */
#include "nn/model.h"

static int directions_of(const tn_recurrent_options *options) {
    return options->bidirectional ? 2 : 1;
}

static tn_recurrent_weights weights_of(const tn_layer *layer, int64_t index) {
    bool biased = !layer->recurrent.options.no_bias;
    size_t first = (size_t)index * (biased ? 4 : 2);
    return (tn_recurrent_weights){tn_weight_of(layer, first), tn_weight_of(layer, first + 1),
                                  biased ? tn_weight_of(layer, first + 2) : TN_NONE,
                                  biased ? tn_weight_of(layer, first + 3) : TN_NONE};
}

/* Runs number `index` of the stack's recurrences, and appends its last states to `lasts`. */
static tn_tensor run_direction(const tn_layer *layer, tn_tensor x, int64_t index,
                               const tn_tensor firsts[2], const bool wanted[2],
                               tn_tensor lasts[2]) {
    bool reverse = layer->recurrent.options.bidirectional && index % 2 == 1;
    tn_recurrent_weights weights = weights_of(layer, index);
    tn_tensor state[2];
    for (int i = 0; i < 2; i++)
        state[i] = tn_is_none(firsts[i]) ? TN_NONE : tn_select(firsts[i], 0, index);
    x = tn_recur(layer->model->cx, layer->recurrent.kind, reverse ? tn_flip(x, TN_AXES(0)) : x,
                 state, &weights);
    for (int i = 0; i < 2; i++) {
        if (!wanted[i])
            continue;
        const tn_tensor so_far[] = {lasts[i], tn_unsqueeze(state[i], 0)};
        lasts[i] = index == 0 ? so_far[1] : tn_concat(so_far, 2, 0);
    }
    return reverse ? tn_flip(x, TN_AXES(0)) : x;
}

static tn_tensor run_stack(const tn_layer *layer, tn_tensor x, const tn_tensor firsts[2],
                           const bool wanted[2], tn_tensor lasts[2]) {
    const tn_recurrent_options *options = &layer->recurrent.options;
    tn_context *cx = layer->model->cx;
    const tn_shape *in = tn_dims_of(x);
    int64_t directions = directions_of(options);
    tn_dtype ignored;
    if (in->rank != 3)
        return tn_refuse(cx, TN_ERROR_SHAPE, "input %s is not (%s, in)", TN_TEXT(in),
                         options->batch_first ? "N, T" : "T, N");
    if (wanted[1] && layer->recurrent.kind == TN_GRU)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "a GRU has no cell");
    tn_shape states = TN_SHAPE(options->layers * directions, in->dims[!options->batch_first],
                               tn_dims_of(tn_weight_of(layer, 1))->dims[1]);
    if (!tn_meet(cx, firsts, 2, &ignored) || !tn_check_dims(cx, "hidden", firsts[0], &states) ||
        !tn_check_dims(cx, "cell", firsts[1], &states))
        return TN_NONE;
    if (options->batch_first)
        x = tn_transpose(x, 0, 1);
    for (int level = 0; level < options->layers; level++) {
        tn_tensor outputs[2] = {TN_NONE, TN_NONE};
        if (level > 0 && layer->model->training && options->dropout > 0)
            x = tn_dropout(x, options->dropout);
        for (int way = 0; way < directions; way++)
            outputs[way] = run_direction(layer, x, level * directions + way, firsts, wanted, lasts);
        x = directions == 2 ? tn_concat(outputs, 2, 2) : outputs[0];
    }
    return options->batch_first ? tn_transpose(x, 0, 1) : x;
}

static tn_tensor forward_recurrent(const tn_layer *layer, tn_tensor x) {
    tn_tensor none[] = {TN_NONE, TN_NONE};
    return run_stack(layer, x, none, (const bool[]){false, false}, none);
}

tn_tensor tn_forward_recurrent(const tn_layer *layer, tn_tensor x, tn_tensor *hidden,
                               tn_tensor *cell) {
    tn_frame frame;
    const tn_tensor firsts[] = {hidden ? *hidden : TN_NONE, cell ? *cell : TN_NONE};
    tn_tensor lasts[] = {TN_NONE, TN_NONE};
    tn_tensor output = TN_NONE;
    if (tn_enter_layer(&frame, __func__, layer, &x, 1, forward_recurrent, "a GRU or an LSTM"))
        output = run_stack(layer, x, firsts, (const bool[]){hidden != NULL, cell != NULL}, lasts);
    return tn_leave_with_state(&frame, output, lasts, hidden, cell);
}

static void add_weights(const tn_builder *builder, const tn_layer *pattern, int64_t in,
                        int64_t hidden) {
    static const char *const kinds[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
    const tn_recurrent_options *options = &pattern->recurrent.options;
    int64_t gates = pattern->recurrent.kind * hidden;
    for (int level = 0; level < options->layers && builder->frame.cx->rt.status == TN_OK; level++) {
        const tn_shape shapes[] = {TN_SHAPE(gates, level ? directions_of(options) * hidden : in),
                                   TN_SHAPE(gates, hidden), TN_SHAPE(gates), TN_SHAPE(gates)};
        for (int way = 0; way < directions_of(options); way++) {
            for (int i = 0; i < (options->no_bias ? 2 : 4); i++) {
                char name[40];
                (void)snprintf(name, sizeof name, "%s_l%d%s", kinds[i], level,
                               way ? "_reverse" : "");
                tn_add_uniform(builder, name, shapes[i], hidden);
            }
        }
    }
}

static tn_layer *recurrent_layer(const char *call, tn_cell_kind kind, tn_model *model,
                                 const char *name, int64_t in, int64_t hidden,
                                 const tn_recurrent_options *options) {
    tn_layer pattern = {.forward = forward_recurrent,
                        .recurrent = {options ? *options : (tn_recurrent_options){0}, kind}};
    tn_recurrent_options *settings = &pattern.recurrent.options;
    settings->layers += settings->layers == 0;
    tn_builder builder;
    if (tn_start_layer(&builder, call, model, name) && tn_check_count(model->cx, "in", in, 1) &&
        tn_check_count(model->cx, "hidden", hidden, 1) &&
        tn_check_count(model->cx, "layers", settings->layers, 1) &&
        tn_check_setting(model->cx, "dropout", settings->dropout, TN_FRACTION))
        add_weights(&builder, &pattern, in, hidden);
    return tn_finish_layer(&builder, &pattern);
}

tn_layer *tn_gru_layer(tn_model *model, const char *name, int64_t in, int64_t hidden,
                       const tn_recurrent_options *options) {
    return recurrent_layer(__func__, TN_GRU, model, name, in, hidden, options);
}

tn_layer *tn_lstm_layer(tn_model *model, const char *name, int64_t in, int64_t hidden,
                        const tn_recurrent_options *options) {
    return recurrent_layer(__func__, TN_LSTM, model, name, in, hidden, options);
}
