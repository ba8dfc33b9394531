/* Work on whole networks. The first operands are the data, and the others the weights. */
#include "work.h"

static const tn_function activations[] = {TN_FN_RELU, TN_FN_TANH, TN_FN_GELU};

/* The operands after the first `skipped` are the weights and biases; n[0] picks the activation. */
static tn_tensor network(const workload *w, size_t skipped, tn_tensor x) {
    for (size_t i = skipped; i + 2 < w->count; i += 2)
        x = tn_linear_activated(x, w->x[i], w->x[i + 1], activations[w->n[0]]);
    return tn_linear(x, w->x[w->count - 2], w->x[w->count - 1]);
}

static tn_tensor descend(workload *w, int64_t optimizer, tn_tensor loss) {
    static __typeof__(tn_adam) *const makers[] = {tn_adam, tn_adamw, tn_sgd, tn_rmsprop};
    if (!w->optimizer)
        w->optimizer = makers[optimizer](w->params, w->param_count, 1e-3);
    tn_minimize(w->optimizer, loss);
    return loss;
}

/* n[2] picks the optimizer. */
static tn_tensor train_step(workload *w, tn_tensor x, tn_tensor labels) {
    return descend(w, w->n[2], tn_cross_entropy(network(w, 2, x), labels));
}

/* Returns the mean loss. */
static tn_tensor epoch(workload *w) {
    int64_t count = tn_size(w->x[1]);
    tn_tensor order = tn_permutation(w->cx, count);
    double total = 0;
    for (int64_t start = 0; start < count; start += w->n[1]) {
        tn_scope scope = tn_scope_begin(w->cx);
        tn_tensor batch = tn_slice(order, 0, start, start + w->n[1], 1);
        total += tn_item(train_step(w, tn_take(w->x[0], batch, 0), tn_take(w->x[1], batch, 0))) *
                 (double)tn_size(batch);
        tn_scope_end(scope);
    }
    return tn_full(w->cx, TN_F64, TN_SCALAR, total / (double)count);
}

/* The mean of (u'' + u)^2. */
static tn_tensor residual_step(workload *w) {
    tn_tensor t = tn_track(w->x[0]);
    tn_tensor u = network(w, 1, t);
    tn_tensor slope = tn_gradient(tn_sum(u, TN_ALL), t);
    tn_tensor curvature = tn_gradient(tn_sum(slope, TN_ALL), t);
    return descend(w, 0, tn_mean(tn_square(tn_add(curvature, u)), TN_ALL));
}

static tn_status objective(void *user, tn_tensor *loss) {
    const workload *w = user;
    *loss = tn_cross_entropy(network(w, 2, w->x[0]), w->x[1]);
    return TN_OK;
}

/* Twenty iterations, from the same weights each time. */
static tn_tensor lbfgs(workload *w) {
    workload fresh = *w;
    for (size_t i = 2; i < w->count; i++)
        fresh.x[i] = tn_param(w->x[i]);
    tn_lbfgs_options options = TN_LBFGS_DEFAULTS;
    options.line_search = true;
    tn_optimizer *search = tn_lbfgs_with(fresh.x + 2, w->count - 2, 1, &options);
    tn_minimize_function(search, objective, &fresh, NULL);
    tn_optimizer_free(search);
    tn_tensor first = tn_copy(tn_detach(fresh.x[2]));
    for (size_t i = 2; i < w->count; i++)
        tn_free(fresh.x[i]);
    return first;
}

#define GATES (&(tn_recurrent_weights){x[2], x[3], x[4], x[5]})

static tn_tensor fit_sequence(workload *w, tn_tensor outputs) {
    return descend(w, 0, tn_mse_loss(outputs, w->x[1], TN_LOSS_MEAN));
}

static tn_tensor convnet(workload *w) {
    tn_tensor x = w->x[0];
    for (int i = 2; i < 6; i += 2) {
        int64_t margin = tn_shape_of(w->x[i]).dims[3] / 2;
        x = tn_conv2d(x, w->x[i], w->x[i + 1], &(tn_conv_options){.padding = {margin, margin}});
        x = tn_relu(tn_max_pool2d(x, 2, 2, NULL));
    }
    x = tn_reshape(x, TN_SHAPE(tn_size(w->x[1]), -1));
    return descend(w, 0, tn_cross_entropy(network(w, 6, x), w->x[1]));
}

/* The example's transformer, with n[1] heads and n[2] blocks. It takes over the weights. */
static tn_tensor transformer_step(workload *w) {
    if (!w->optimizer) {
        tn_model *model = tn_model_new(w->cx, TN_F32);
        tn_shape tokens = tn_shape_of(w->x[3]);
        w->net = transformer_new(
            model, (transformer_sizes){tokens.dims[0], tn_shape_of(w->x[0]).dims[1], tokens.dims[1],
                                       w->n[1], (int)w->n[2], activations[w->n[0]]});
        tn_named own = tn_model_parameters(model);
        for (size_t i = 0; i < own.count; i++) {
            tn_assign(own.tensors[i], tn_detach(w->params[i]));
            w->params[i] = own.tensors[i];
        }
    }
    return descend(w, 0, tn_cross_entropy(transformer_logits(&w->net, w->x[0]), w->x[1]));
}

/* clang-format off */
#define WORK(X) \
    X(infer, network(w, 1, x[0])) \
    X(train_step, train_step(w, x[0], x[1])) \
    X(epoch, epoch(w)) \
    X(residual_step, residual_step(w)) \
    X(lbfgs, lbfgs(w)) \
    X(gru_cell, tn_gru_cell(x[0], x[1], GATES)) \
    X(gru, fit_sequence(w, tn_gru(x[0], NULL, GATES))) \
    X(lstm, fit_sequence(w, tn_lstm(x[0], NULL, NULL, GATES))) \
    X(convnet, convnet(w)) \
    X(transformer, transformer_step(w))
/* clang-format on */
DEFINE_WORKS(network_works, WORK)
