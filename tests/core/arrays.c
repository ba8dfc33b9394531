/* Small cases that tensor libraries are known to get wrong, at every instruction set. */
#include "support/check.h"

TEST(a_destination_may_overlap_its_source) {
    tn_tensor a = TENSOR(TN_F32, TN_SHAPE(2, 2), 0, 1, 2, 3);
    tn_update(a, TN_FN_ADD, tn_transpose(a, 0, 1));
    assert_values(a, 0, 3, 3, 6);

    float values[] = {1, 2, 3, 4};
    tn_tensor front = tn_wrap(cx, TN_F32, TN_SHAPE(3), NULL, values);
    tn_assign(tn_wrap(cx, TN_F32, TN_SHAPE(3), NULL, values + 1), front);
    assert_true(values[1] == 1 && values[2] == 2 && values[3] == 3);
    tn_read(tn_flip(front, TN_ALL), TN_F32, values, 3);
    assert_values(front, 2, 1, 1);
}

TEST(a_chain_does_not_reorder_arithmetic) {
    for (int level = 0; next_level(&level);)
        assert_values(tn_chain(VECTOR(TN_F32, 1),
                               (tn_step[]){{TN_FN_AFFINE, 1, 1e8}, {TN_FN_AFFINE, 1, -1e8}}, 2),
                      0);
}

TEST(long_sums_do_not_stall) {
    tn_tensor ones = tn_ones(cx, TN_F32, TN_SHAPE(20000000, 2));
    assert_values(tn_mean(ones, TN_AXES(0)), 1, 1);
    assert_values(tn_mean(ones, TN_ALL), 1);
    assert_values(tn_select(tn_cumsum(tn_select(ones, 1, 0), 0), 0, -1), 20000000);
    tn_tensor tenths = tn_expand(VECTOR(TN_F32, 0.1, 0.1, 0.1, 0.1), TN_SHAPE(3000000, 4));
    assert_values_near(tn_sum(tenths, TN_AXES(0)), 1e-6, 3e5, 3e5, 3e5, 3e5);
    assert_values(tn_sum(tn_ones(cx, TN_F16, TN_SHAPE(5000)), TN_ALL), 5000);
    assert_values(tn_mean(tn_full(cx, TN_F16, TN_SHAPE(100), 60000), TN_ALL), 60000);
}

TEST(infinity_and_nan_propagate) {
    for (int level = 0; next_level(&level);) {
        tn_tensor nan = VECTOR(TN_F32, NAN);
        tn_tensor zero = VECTOR(TN_F32, 0);
        assert_values(tn_sum(VECTOR(TN_F32, INFINITY, INFINITY), TN_ALL), INFINITY);
        assert_values(tn_relu(nan), NAN);
        assert_values(tn_maximum(nan, zero), NAN);
        assert_values(tn_maximum(zero, nan), NAN);
        assert_values(tn_clip(nan, 0, 1), NAN);
        assert_values(tn_linear_activated(nan, tn_unsqueeze(zero, 0), TN_NONE, TN_FN_RELU), NAN);
        assert_values(tn_logsumexp(VECTOR(TN_F32, -INFINITY, -INFINITY), TN_ALL), -INFINITY);
        assert_values(tn_softmax(VECTOR(TN_F32, -INFINITY, 0), 0), 0, 1);
    }
}

TEST(variance_does_not_cancel) {
    for (int level = 0; next_level(&level);) {
        tn_tensor x = tn_arange(cx, TN_F32, 100, 100.0155, 0.001);
        double deviation = sqrt(tn_item(tn_var(x, TN_ALL, 0)) + 1e-5);
        assert_true(fabs((100 - tn_item(tn_mean(x, TN_ALL))) / deviation + 1.3416) < 0.002);
    }
}

TEST(smooth_functions_do_not_overflow_inside) {
    for (int level = 0; next_level(&level);) {
        assert_true(fabs(tn_item(tn_sigmoid(VECTOR(TN_F32, -90))) / exp(-90) - 1) < 1e-5);
        assert_values(tn_softplus(VECTOR(TN_F32, 100)), 100);
        assert_values_near(tn_exp(VECTOR(TN_F64, 709.7827125)), 1e-15, exp(709.7827125));
        assert_values_near(tn_log1p(VECTOR(TN_F64, 1e308)), 1e-15, log(1e308));
        assert_values_near(tn_log1p(VECTOR(TN_F32, 2e38)), 1e-7, log(2e38));
    }
}

TEST(integer_division_wraps_and_never_traps) {
    assert_values(tn_floor_divide(VECTOR(TN_I32, INT32_MIN), VECTOR(TN_I32, -1)), INT32_MIN);
    assert_values(tn_floor_divide(VECTOR(TN_I64, -0x1p63), VECTOR(TN_I64, -1)), -0x1p63);
    assert_values(tn_remainder(VECTOR(TN_I32, INT32_MIN), VECTOR(TN_I32, -1)), 0);
}

TEST(broadcasts_copy_and_views_alias) {
    tn_tensor t = VECTOR(TN_I16, 1, 2);
    tn_tensor copy = tn_broadcast_to(t, TN_SHAPE(2));
    tn_tensor wide[2];
    tn_broadcast_with(t, TENSOR(TN_F64, TN_SHAPE(2, 1), 5, 6), &wide[0], &wide[1]);
    tn_tensor view = tn_expand(t, TN_SHAPE(2, 2));
    tn_array array;
    tn_mutable_data(tn_slice(t, 0, -1, TN_END, -1), &array);
    assert_int_equal(array.strides[0], -1);
    ((int16_t *)array.data)[-1] = 9;
    assert_values(view, 9, 2, 9, 2);
    assert_values(copy, 1, 2);
    assert_values(wide[0], 1, 2, 1, 2);
    assert_values(wide[1], 5, 5, 6, 6);
}

TEST(shape_macros_take_any_integer_type) {
    tn_shape shape = TN_SHAPE((size_t)2, (char)3, 4U, INT64_C(5));
    assert_shape(tn_zeros(cx, TN_U8, shape), tn_shape_from(4, (const int64_t[]){2, 3, 4, 5}));
    tn_tensor t = tn_ones(cx, TN_U8, shape);
    assert_shape(tn_sum(t, TN_KEEPDIMS((size_t)0, -1)), TN_SHAPE(1, 3, 4, 1));
    assert_shape(tn_sum(t, tn_axes_from(0, NULL, false)), TN_SCALAR);
}

SUITE(CASE(a_destination_may_overlap_its_source), CASE(a_chain_does_not_reorder_arithmetic),
      CASE(long_sums_do_not_stall), CASE(infinity_and_nan_propagate),
      CASE(variance_does_not_cancel), CASE(smooth_functions_do_not_overflow_inside),
      CASE(integer_division_wraps_and_never_traps), CASE(broadcasts_copy_and_views_alias),
      CASE(shape_macros_take_any_integer_type))
