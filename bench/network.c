#include "network.h"

#include <math.h>

const architecture architectures[ARCHITECTURES] = {
    {"tiny", 32, 3, {16, 32, 32, 4}},         {"small", 64, 3, {64, 128, 128, 10}},
    {"narrow", 32, 2, {784, 128, 10}},        {"fashion", 128, 3, {784, 256, 128, 10}},
    {"wide", 256, 3, {1024, 1024, 1024, 10}},
};

network network_new(tn_context *cx, architecture shape) {
    network net = {.cx = cx, .shape = shape};
    tn_seed(cx, 1);
    tn_scope scope = tn_scope_begin(cx);
    for (int l = 0; l < shape.layers; l++) {
        double bound = 1 / sqrt(shape.widths[l]);
        net.params[2 * l] = tn_param(
            tn_uniform(cx, TN_F32, TN_SHAPE(shape.widths[l + 1], shape.widths[l]), -bound, bound));
        net.params[2 * l + 1] =
            tn_param(tn_uniform(cx, TN_F32, TN_SHAPE(shape.widths[l + 1]), -bound, bound));
    }
    net.x = tn_keep(tn_normal(cx, TN_F32, TN_SHAPE(shape.batch, shape.widths[0]), 0, 1));
    net.labels =
        tn_keep(tn_integers(cx, TN_I32, TN_SHAPE(shape.batch), 0, shape.widths[shape.layers]));
    net.adam = tn_adam(net.params, 2 * (size_t)shape.layers, RATE);
    tn_scope_end(scope);
    return net;
}

tn_tensor network_logits(const network *net, tn_tensor x) {
    int last = 2 * (net->shape.layers - 1);
    for (int i = 0; i < last; i += 2)
        x = tn_linear_activated(x, net->params[i], net->params[i + 1], TN_FN_RELU);
    return tn_linear(x, net->params[last], net->params[last + 1]);
}

void network_step(void *subject) {
    network *net = subject;
    tn_scope scope = tn_scope_begin(net->cx);
    tn_tensor loss = tn_cross_entropy(network_logits(net, net->x), net->labels);
    tn_minimize(net->adam, loss);
    net->loss = tn_item(loss);
    tn_scope_end(scope);
}
