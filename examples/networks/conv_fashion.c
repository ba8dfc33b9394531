/* Trains two convolutions with pooling, and an MLP after them, on Fashion-MNIST.
 *
 *     conv_fashion [DATA_FOLDER [EPOCHS]]
 */
#include "fashion.h"

#include <stdlib.h>

enum { BATCH = 64 };

typedef struct {
    tn_layer *convolutions[2], *dropout, *classifier;
} network;

static network build(tn_model *model) {
    const tn_conv_options same = {.padding = {1, 1}};
    network net;
    net.convolutions[0] = tn_conv2d_layer(model, "conv1", 1, 32, 3, 3, true, &same);
    net.convolutions[1] = tn_conv2d_layer(model, "conv2", 32, 64, 3, 3, true, &same);
    net.dropout = tn_dropout_layer(model, 0.2);
    net.classifier =
        tn_mlp_layer(model, "classifier", (const int64_t[]){64 * 7 * 7, 128, 10}, 3, TN_FN_RELU);
    return net;
}

static tn_tensor predict(const network *net, tn_tensor images) {
    tn_tensor x = standardize(images, TN_SHAPE(-1, 1, 28, 28));
    /* Pooling first gives the same result, with a quarter of the work for relu. */
    for (int i = 0; i < 2; i++)
        x = tn_relu(tn_max_pool2d(tn_forward(net->convolutions[i], x), 2, 2, NULL));
    x = tn_reshape(x, TN_SHAPE(-1, 64 * 7 * 7));
    return tn_forward(net->classifier, tn_forward(net->dropout, x));
}

static void train(tn_model *model, const network *net, const tn_tensor set[2], int64_t epochs) {
    tn_context *cx = tn_model_context(model);
    tn_named params = tn_model_parameters(model);
    tn_optimizer *adamw = tn_adamw(params.tensors, params.count, 0);
    tn_batches *batches = tn_batches_new(set, 2, BATCH, NULL);
    int64_t steps = epochs * tn_batches_per_epoch(batches);
    for (int epoch = 1; epoch <= epochs && tn_error(cx) == TN_OK; epoch++) {
        double total = 0;
        for (tn_tensor batch[2]; tn_next_batch(batches, batch);) {
            int64_t step = tn_optimizer_steps(adamw);
            tn_set_rate(adamw, 3e-3 * tn_warm_up(step, 100) * tn_cosine_decay(step, steps, 0));
            tn_scope scope = tn_scope_begin(cx);
            tn_tensor loss = tn_cross_entropy(predict(net, batch[0]), batch[1]);
            tn_minimize(adamw, loss);
            total += tn_item(loss) * (double)tn_size(batch[1]);
            tn_scope_end(scope);
        }
        if (tn_error(cx) == TN_OK)
            printf("epoch %d  loss %.4f\n", epoch, total / (double)tn_size(set[1]));
        (void)fflush(stdout);
    }
}

static double accuracy(tn_model *model, const network *net, const tn_tensor set[2]) {
    tn_context *cx = tn_model_context(model);
    tn_set_training(model, false);
    tn_set_recording(cx, false);
    tn_batches *batches = tn_batches_new(set, 2, BATCH, &(tn_batch_options){.in_order = true});
    double correct = 0;
    for (tn_tensor batch[2]; tn_next_batch(batches, batch);) {
        tn_scope scope = tn_scope_begin(cx);
        correct += count_correct(predict(net, batch[0]), batch[1]);
        tn_scope_end(scope);
    }
    return correct / (double)tn_size(set[1]);
}

int main(int argc, char **argv) {
    tn_context *cx = tn_context_new(NULL);
    int64_t epochs = argc > 2 ? strtol(argv[2], NULL, 10) : 3;
    if (epochs < 1 || epochs > 1000)
        tn_fail(cx, TN_ERROR_ARGUMENT, "usage: conv_fashion [DATA_FOLDER [EPOCHS, 1 to 1000]]");
    tn_tensor training_set[2];
    tn_tensor test_set[2];
    load_fashion(cx, argc > 1 ? argv[1] : FASHION_FOLDER, "train", training_set);
    load_fashion(cx, argc > 1 ? argv[1] : FASHION_FOLDER, "t10k", test_set);
    tn_model *model = tn_model_new(cx, TN_F32);
    network net = build(model);
    if (tn_error(cx) == TN_OK)
        train(model, &net, training_set, epochs);
    double score = accuracy(model, &net, test_set);

    bool failed = tn_error(cx) != TN_OK;
    if (failed)
        (void)fprintf(stderr, "%s\n", tn_error_message(cx));
    else
        printf("test accuracy: %.4f\n", score);
    tn_context_free(cx);
    return failed;
}
