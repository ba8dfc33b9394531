/* Layers at their awkward points, and given bad operands. */
#include "support/check.h"

#define ZEROS(...) tn_zeros(cx, TN_F32, TN_SHAPE(__VA_ARGS__))

TEST(variance_does_not_cancel) {
    tn_tensor x = tn_cast(tn_affine(tn_arange(cx, TN_F64, 0, 16, 1), 1e-3, 100), TN_F32);
    tn_tensor column = tn_reshape(x, TN_SHAPE(16, 1));
    const tn_tensor results[] = {
        tn_layer_norm(x, TN_NONE, TN_NONE, 1e-5),
        tn_batch_norm(column, TN_NONE, TN_NONE, TN_NONE, TN_NONE, true, 0, 1e-5),
        tn_batch_norm(tn_reshape(x, TN_SHAPE(1, 1, 16)), TN_NONE, TN_NONE, TN_NONE, TN_NONE, true,
                      0, 1e-5)};
    for (size_t i = 0; i < LENGTH(results); i++)
        assert_values_near(tn_min(results[i], TN_ALL), 1e-3, -1.3416);
    tn_tensor level = tn_full(cx, TN_F32, TN_SHAPE(1000), 12345.678);
    assert_values(tn_any(tn_layer_norm(level, TN_NONE, TN_NONE, 1e-5), TN_ALL), 0);
}

TEST(pooling_keeps_nan_and_infinity) {
    tn_tensor x = tn_param(TENSOR(TN_F32, TN_SHAPE(1, 6), -INFINITY, -INFINITY, 1, NAN, 2, 3));
    tn_tensor pooled = tn_max_pool1d(x, 3, &(tn_pool_options){.stride = {2}, .padding = {1}});
    assert_values(pooled, -INFINITY, NAN, NAN);
    tn_backward(tn_sum(pooled, TN_ALL));
    assert_values(tn_grad(x), 1, 0, 0, 2, 0, 0);
}

TEST(a_query_that_sees_nothing_gives_zeros) {
    tn_tensor x = tn_param(TENSOR(TN_F32, TN_SHAPE(2, 1), 1, 2));
    tn_tensor mask = TENSOR(TN_BOOL, TN_SHAPE(2, 2), 0, 0, 0, 1);
    tn_set_anomaly_mode(cx, true);
    tn_tensor mixed = tn_attention(x, x, x, &(tn_attention_options){.mask = mask});
    assert_values(mixed, 0, 2);
    tn_backward(tn_sum(mixed, TN_ALL));
    assert_values(tn_grad(x), 0, 1);
    tn_set_anomaly_mode(cx, false);
    assert_values(tn_attention(TENSOR(TN_F32, TN_SHAPE(1, 1), NAN), x, x, NULL), NAN);
}

TEST(dropout_keeps_the_mean_and_passes_its_mask_back) {
    tn_model *model = tn_model_new(cx, TN_F32);
    const tn_layer *dropout = tn_dropout_layer(model, 0.75);
    tn_tensor x = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(100000)));
    tn_tensor y = tn_forward(dropout, x);
    assert_values_near(tn_mean(tn_logical_not(y), TN_ALL), 0.003, 0.75);
    assert_values(tn_sum(tn_mul(y, tn_affine(y, 1, -4)), TN_ALL), 0);
    tn_tensor slope = tn_gradient(tn_sum(tn_square(y), TN_ALL), x);
    assert_same(slope, tn_affine(y, 8, 0));
    assert_same(tn_gradient(tn_sum(slope, TN_ALL), x), slope);
    assert_values(tn_any(tn_not_equal(tn_forward(dropout, x), y), TN_ALL), 1);
    assert_values(tn_any(tn_dropout(x, 1), TN_ALL), 0);
    assert_true(tn_set_training(model, false));
    assert_same(tn_forward(dropout, x), x);
}

TEST(dropout_inside_layers_follows_the_mode) {
    tn_model *model = tn_model_new(cx, TN_F32);
    const tn_layer *layers[] = {
        tn_attention_layer(model, "a", 8, 2, &(tn_multihead_options){.dropout = 0.5}),
        tn_lstm_layer(model, "b", 8, 8, &(tn_recurrent_options){.layers = 2, .dropout = 0.5})};
    tn_tensor x = random_tensor(TN_F32, TN_SHAPE(3, 4, 8));
    for (int trial = 0; trial < 4; trial++) {
        tn_set_training(model, trial < 2);
        tn_tensor same =
            tn_equal(tn_forward(layers[trial % 2], x), tn_forward(layers[trial % 2], x));
        assert_values(tn_all(same, TN_ALL), trial >= 2);
    }
}

enum { KINDS = 7 };

