/* Training steps of MLPs whose depth, widths and batch are drawn from the case's number. */
#include "family.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef enum { RELU, GELU, DROPOUT, LAYER_NORM, BATCH_NORM, CLIPPED, MSE, SHUFFLED, KINDS } kind;

static const char *const kind_names[KINDS] = {"relu",       "gelu",    "dropout", "layer_norm",
                                              "batch_norm", "clipped", "mse",     "shuffled"};

enum { MOST_LAYERS = 4, WEIGHT = 0, BIAS, GAIN, SHIFT, PER_LAYER };

static struct {
    kind kind;
    size_t layers, count;
    tn_tensor params[MOST_LAYERS * PER_LAYER];
    tn_tensor x, labels, targets, order;
    tn_optimizer *adam;
} net;

/* Evenly on a logarithmic scale. */
static int draw(tn_context *cx, double least, double most) {
    return (int)exp(tn_item(tn_uniform(cx, TN_F64, TN_SCALAR, log(least), log(most + 1))));
}

static label start(tn_context *cx, int number) {
    tn_seed(cx, (uint64_t)number);
    net.kind = (kind)(number % KINDS);
    net.layers = (size_t)draw(cx, 2, MOST_LAYERS);
    net.count = 0;
    int batch = draw(cx, 8, 1400);
    int width = draw(cx, 16, 720);
    net.x = tn_normal(cx, TN_F32, TN_SHAPE(batch, width), 0, 1);
    label name;
    (void)snprintf(name.text, sizeof name.text, "%s, batch %d, %d", kind_names[net.kind], batch,
                   width);
    for (size_t layer = 1; layer <= net.layers; layer++) {
        int inputs = width;
        width = layer < net.layers ? draw(cx, 16, 720) : draw(cx, 2, 20);
        net.params[net.count++] =
            tn_param(tn_normal(cx, TN_F32, TN_SHAPE(width, inputs), 0, 1 / sqrt(inputs)));
        for (int i = BIAS; i < PER_LAYER; i++)
            net.params[net.count++] = tn_param(tn_full(cx, TN_F32, TN_SHAPE(width), 0.5));
        size_t used = strlen(name.text);
        (void)snprintf(name.text + used, sizeof name.text - used, "-%d", width);
    }
    net.labels = tn_integers(cx, TN_I64, TN_SHAPE(batch), 0, width);
    net.targets = tn_normal(cx, TN_F32, TN_SHAPE(batch, width), 0, 1);
    net.order = tn_permutation(cx, batch);
    net.adam = tn_adam(net.params, net.count, 1e-6);
    return name;
}

static tn_tensor hidden_layer(tn_tensor x, const tn_tensor *p) {
    if (net.kind == LAYER_NORM)
        return tn_relu(tn_layer_norm(tn_linear(x, p[WEIGHT], p[BIAS]), p[GAIN], p[SHIFT], 1e-5));
    if (net.kind == BATCH_NORM)
        return tn_relu(tn_batch_norm(tn_linear(x, p[WEIGHT], p[BIAS]), TN_NONE, TN_NONE, p[GAIN],
                                     p[SHIFT], true, 0.1, 1e-5));
    x = tn_linear_activated(x, p[WEIGHT], p[BIAS], net.kind == GELU ? TN_FN_GELU : TN_FN_RELU);
    return net.kind == DROPOUT ? tn_dropout(x, 0.2) : x;
}

static void run(void) {
    tn_tensor x = net.kind == SHUFFLED ? tn_take(net.x, net.order, 0) : net.x;
    const tn_tensor *p = net.params;
    for (size_t layer = 1; layer < net.layers; layer++, p += PER_LAYER)
        x = hidden_layer(x, p);
    x = tn_linear(x, p[WEIGHT], p[BIAS]);
    tn_tensor loss =
        net.kind == MSE ? tn_mse_loss(x, net.targets, 0) : tn_cross_entropy(x, net.labels);
    if (net.kind != CLIPPED) {
        tn_minimize(net.adam, loss);
        return;
    }
    tn_backward(loss);
    tn_clip_grad_norm(net.params, net.count, 0.01);
    tn_optimizer_step(net.adam);
}

const family drawn_networks = {"networks", 20 * KINDS, start, run};
