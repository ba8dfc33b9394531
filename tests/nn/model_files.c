/* Saving and loading models and optimizers in one call. */
#include "support/check.h"

#include <stdio.h>
#include <tensor/model_io.h>

typedef struct {
    tn_model *model;
    tn_layer *conv, *norm;
    tn_optimizer *adam;
} network;

static network build(int64_t channels) {
    network net = {.model = tn_model_new(cx, TN_F32)};
    net.conv = tn_conv1d_layer(net.model, "conv", 2, channels, 2, false, NULL);
    net.norm = tn_batch_norm_layer(net.model, "norm", channels, 0.1, 1e-5);
    net.adam = tn_adam(tn_model_parameters(net.model).tensors, 3, 0.1);
    return net;
}

static void train(const network *net, tn_tensor x) {
    for (int step = 0; step < 3; step++)
        tn_minimize(net->adam,
                    tn_mean(tn_exp(tn_forward(net->norm, tn_forward(net->conv, x))), TN_ALL));
}

TEST(a_run_resumes_from_its_files) {
    const char *const paths[] = {"resumed_model.safetensors", "resumed_optimizer.npz"};
    tn_tensor x = random_tensor(TN_F32, TN_SHAPE(3, 2, 6));
    network original = build(4);
    network resumed = build(4);
    train(&original, x);
    tn_save_model(original.model, paths[0]);
    tn_save_optimizer(original.adam, paths[1]);
    tn_load_model(resumed.model, paths[0]);
    tn_load_optimizer(resumed.adam, paths[1]);
    train(&original, x);
    train(&resumed, x);
    tn_named saved = tn_model_state(original.model);
    for (size_t i = 0; i < saved.count; i++)
        assert_same(tn_model_tensor(resumed.model, saved.names[i]), saved.tensors[i]);

    network wider = build(5);
    tn_linear_layer(wider.model, "head", 5, 1, false);
    tn_load_model(wider.model, paths[0]);
    assert_error(TN_ERROR_SHAPE, "\"conv.weight\" is (4, 2, 2), not (5, 2, 2)",
                 "\"head.weight\" is missing");
    assert_values(tn_model_tensor(wider.model, "norm.num_batches_tracked"), 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(remove(paths[i]), 0);
    tn_load_model(wider.model, paths[0]);
    assert_error(TN_ERROR_IO, paths[0]);
    assert_int_equal(tn_save_model(NULL, paths[0]), TN_ERROR_ARGUMENT);
    assert_int_equal(tn_save_optimizer(NULL, paths[1]), TN_ERROR_ARGUMENT);
}

SUITE(CASE(a_run_resumes_from_its_files))
