/* Our side of layers.py: times one case, and prints a value from its first run and the seconds.
 *
 *     nn_steps [--profile] SECONDS KIND SIZES...
 */
#include "measure.h"
#include "transformer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIZES = 8, MOST_PARAMETERS = 8 };

typedef struct subject {
    tn_context *cx;
    tn_model *model;
    int64_t sizes[MOST_SIZES];
    tn_layer *layers[4];
    transformer net;
    tn_tensor x, target, cotangent;
    tn_optimizer *adam;
    tn_tensor (*forward)(const struct subject *s);
    double value;
} subject;

/* Values that PyTorch can make too, so that both sides provably do the same work. */
static tn_tensor waves(tn_context *cx, tn_shape shape, double phase) {
    double count = (double)tn_size(tn_empty(cx, TN_BOOL, shape));
    tn_tensor angles = tn_affine(tn_square(tn_arange(cx, TN_F64, 0, count, 1)), 0.37, phase);
    return tn_cast(tn_reshape(tn_sin(angles), shape), TN_F32);
}

static tn_tensor classes(tn_context *cx, tn_shape shape, double phase, int64_t count) {
    return tn_cast(tn_affine(tn_abs(waves(cx, shape, phase)), (double)count - 0.5, 0), TN_I64);
}

static tn_tensor transformer_loss(const subject *s) {
    return tn_cross_entropy(transformer_logits(&s->net, s->x), s->target);
}

static tn_tensor convnet_loss(const subject *s) {
    tn_tensor x = s->x;
    for (int i = 0; i < 2; i++)
        x = tn_relu(tn_max_pool2d(tn_forward(s->layers[i], x), 2, 2, NULL));
    return tn_cross_entropy(tn_forward(s->layers[2], tn_reshape(x, TN_SHAPE(s->sizes[0], -1))),
                            s->target);
}

static tn_tensor sequence_loss(const subject *s) {
    return tn_mse_loss(tn_forward(s->layers[0], s->x), s->target, TN_LOSS_MEAN);
}

static tn_tensor cell_step(const subject *s) {
    const tn_tensor *p = tn_model_parameters(s->model).tensors;
    return tn_gru_cell(s->x, s->target, &(tn_recurrent_weights){p[0], p[1], p[2], p[3]});
}

static tn_tensor layer_output(const subject *s) {
    return tn_forward(s->layers[0], s->x);
}

static tn_tensor pooled(const subject *s) {
    tn_pool_options options = {.stride = {2, 2}, .padding = {s->sizes[3] % 2, s->sizes[3] % 2}};
    return (s->sizes[4] ? tn_avg_pool2d : tn_max_pool2d)(s->x, s->sizes[3], s->sizes[3], &options);
}

static tn_tensor binary_loss(const subject *s) {
    return tn_binary_cross_entropy_with_logits(s->x, s->target, NULL);
}

static bool set_up_network(subject *s, const char *kind, const int64_t *n) {
    if (strcmp(kind, "transformer") == 0) {
        s->net = transformer_new(s->model, (transformer_sizes){96, n[1], n[2], n[3], (int)n[4],
                                                               n[5] ? TN_FN_GELU : TN_FN_RELU});
        s->x = classes(s->cx, TN_SHAPE(n[0], n[1]), 0, 96);
        s->target = classes(s->cx, TN_SHAPE(n[0] * n[1]), 1, 96);
        s->forward = transformer_loss;
    } else if (strcmp(kind, "convnet") == 0) {
        tn_conv_options same = {.padding = {n[5] / 2, n[5] / 2}};
        const int64_t widths[] = {n[4] * (n[2] / 4) * (n[2] / 4), 128, 10};
        s->layers[0] = tn_conv2d_layer(s->model, "a", n[1], n[3], n[5], n[5], true, &same);
        s->layers[1] = tn_conv2d_layer(s->model, "b", n[3], n[4], n[5], n[5], true, &same);
        s->layers[2] = tn_mlp_layer(s->model, "c", widths, 3, TN_FN_RELU);
        s->x = waves(s->cx, TN_SHAPE(n[0], n[1], n[2], n[2]), 0);
        s->target = classes(s->cx, TN_SHAPE(n[0]), 1, 10);
        s->forward = convnet_loss;
    } else if (strcmp(kind, "gru") == 0 || strcmp(kind, "lstm") == 0) {
        s->layers[0] =
            (kind[0] == 'g' ? tn_gru_layer : tn_lstm_layer)(s->model, "", n[2], n[3], NULL);
        s->x = waves(s->cx, TN_SHAPE(n[0], n[1], n[2]), 0);
        s->target = waves(s->cx, TN_SHAPE(n[0], n[1], n[3]), 1);
        s->forward = sequence_loss;
    }
    return s->forward != NULL;
}

