/* Models, initial weights and the batch iterator. */
#include "support/check.h"

TEST(a_bad_state_is_listed_and_changes_nothing) {
    tn_model *model = tn_model_new(cx, TN_F32);
    tn_model_prefix(model, "blocks.%d", 3);
    tn_mlp_layer(model, "mlp", (const int64_t[]){2, 3, 1}, 3, TN_FN_RELU);
    tn_tensor first = tn_model_tensor(model, "blocks.3.mlp.0.weight");
    tn_tensor before = tn_keep(first);
    const char *names[] = {"blocks.3.mlp.0.weight", "blocks.3.mlp.2.weight", "blocks.3.mlp.0.bias",
                           "head.bias"};
    const tn_tensor values[] = {tn_zeros_like(first), tn_zeros(cx, TN_F32, TN_SHAPE(3, 1)),
                                tn_zeros(cx, TN_I32, TN_SHAPE(3)), VECTOR(TN_F32, 0)};
    tn_model_restore(model, names, values, 4);
    assert_error(TN_ERROR_SHAPE, "\"blocks.3.mlp.2.weight\" is (3, 1), not (1, 3)",
                 "\"blocks.3.mlp.0.bias\" is i32", "\"blocks.3.mlp.2.bias\" is missing",
                 "\"head.bias\" is unknown");
    assert_same(first, before);
    tn_lstm_layer(model, "deep", 1, 1, &(tn_recurrent_options){.layers = 30});
    tn_model_restore(model, NULL, NULL, 0);
    assert_error(TN_ERROR_ARGUMENT, "deep.bias_hh_l0", "and more");
}

TEST(restoring_reads_before_it_writes_and_tells_the_tape) {
    tn_model *model = tn_model_new(cx, TN_F32);
    const tn_tensor own[] = {tn_model_param(model, "a", VECTOR(TN_F32, 1)),
                             tn_model_buffer(model, "b", VECTOR(TN_F32, 2))};
    tn_tensor loss = tn_sum(tn_square(own[0]), TN_ALL);
    tn_model_restore(model, (const char *[]){"b", "a"}, own, 2);
    assert_values(tn_concat(own, 2, 0), 2, 1);
    assert_int_equal(tn_model_parameters(model).count, 1);
    tn_backward(loss);
    assert_error(TN_ERROR_GRADIENT, "changed");
}

TEST(a_failed_layer_adds_nothing) {
    size_t used = tn_memory_usage(cx).used;
    tn_model *model = tn_model_new(cx, TN_F32);
    tn_scope scope = tn_scope_begin(cx);
    tn_model_param(model, "fc.bias", VECTOR(TN_F32, 0));
    assert_null(tn_linear_layer(model, "fc", 2, 2, true));
    assert_error(TN_ERROR_ARGUMENT, "tn_linear_layer", "\"fc.bias\" already");
    assert_null(tn_attention_layer(model, "", 10, 3, NULL));
    assert_error(TN_ERROR_SHAPE, "3 heads");
    assert_null(tn_conv2d_layer(model, "", 4, 6, 3, 3, true, &(tn_conv_options){.groups = 4}));
    assert_error(TN_ERROR_SHAPE, "4 groups");
    assert_null(tn_mlp_layer(model, "", (const int64_t[]){2, 2, 0}, 3, TN_FN_RELU));
    assert_error(TN_ERROR_ARGUMENT, "`out` is 0");
    assert_int_equal(tn_model_state(model).count, 1);
    assert_int_equal(tn_model_parameters(model).count, 1);
    assert_null(tn_linear_layer(NULL, "fc", 2, 2, true));
    tn_forward(NULL, VECTOR(TN_F32, 0));
    assert_error(TN_ERROR_ARGUMENT, "`layer` is NULL");
    tn_forward_recurrent(tn_dropout_layer(model, 0), VECTOR(TN_F32, 0), NULL, NULL);
    assert_error(TN_ERROR_ARGUMENT, "not a GRU");
    tn_scope_end(scope);
    tn_model_free(model);
    assert_int_equal(tn_memory_usage(cx).used, used);
}

/* A uniform distribution ends at sqrt(3) deviations, and a large normal sample goes beyond 3. */
static void assert_spread(tn_tensor t, double deviation, bool normal) {
    assert_values_near(tn_affine(tn_std(t, TN_ALL, 0), 1 / deviation, 0), 0.015, 1);
    double reach = tn_item(tn_max(tn_abs(t), TN_ALL)) / deviation;
    assert_true(normal ? reach > 3 : fabs(reach - sqrt(3)) < 0.01);
}

