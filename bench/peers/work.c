#include "work.h"

#include "measure.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* A number that is no axis stands for all of them. */
static tn_axes axes_of(const workload *w) {
    return w->n[0] >= TN_MAX_RANK ? TN_ALL : TN_AXES(w->n[0]);
}

static tn_tensor six_steps(tn_tensor x) {
    static const tn_step steps[] = {{TN_FN_AFFINE, 0.5, 2},   {TN_FN_LOG, 0, 0},
                                    {TN_FN_RECIPROCAL, 0, 0}, {TN_FN_TANH, 0, 0},
                                    {TN_FN_EXP, 0, 0},        {TN_FN_RELU, 0, 0}};
    return tn_chain(x, steps, LENGTH(steps));
}

static tn_tensor best(const workload *w) {
    tn_tensor values;
    tn_top_k(w->x[0], w->n[0], -1, true, &values, NULL);
    return values;
}

/* The operands after the first `skipped` are the weights and biases; n[0] picks the activation. */
static tn_tensor network(const workload *w, size_t skipped, tn_tensor x) {
    static const tn_function activations[] = {TN_FN_RELU, TN_FN_TANH, TN_FN_GELU};
    for (size_t i = skipped; i + 2 < w->count; i += 2)
        x = tn_linear_activated(x, w->x[i], w->x[i + 1], activations[w->n[0]]);
    return tn_linear(x, w->x[w->count - 2], w->x[w->count - 1]);
}

/* n[2] picks the optimizer. */
static tn_tensor descend(workload *w, tn_tensor loss) {
    static __typeof__(tn_adam) *const makers[] = {tn_adam, tn_adamw, tn_sgd, tn_rmsprop};
    if (!w->optimizer)
        w->optimizer = makers[w->n[2]](w->params, w->param_count, 1e-3);
    tn_minimize(w->optimizer, loss);
    return loss;
}

static tn_tensor train_step(workload *w, tn_tensor x, tn_tensor labels) {
    return descend(w, tn_cross_entropy(network(w, 2, x), labels));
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
    return descend(w, tn_mean(tn_square(tn_add(curvature, u)), TN_ALL));
}

/* clang-format off */
#define WORK(X) \
    X(unary, w->function.unary(x[0])) \
    X(binary, w->function.binary(x[0], x[1])) \
    X(axes, w->function.axes(x[0], axes_of(w))) \
    X(axis, w->function.axis(x[0], (int)n[0])) \
    X(chain, six_steps(x[0])) \
    X(add_row, tn_add(x[0], tn_expand(x[1], tn_shape_of(x[0])))) \
    X(where, tn_where(x[0], x[1], x[2])) \
    X(cast, tn_cast(x[0], (tn_dtype)n[0])) \
    X(broadcast, tn_broadcast_to(x[0], tn_shape_from((int)n[0], n + 1))) \
    X(var, tn_var(x[0], axes_of(w), 0)) \
    X(sort, tn_sort(x[0], (int)n[0], false)) \
    X(argsort, tn_argsort(x[0], (int)n[0], false)) \
    X(top_k, best(w)) \
    X(take, tn_take(x[0], x[1], (int)n[0])) \
    X(scatter_add, tn_scatter_add(x[0], x[1], x[2], (int)n[0])) \
    X(concat, tn_concat(x, 2, (int)n[0])) \
    X(tril, tn_tril(x[0], 0)) \
    X(normal, tn_normal(w->cx, tn_dtype_of(x[0]), tn_shape_of(x[0]), 0, 1)) \
    X(linear, tn_linear(x[0], x[1], x[2])) \
    X(infer, network(w, 1, x[0])) \
    X(train_step, train_step(w, x[0], x[1])) \
    X(epoch, epoch(w)) \
    X(residual_step, residual_step(w))
/* clang-format on */

#define DEFINE(name, call)                                 \
    static tn_tensor run_##name(workload *w) {             \
        __attribute__((unused)) const tn_tensor *x = w->x; \
        __attribute__((unused)) const int64_t *n = w->n;   \
        return call;                                       \
    }
WORK(DEFINE)

static tn_tensor run_backward(workload *w) {
    tn_tensor result = w->forward(w);
    tn_tensor gradients[LENGTH(w->params)];
    tn_set_recording(w->cx, false);
    tn_vjp(&result, &w->x[w->count - 1], 1, w->params, w->param_count, gradients);
    tn_set_recording(w->cx, true);
    return gradients[0];
}

void choose_work(workload *w, const char *name) {
    static const char prefix[] = "backward:";
    bool backward = strncmp(name, prefix, strlen(prefix)) == 0;
    name += backward ? strlen(prefix) : 0;
    size_t length = strcspn(name, ":");
#define MATCH(known, call)                                              \
    if (length == strlen(#known) && strncmp(name, #known, length) == 0) \
        w->forward = run_##known;
    WORK(MATCH)
    w->run = backward ? run_backward : w->forward;
    if (name[length]) {
        char symbol[64];
        (void)snprintf(symbol, sizeof symbol, "tn_%s", name + length + 1);
        w->function.address = dlsym(RTLD_DEFAULT, symbol);
    }
    if (!w->forward || (name[length] && !w->function.address))
        tn_fail(w->cx, TN_ERROR_ARGUMENT, "no work is called %s", name);
}