/* Each takes (N, 4, 4). */
static tn_layer *layer_of_kind(tn_model *model, int kind) {
    const tn_recurrent_options batch_first = {.batch_first = true};
    switch (kind) {
    case 0:
        return tn_conv1d_layer(model, "", 4, 2, 3, true, NULL);
    case 1:
        return tn_layer_norm_layer(model, "", TN_SHAPE(4), 1e-5);
    case 2:
        return tn_batch_norm_layer(model, "", 4, 0.1, 1e-5);
    case 3:
        return tn_gru_layer(model, "", 4, 3, &batch_first);
    case 4:
        return tn_lstm_layer(model, "", 4, 3, &batch_first);
    case 5:
        return tn_attention_layer(model, "", 4, 2, &(tn_multihead_options){.causal = true});
    default:
        return tn_rms_norm_layer(model, "", TN_SHAPE(4, 4), 1e-5);
    }
}

static tn_tensor pooled_loss(const tn_layer *layer, tn_tensor x) {
    tn_tensor y = tn_avg_pool1d(tn_max_pool1d(tn_forward(layer, x), 2, NULL), 1, NULL);
    return tn_mse_loss(y, tn_full_like(y, 0.5), TN_LOSS_SUM);
}

/* One rank's share of a ragged batch can be empty. */
TEST(an_empty_batch_gives_zero_gradients) {
    for (int kind = 0; kind < KINDS; kind++) {
        tn_model *model = tn_model_new(cx, TN_F32);
        tn_backward(pooled_loss(layer_of_kind(model, kind), tn_param(ZEROS(0, 4, 4))));
        tn_named params = tn_model_parameters(model);
        for (size_t i = 0; i < params.count; i++)
            assert_values(tn_any(tn_grad(params.tensors[i]), TN_ALL), 0);
        if (kind == 2)
            assert_values(tn_model_tensor(model, "running_var"), 1, 1, 1, 1);
    }
}

TEST(half_types_follow_f32) {
    tn_tensor x = random_tensor(TN_F16, TN_SHAPE(2, 4, 4));
    for (int kind = 0; kind < KINDS; kind++) {
        tn_model *half = tn_model_new(cx, TN_F16);
        tn_model *full = tn_model_new(cx, TN_F32);
        const tn_layer *layers[] = {layer_of_kind(half, kind), layer_of_kind(full, kind)};
        tn_named saved = tn_model_state(half);
        tn_model_restore(full, saved.names, saved.tensors, saved.count);
        assert_int_equal(tn_dtype_of(tn_forward(layers[0], x)), TN_F16);
        assert_close(tn_forward(layers[0], x), tn_forward(layers[1], x), 3e-3);
        tn_backward(tn_sum(tn_sin(tn_forward(layers[0], x)), TN_ALL));
        tn_backward(tn_sum(tn_sin(tn_forward(layers[1], x)), TN_ALL));
        assert_close(tn_grad(saved.tensors[0]), tn_grad(tn_model_state(full).tensors[0]), 1e-2);
    }
}

TEST(a_repeated_step_allocates_nothing) {
    tn_tensor data = random_tensor(TN_F32, TN_SHAPE(400, 4, 4));
    for (int kind = 0; kind < KINDS; kind++) {
        tn_model *model = tn_model_new(cx, TN_F32);
        const tn_layer *layer = layer_of_kind(model, kind);
        tn_named params = tn_model_parameters(model);
        tn_optimizer *opt = tn_adamw(params.tensors, params.count, 0.01);
        tn_batches *batches = tn_batches_new(&data, 1, 150, NULL);
        size_t calls = 0;
        size_t used = 0;
        for (int epoch = 0; epoch < 3; epoch++) {
            calls = allocations.calls;
            used = tn_memory_usage(cx).used;
            for (tn_tensor x; tn_next_batch(batches, &x);) {
                tn_scope scope = tn_scope_begin(cx);
                tn_backward(pooled_loss(layer, x));
                tn_clip_grad_norm(params.tensors, params.count, 1);
                tn_optimizer_step(opt);
                tn_scope_end(scope);
            }
        }
        assert_int_equal(tn_optimizer_steps(opt), 9);
        assert_int_equal(allocations.calls, calls);
        assert_int_equal(tn_memory_usage(cx).used, used);
    }
}

/* Every allocation fails in turn, from building the model to its second derivatives. */
TEST(running_out_of_memory_is_an_error) {
    for (int kind = 0; kind < KINDS; kind++) {
        tn_status status = TN_ERROR_MEMORY;
        for (size_t limit = 2; status == TN_ERROR_MEMORY; limit++) {
            allocator_log log = {.fail_from = limit};
            tn_allocator allocator = logging_allocator(&log);
            tn_context *own = tn_context_new(&allocator);
            tn_model *model = tn_model_new(own, TN_F64);
            tn_tensor x = tn_param(tn_normal(own, TN_F64, TN_SHAPE(300, 4, 4), 0, 1));
            tn_tensor loss = pooled_loss(layer_of_kind(model, kind), x);
            tn_backward(loss);
            tn_backward(tn_sum(tn_square(tn_gradient(loss, x)), TN_ALL));
            status = tn_error(own);
            tn_context_free(own);
            assert_int_equal(log.live_bytes, 0);
        }
        assert_int_equal(status, TN_OK);
    }
}

