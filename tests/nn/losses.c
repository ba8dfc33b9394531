/* Every loss against PyTorch, and at its awkward points. */
#include "nn/fixture.h"

#define LOSS(name, output) MATCH("losses.txt", name, NULL, output)
#define BINARY(x, y, ...) \
    tn_binary_cross_entropy_with_logits(x, y, &(tn_binary_cross_entropy_options){__VA_ARGS__})
#define CLASSES(x, y, ...) tn_cross_entropy_with(x, y, &(tn_cross_entropy_options){__VA_ARGS__})

TEST(element_wise_losses_match_pytorch){
    LOSS("mse", tn_mse_loss(DATA(x), DATA(y), TN_LOSS_MEAN))
        LOSS("mse_each", tn_mse_loss(DATA(x), DATA(y), TN_LOSS_EACH))
            LOSS("l1", tn_l1_loss(DATA(x), DATA(y), TN_LOSS_SUM))
                LOSS("huber", tn_huber_loss(DATA(x), DATA(y), 0.8, TN_LOSS_MEAN))
                    LOSS("binary", tn_binary_cross_entropy_with_logits(DATA(x), DATA(y), NULL))
                        LOSS("weighted_binary", BINARY(DATA(x), DATA(y), DATA(fixed_weight),
                                                       DATA(fixed_positive), TN_LOSS_EACH))
                            LOSS("kl", tn_kl_div(DATA(x), DATA(y), false, TN_LOSS_BATCH_MEAN))
                                LOSS("log_kl", tn_kl_div(DATA(x), DATA(y), true, TN_LOSS_SUM))}

TEST(cross_entropy_matches_pytorch) {
    LOSS("labels", tn_cross_entropy(DATA(x), DATA(y)))
    LOSS("labels", tn_cross_entropy_with(DATA(x), DATA(y), NULL))
    LOSS("weighted_labels", CLASSES(DATA(x), DATA(y), .class_weights = DATA(fixed_weight)))
    LOSS("ignored_labels", CLASSES(DATA(x), DATA(y), .ignores = true, .ignored_label = -100))
    LOSS("smoothed_labels",
         CLASSES(DATA(x), DATA(y), DATA(fixed_weight), 0.2, true, 1, TN_LOSS_MEAN))
    LOSS("pixel_labels", CLASSES(DATA(x), DATA(y), .smoothing = 0.1, .reduction = TN_LOSS_EACH))
    LOSS("soft_labels",
         CLASSES(DATA(x), DATA(y), .class_weights = DATA(fixed_weight), .smoothing = 0.2))
}

static tn_tensor slope_of(tn_tensor loss, tn_tensor param) {
    tn_zero_grad(param);
    tn_backward(loss);
    assert_close(tn_gradient(loss, param), tn_grad(param), 1e-6);
    return tn_grad(param);
}

TEST(zero_times_infinity_is_zero) {
    tn_tensor logits = tn_param(TENSOR(TN_F32, TN_SHAPE(1, 2), -INFINITY, 0));
    tn_tensor certain = TENSOR(TN_F32, TN_SHAPE(1, 2), 0, 1);
    tn_tensor loss = tn_cross_entropy_with(logits, certain, NULL);
    assert_values(loss, 0);
    assert_values(slope_of(loss, logits), 0, 0);
    loss = tn_kl_div(logits, certain, false, TN_LOSS_SUM);
    assert_values(loss, 0);
    assert_values(slope_of(loss, logits), 0, -1);
    assert_values(tn_kl_div(logits, logits, true, TN_LOSS_SUM), 0);
    assert_values(tn_cross_entropy_with(logits, tn_flip(certain, TN_ALL), NULL), INFINITY);
}