static void set_up_layer(subject *s, const char *kind, const int64_t *n) {
    tn_shape shape = TN_SHAPE(n[0], n[1], n[2], n[2]);
    s->forward = layer_output;
    if (strcmp(kind, "conv") == 0) {
        tn_conv_options options = {{n[5], n[5]}, {n[4] / 2, n[4] / 2}, {1, 1}, n[6]};
        s->layers[0] = tn_conv2d_layer(s->model, "", n[1], n[3], n[4], n[4], true, &options);
    } else if (strcmp(kind, "conv1d") == 0) {
        s->layers[0] = tn_conv1d_layer(s->model, "", n[1], n[3], n[4], true, NULL);
        shape.rank = 3;
    } else if (strcmp(kind, "batch_norm") == 0) {
        s->layers[0] = tn_batch_norm_layer(s->model, "", n[1], 0.1, 1e-5);
    } else if (strcmp(kind, "layer_norm") == 0) {
        s->layers[0] = tn_layer_norm_layer(s->model, "", TN_SHAPE(n[1]), 1e-5);
        shape.rank = 2;
    } else if (strcmp(kind, "dropout") == 0) {
        s->layers[0] = tn_dropout_layer(s->model, 0.1);
        shape.rank = 2;
    } else if (strcmp(kind, "attention") == 0) {
        s->layers[0] =
            tn_attention_layer(s->model, "", n[2], n[3], &(tn_multihead_options){.causal = true});
        shape.rank = 3;
    } else if (strcmp(kind, "pool") == 0) {
        s->forward = pooled;
    } else if (strcmp(kind, "binary_loss") == 0) {
        shape.rank = 2;
        s->target = tn_abs(waves(s->cx, shape, 1));
        s->forward = binary_loss;
    } else {
        tn_fail(s->cx, TN_ERROR_ARGUMENT, "there is no case \"%s\"", kind);
    }
    s->x = tn_param(waves(s->cx, shape, 0));
}

static void note(subject *s, tn_tensor result) {
    if (isnan(s->value))
        s->value = tn_item(tn_mean(tn_abs(result), TN_ALL));
}

static void train(void *argument) {
    subject *s = argument;
    tn_scope scope = tn_scope_begin(s->cx);
    tn_tensor loss = s->forward(s);
    tn_minimize(s->adam, loss);
    note(s, loss);
    tn_scope_end(scope);
}

static void infer(void *argument) {
    subject *s = argument;
    tn_scope scope = tn_scope_begin(s->cx);
    note(s, s->forward(s));
    tn_scope_end(scope);
}

/* The output, and the gradients of the input and the weights. */
static void differentiate(void *argument) {
    subject *s = argument;
    tn_scope scope = tn_scope_begin(s->cx);
    tn_named params = tn_model_parameters(s->model);
    tn_tensor inputs[MOST_PARAMETERS] = {s->x};
    tn_tensor slopes[MOST_PARAMETERS];
    for (size_t i = 0; i < params.count; i++)
        inputs[i + 1] = params.tensors[i];
    tn_tensor output = s->forward(s);
    tn_set_recording(s->cx, false);
    tn_vjp(&output, &s->cotangent, 1, inputs, params.count + 1, slopes);
    note(s, slopes[0]);
    tn_set_recording(s->cx, true);
    tn_scope_end(scope);
}

static contender set_up(subject *s, const char *kind) {
    const int64_t *n = s->sizes;
    contender work = {differentiate, s, 0};
    if (strcmp(kind, "gru_cell") == 0) {
        tn_gru_layer(s->model, "", n[1], n[2], NULL);
        s->x = waves(s->cx, TN_SHAPE(n[0], n[1]), 0);
        s->target = waves(s->cx, TN_SHAPE(n[0], n[2]), 1);
        s->forward = cell_step;
        tn_set_recording(s->cx, false);
        work.run = infer;
    } else if (set_up_network(s, kind, n)) {
        work.run = train;
    } else {
        set_up_layer(s, kind, n);
        s->cotangent = waves(s->cx, tn_shape_of(s->forward(s)), 2);
    }
    tn_named params = tn_model_parameters(s->model);
    for (size_t i = 0; i < params.count; i++) {
        tn_shape shape = tn_shape_of(params.tensors[i]);
        double fan = (double)tn_size(params.tensors[i]) / (double)shape.dims[0];
        tn_assign(params.tensors[i], tn_affine(waves(s->cx, shape, (double)i), 1 / sqrt(fan), 0));
    }
    s->adam = tn_adam(params.tensors, params.count, 1e-4);
    return work;
}

int main(int argc, char **argv) {
    bool profile = argc > 1 && strcmp(argv[1], "--profile") == 0;
    argc -= profile;
    argv += profile;
    if (argc < 3 || argc > 3 + MOST_SIZES) {
        (void)fputs("usage: nn_steps [--profile] SECONDS KIND SIZES...\n", stderr);
        return 2;
    }
    subject s = {.cx = tn_context_new(NULL), .value = NAN};
    s.model = tn_model_new(s.cx, TN_F32);
    for (int i = 3; i < argc; i++)
        s.sizes[i - 3] = strtol(argv[i], NULL, 10);
    contender work = set_up(&s, argv[2]);
    double seconds = 0;
    /* A new process needs a moment for its threads to settle on their own cores. */
    race(&work, 1, 1, 0.05, &seconds);
    require_ok(s.cx);
    tn_set_profiling(s.cx, profile);
    race(&work, 1, 3, strtod(argv[1], NULL) / 3, &seconds);
    require_ok(s.cx);
    printf("%.9g %.9g\n", s.value, seconds);
    if (profile)
        tn_write_profile(stdout, s.cx);
    tn_context_free(s.cx);
    return 0;
}