TEST(initial_weights_are_spread_as_in_pytorch) {
    tn_shape shape = TN_SHAPE(96, 32, 4);
    assert_spread(tn_xavier_uniform(cx, TN_F32, shape, 2), 2 / 16.0, false);
    assert_spread(tn_xavier_normal(cx, TN_F32, shape, 1), 1 / 16.0, true);
    assert_spread(tn_kaiming_uniform(cx, TN_F32, shape, sqrt(2)), 1 / 8.0, false);
    assert_spread(tn_kaiming_normal(cx, TN_F64, shape, sqrt(2)), 1 / 8.0, true);

    tn_model *model = tn_model_new(cx, TN_F32);
    tn_linear_layer(model, "fc", 300, 40, true);
    tn_conv2d_layer(model, "conv", 24, 120, 5, 5, true, &(tn_conv_options){.groups = 2});
    tn_gru_layer(model, "gru", 40, 75, NULL);
    tn_attention_layer(model, "heads", 72, 2, NULL);
    tn_embedding_layer(model, "table", 5000, 2, 7);
    assert_spread(tn_model_tensor(model, "fc.weight"), 1 / 30.0, false);
    assert_spread(tn_model_tensor(model, "conv.weight"), 1 / 30.0, false);
    assert_spread(tn_model_tensor(model, "gru.weight_ih_l0"), 1 / 15.0, false);
    assert_spread(tn_model_tensor(model, "heads.in_proj_weight"), 1 / 12.0, false);
    assert_spread(tn_model_tensor(model, "table.weight"), 1, true);
    assert_values(tn_select(tn_model_tensor(model, "table.weight"), 0, 7), 0, 0);
}

TEST(orthogonal_weights_are_orthogonal) {
    tn_tensor wide =
        tn_reshape(tn_orthogonal(cx, TN_F64, TN_SHAPE(30, 10, 3), 2), TN_SHAPE(30, 30));
    tn_tensor tall = tn_orthogonal(cx, TN_F64, TN_SHAPE(50, 30), 2);
    tn_tensor expected = tn_affine(tn_eye(cx, TN_F64, 30, 30), 4, 0);
    assert_close(tn_matmul(wide, tn_transpose(wide, 0, 1)), expected, 1e-13);
    assert_close(tn_matmul(tn_transpose(tall, 0, 1), tall), expected, 1e-13);
    tn_tensor square = tn_orthogonal(cx, TN_F64, TN_SHAPE(301, 301), 1);
    assert_close(tn_linear(square, square, TN_NONE), tn_eye(cx, TN_F64, 301, 301), 1e-13);
    tn_orthogonal(cx, TN_F32, TN_SHAPE(3), 1);
    assert_error(TN_ERROR_SHAPE, "(out, in, ...)");
}

/* The rest of an epoch of the first tensor, joined. */
static tn_tensor rest_of_epoch(tn_batches *batches) {
    tn_tensor seen = tn_zeros(cx, TN_I64, TN_SHAPE(0));
    for (tn_tensor batch[2]; tn_next_batch(batches, batch);) {
        assert_same(batch[1], tn_negative(batch[0]));
        seen = tn_concat((const tn_tensor[]){seen, batch[0]}, 2, 0);
    }
    return seen;
}

TEST(batches_cover_each_epoch_once_and_resume) {
    tn_tensor rows = tn_arange(cx, TN_I64, 0, 23, 1);
    const tn_tensor set[] = {rows, tn_negative(rows)};
    tn_batches *batches = tn_batches_new(set, 2, 10, NULL);
    assert_int_equal(tn_batches_per_epoch(batches), 3);
    tn_tensor first = rest_of_epoch(batches);
    tn_tensor second = rest_of_epoch(batches);
    assert_same(tn_sort(first, 0, false), rows);
    assert_same(tn_sort(second, 0, false), rows);
    assert_values(tn_all(tn_equal(first, second), TN_ALL), 0);
    tn_batches_free(batches);

    batches = tn_batches_new(set, 2, 10, NULL);
    tn_seek_batch(batches, 5);
    assert_same(rest_of_epoch(batches), tn_slice(second, 0, 20, TN_END, 1));
    tn_tensor other = rest_of_epoch(tn_batches_new(set, 2, 10, &(tn_batch_options){.seed = 1}));
    assert_values(tn_all(tn_equal(first, other), TN_ALL), 0);
    const tn_batch_options whole = {.in_order = true, .drops_last = true};
    assert_same(rest_of_epoch(tn_batches_new(set, 2, 10, &whole)), tn_slice(rows, 0, 0, 20, 1));
    const tn_batch_options shard = {.in_order = true, .shard = 3, .shards = 4};
    assert_values(rest_of_epoch(tn_batches_new(set, 2, 10, &shard)), 8, 9, 18, 19);

    assert_null(tn_batches_new((const tn_tensor[]){rows, VECTOR(TN_I64, 1)}, 2, 10, NULL));
    assert_error(TN_ERROR_SHAPE, "(23");
    assert_null(tn_batches_new(set, 2, 0, NULL));
    assert_error(TN_ERROR_ARGUMENT, "size");
    assert_null(tn_batches_new(set, 2, 1, &(tn_batch_options){.shard = 1}));
    assert_error(TN_ERROR_ARGUMENT, "shard 1 of 1");
}

SUITE(CASE(a_bad_state_is_listed_and_changes_nothing),
      CASE(restoring_reads_before_it_writes_and_tells_the_tape), CASE(a_failed_layer_adds_nothing),
      CASE(initial_weights_are_spread_as_in_pytorch), CASE(orthogonal_weights_are_orthogonal),
      CASE(batches_cover_each_epoch_once_and_resume))