TEST(extreme_logits_keep_their_precision) {
    tn_tensor logits = tn_param(VECTOR(TN_F32, -INFINITY, -200, -30, 30, 200, INFINITY));
    tn_tensor right = VECTOR(TN_F32, 0, 0, 0, 1, 1, 1);
    for (int weighted = 0; weighted < 2; weighted++) {
        tn_tensor one = weighted ? tn_ones(cx, TN_F32, TN_SCALAR) : TN_NONE;
        tn_tensor losses = BINARY(logits, right, TN_NONE, one, TN_LOSS_EACH);
        assert_values_near(tn_affine(losses, exp(30), 0), 1e-6, 0, 0, 1, 1, 0, 0);
        assert_values_near(tn_affine(slope_of(tn_sum(losses, TN_ALL), logits), exp(30), 0), 1e-6, 0,
                           0, 1, -1, 0, 0);
        assert_values(BINARY(logits, tn_affine(right, -1, 1), TN_NONE, one, TN_LOSS_EACH), INFINITY,
                      200, 30, 30, 200, INFINITY);
    }
}

TEST(nan_is_not_hidden) {
    tn_tensor x = tn_param(VECTOR(TN_F32, NAN, INFINITY, 1));
    tn_tensor y = VECTOR(TN_F32, 0, 0, 1);
    assert_values(tn_huber_loss(x, y, 1, TN_LOSS_EACH), NAN, INFINITY, 0);
    assert_values(slope_of(tn_huber_loss(x, y, 1, TN_LOSS_SUM), x), NAN, 1, 0);
    assert_values(slope_of(tn_l1_loss(x, y, TN_LOSS_SUM), x), NAN, 1, 0);
    assert_values(tn_binary_cross_entropy_with_logits(x, y, NULL), NAN);
}

TEST(a_batch_that_is_all_ignored_changes_nothing) {
    tn_tensor logits = tn_param(random_tensor(TN_F32, TN_SHAPE(2, 2)));
    tn_tensor loss =
        CLASSES(logits, VECTOR(TN_U8, 255, 255), .ignores = true, .ignored_label = 255);
    assert_values(loss, NAN);
    assert_values(slope_of(loss, logits), 0, 0, 0, 0);
}

TEST(bad_operands_are_refused) {
    tn_tensor column = tn_zeros(cx, TN_F32, TN_SHAPE(4, 1));
    tn_tensor row = tn_zeros(cx, TN_F32, TN_SHAPE(4));
    tn_tensor labels = VECTOR(TN_I32, 0, 0, -100, 0);
    tn_mse_loss(column, row, TN_LOSS_MEAN);
    assert_error(TN_ERROR_SHAPE, "tn_mse_loss", "(4, 1)", "(4", "tn_expand");
    tn_binary_cross_entropy_with_logits(column, row, NULL);
    assert_error(TN_ERROR_SHAPE, "(4, 1)");
    tn_kl_div(column, row, false, TN_LOSS_SUM);
    assert_error(TN_ERROR_SHAPE, "(4, 1)");
    tn_cross_entropy_with(column, row, NULL);
    assert_error(TN_ERROR_SHAPE, "(4, 1)");
    tn_cross_entropy_with(column, labels, NULL);
    assert_error(TN_ERROR_ARGUMENT, "label", "-100");
    CLASSES(column, labels, .class_weights = row);
    assert_error(TN_ERROR_SHAPE, "class_weights");
    CLASSES(column, column, .smoothing = 1.5);
    assert_error(TN_ERROR_ARGUMENT, "smoothing", "1.5");
    tn_huber_loss(row, row, 0, TN_LOSS_MEAN);
    assert_error(TN_ERROR_ARGUMENT, "delta");
    tn_l1_loss(row, row, (tn_loss_reduction)9);
    assert_error(TN_ERROR_ARGUMENT, "9 is not a reduction");
    tn_l1_loss(row, tn_cast(row, TN_C64), TN_LOSS_SUM);
    assert_error(TN_ERROR_DTYPE, "c64");
}

SUITE(CASE(element_wise_losses_match_pytorch), CASE(cross_entropy_matches_pytorch),
      CASE(zero_times_infinity_is_zero), CASE(extreme_logits_keep_their_precision),
      CASE(nan_is_not_hidden), CASE(a_batch_that_is_all_ignored_changes_nothing),
      CASE(bad_operands_are_refused))