static tn_status run_layer(void *user, const tn_tensor *inputs, size_t count, tn_tensor *output) {
    (void)count;
    *output = tn_forward(user, inputs[0]);
    return TN_OK;
}

TEST(a_checkpoint_counts_its_batch_once) {
    tn_model *model = tn_model_new(cx, TN_F64);
    tn_tensor x = tn_param(TENSOR(TN_F64, TN_SHAPE(2, 1), 1, 3));
    tn_backward(
        tn_sum(tn_checkpoint(run_layer, tn_batch_norm_layer(model, "", 1, 0.5, 0), &x, 1), TN_ALL));
    assert_values(tn_model_tensor(model, "running_mean"), 1);
    assert_values(tn_model_tensor(model, "num_batches_tracked"), 1);
}

TEST(bad_operands_are_refused) {
    tn_conv2d(ZEROS(1, 3, 5, 5), ZEROS(4, 2, 3, 3), TN_NONE, NULL);
    assert_error(TN_ERROR_SHAPE, "tn_conv2d", "(1, 3, 5, 5)", "(4, 2, 3, 3)");
    tn_conv1d(ZEROS(2, 4), ZEROS(1, 2, 3), TN_NONE, &(tn_conv_options){.dilation = {2}});
    assert_error(TN_ERROR_SHAPE, "spans 5", "size 4");
    tn_conv1d(ZEROS(2, 4), ZEROS(1, 2, 3), ZEROS(2), NULL);
    assert_error(TN_ERROR_SHAPE, "bias");
    tn_conv1d(ZEROS(2, 4), ZEROS(1, 2, 3), TN_NONE, &(tn_conv_options){.stride = {-1}});
    assert_error(TN_ERROR_ARGUMENT, "stride", "-1");
    const tn_conv_options vast = {{INT32_MAX, INT32_MAX}, {INT32_MAX, INT32_MAX}, {1, 1}, 1};
    tn_conv2d(ZEROS(64, 1, 1), ZEROS(1, 64, 1, 1), TN_NONE, &vast);
    assert_error(TN_ERROR_MEMORY, "tn_conv2d");
    tn_max_pool2d(ZEROS(1, 4, 4), 2, 2, &(tn_pool_options){.padding = {2, 0}});
    assert_error(TN_ERROR_ARGUMENT, "half the window");
    tn_avg_pool2d(ZEROS(4, 4), 2, 2, NULL);
    assert_error(TN_ERROR_SHAPE, "(4, 4)");
    tn_embedding(VECTOR(TN_I32, 0, -1), ZEROS(3, 2), TN_NO_PADDING);
    assert_error(TN_ERROR_ARGUMENT, "index", "-1");
    tn_layer_norm(ZEROS(2, 3), ZEROS(2), TN_NONE, 1e-5);
    assert_error(TN_ERROR_SHAPE, "weight");
    tn_batch_norm(ZEROS(1, 3), TN_NONE, TN_NONE, TN_NONE, TN_NONE, true, 0.1, 1e-5);
    assert_error(TN_ERROR_SHAPE, "one value per channel");
    tn_batch_norm(ZEROS(2, 3), TN_NONE, TN_NONE, TN_NONE, TN_NONE, false, 0.1, 1e-5);
    assert_error(TN_ERROR_ARGUMENT, "missing");
    tn_dropout(ZEROS(2), NAN);
    assert_error(TN_ERROR_ARGUMENT, "probability");
    tn_attention(ZEROS(2, 3, 4), ZEROS(1, 3, 4), ZEROS(1, 3, 4), NULL);
    assert_error(TN_ERROR_SHAPE, "(2, 3, 4)", "(1, 3, 4)");
    tn_tensor hidden = ZEROS(1, 2);
    tn_gru(ZEROS(5, 3, 1), &hidden,
           &(tn_recurrent_weights){ZEROS(6, 1), ZEROS(6, 2), TN_NONE, TN_NONE});
    assert_error(TN_ERROR_SHAPE, "hidden", "(1, 2)", "(3, 2)");
    assert_false(tn_is_valid(hidden));
    tn_lstm_cell(ZEROS(3, 1), TN_NONE, NULL, NULL);
    assert_error(TN_ERROR_ARGUMENT, "weights");
}

SUITE(CASE(variance_does_not_cancel), CASE(pooling_keeps_nan_and_infinity),
      CASE(a_query_that_sees_nothing_gives_zeros),
      CASE(dropout_keeps_the_mean_and_passes_its_mask_back),
      CASE(dropout_inside_layers_follows_the_mode), CASE(an_empty_batch_gives_zero_gradients),
      CASE(half_types_follow_f32), CASE(a_repeated_step_allocates_nothing),
      CASE(running_out_of_memory_is_an_error), CASE(a_checkpoint_counts_its_batch_once),
      CASE(bad_operands_are_refused))
