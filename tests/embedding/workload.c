#include "embedding/workload.h"

#include <math.h>

workload workload_new(tn_context *context, int units) {
    workload w = {.cx = context};
    tn_seed(context, 1);
    tn_scope scope = tn_scope_begin(context);
    w.params[0] = tn_param(tn_normal(context, TN_F32, TN_SHAPE(units, units), 0, 1 / sqrt(units)));
    w.params[1] = tn_param(tn_zeros(context, TN_F16, TN_SHAPE(units)));
    w.params[2] = tn_param(tn_normal(context, TN_F64, TN_SHAPE(units, 4), 0, 1 / sqrt(units)));
    w.x = tn_keep(tn_normal(context, TN_F32, TN_SHAPE(40, units), 0, 1));
    w.labels = tn_keep(tn_argmax(tn_slice(w.x, 1, 0, 4, 1), 1));
    w.adam = tn_adam(w.params, WORKLOAD_PARAMS, 0.01);
    tn_scope_end(scope);
    return w;
}

static tn_status hidden_layer(void *user, const tn_tensor *inputs, size_t count,
                              tn_tensor *output) {
    const workload *w = user;
    *output = tn_gelu(tn_linear(inputs[count - 1], w->params[0], w->params[1]));
    return TN_OK;
}

double workload_step(const workload *w) {
    tn_scope scope = tn_scope_begin(w->cx);
    tn_tensor rows = tn_argsort(w->labels, 0, true);
    tn_tensor x = tn_track(tn_take(w->x, rows, 0));
    tn_tensor logits = tn_matmul(tn_checkpoint(hidden_layer, (void *)w, &x, 1), w->params[2]);
    tn_tensor fit = tn_cross_entropy(logits, tn_take(w->labels, rows, 0));
    tn_tensor loss = tn_add(fit, tn_var(tn_transpose(tn_gradient(fit, x), 0, 1), TN_ALL, 0));
    double value = tn_item(loss);
    tn_minimize(w->adam, loss);
    return tn_scope_end(scope) == TN_OK ? value : NAN;
}
