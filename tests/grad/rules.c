/* What gradients promise, and the small cases that are known to go wrong. */
#include "support/check.h"

static tn_tensor total(tn_tensor t) {
    return tn_sum(t, TN_ALL);
}

TEST(backward_adds_up_and_leaves_the_tape) {
    tn_tensor w = tn_param(VECTOR(TN_F16, 1, 2));
    assert_false(tn_has_grad(w));
    assert_values(tn_grad(w), 0, 0);
    tn_tensor loss = total(tn_mul(w, VECTOR(TN_F64, 3, 4)));
    tn_backward(loss);
    tn_tensor snapshot = tn_grad(w);
    tn_backward(loss);
    assert_int_equal(tn_dtype_of(snapshot), TN_F16);
    assert_values(snapshot, 3, 4);
    assert_values(tn_grad(w), 6, 8);
    tn_zero_grad(w);
    tn_backward(loss);
    assert_values(tn_grad(w), 3, 4);
}

TEST(parameters_never_share_a_gradient) {
    tn_tensor a = tn_param(VECTOR(TN_F32, 1));
    tn_tensor b = tn_param(VECTOR(TN_F32, 1));
    tn_backward(tn_exp(tn_affine(tn_add(a, b), 1, -2)));
    tn_backward(a);
    assert_values(tn_grad(a), 2);
    assert_values(tn_grad(b), 1);
}

TEST(changing_what_the_tape_needs_is_an_error_through_any_view) {
    tn_tensor v = tn_param(VECTOR(TN_F32, 1, 2));
    tn_tensor w = tn_param(VECTOR(TN_F32, 1, 2));
    tn_tensor x = VECTOR(TN_F32, 3, 4);
    tn_tensor loss = total(tn_add(tn_mul(w, x), v));
    tn_assign(w, x);
    assert_int_equal(tn_backward(loss), TN_OK);
    assert_values(tn_grad(w), 3, 4);

    tn_assign(tn_slice(x, 0, 0, 1, 1), VECTOR(TN_F32, 9));
    tn_backward(loss);
    assert_error(TN_ERROR_GRADIENT, "tn_backward", "input 1 of tn_mul", "changed");
    assert_values(tn_grad(v), 1, 1);
    assert_values(tn_gradient(loss, v), 1, 1);
}

TEST(a_step_is_a_change_too) {
    tn_tensor w = tn_param(VECTOR(TN_F32, 2));
    tn_tensor loss = tn_square(w);
    tn_minimize(tn_adam(&w, 1, 0.1), loss);
    tn_backward(loss);
    assert_error(TN_ERROR_GRADIENT, "tn_square", "changed");
}

TEST(the_tape_copies_memory_that_can_change_unseen) {
    float values[] = {3, 4};
    tn_tensor w = tn_param(VECTOR(TN_F32, 1, 2));
    tn_array array;
    tn_mutable_data(w, &array);
    tn_tensor wrapped = tn_wrap(cx, TN_F32, TN_SHAPE(2), NULL, values);
    tn_tensor loss = total(tn_mul(tn_square(w), wrapped));
    values[0] = ((float *)array.data)[0] = 100;
    tn_free(wrapped);
    tn_backward(loss);
    assert_values(tn_grad(w), 6, 16);
}

TEST(a_freed_temporary_still_serves_the_tape_but_a_freed_parameter_does_not) {
    tn_tensor w = tn_param(VECTOR(TN_F32, 3));
    tn_tensor other = tn_param(VECTOR(TN_F32, 1));
    tn_tensor square = tn_square(w);
    tn_tensor loss = tn_mul(tn_square(square), other);
    tn_free(square);
    tn_backward(loss);
    assert_values(tn_grad(w), 108);
    tn_free(other);
    tn_backward(loss);
    assert_error(TN_ERROR_STALE, "freed");
    assert_values(tn_grad(w), 108);
}

TEST(writes_that_would_drop_a_gradient_are_refused) {
    tn_tensor w = tn_param(VECTOR(TN_F32, 1, 2));
    tn_tensor plain = VECTOR(TN_F32, 0, 0);
    tn_tensor tracked = tn_negative(w);
    tn_assign(tracked, plain);
    assert_error(TN_ERROR_ARGUMENT, "tracked temporary");
    tn_update(tn_detach(tracked), TN_FN_EXP, TN_NONE);
    assert_error(TN_ERROR_ARGUMENT, "tracked temporary");
    tn_update(plain, TN_FN_ADD, tracked);
    assert_error(TN_ERROR_ARGUMENT, "value is tracked");

    tn_assign(w, tracked);
    tn_assign(tn_select(tn_detach(w), 0, 1), TENSOR(TN_I8, TN_SCALAR, 7));
    assert_values(w, -1, 7);
}

TEST(what_has_no_gradient_is_an_error_and_what_vanishes_is_zeros) {
    tn_tensor w = tn_param(VECTOR(TN_F32, 1.5, 2));
    tn_tensor x = tn_track(VECTOR(TN_F32, 1));
    tn_backward(w);
    assert_error(TN_ERROR_SHAPE, "(2) is not a scalar");
    tn_backward(total(tn_cast(w, TN_C64)));
    assert_error(TN_ERROR_DTYPE, "c64");
    tn_backward(total(tn_detach(w)));
    assert_error(TN_ERROR_GRADIENT, "no parameter");
    tn_backward(x);
    assert_error(TN_ERROR_GRADIENT, "no parameter");
    tn_gradient(total(w), tn_keep(w));
    assert_error(TN_ERROR_GRADIENT, "tn_gradient", "not tracked");
    tn_param(VECTOR(TN_I32, 1));
    assert_error(TN_ERROR_DTYPE, "i32");

    assert_values(tn_gradient(total(w), x), 0);
    assert_values(tn_gradient(tn_gradient(tn_affine(x, 3, 1), x), x), 0);
    assert_false(tn_has_grad(w));
    tn_backward(total(tn_floor(w)));
    assert_true(tn_has_grad(w));
    assert_values(tn_grad(w), 0, 0);
}

TEST(freezing_and_switching_recording_off) {
    tn_tensor a = tn_param(VECTOR(TN_F32, 2));
    tn_tensor b = tn_param(VECTOR(TN_F32, 3));
    tn_set_frozen(a, true);
    assert_false(tn_is_tracked(tn_exp(a)));
    tn_tensor loss = tn_mul(a, b);
    tn_set_frozen(a, false);
    tn_backward(loss);
    assert_false(tn_has_grad(a));
    assert_values(tn_grad(b), 2);

    assert_true(tn_set_recording(cx, false));
    assert_false(tn_is_tracked(tn_mul(a, b)));
    assert_false(tn_set_recording(cx, true));
    assert_true(tn_is_tracked(tn_mul(a, b)));
}

TEST(gradients_nest_through_computed_operands) {
    tn_tensor w = tn_param(VECTOR(TN_F64, 2));
    tn_tensor x = tn_square(w);
    tn_tensor y = tn_mul(tn_square(x), x);
    tn_tensor second = tn_gradient(tn_gradient(y, x), x);
    assert_values(second, 24);
    tn_backward(second);
    assert_values(tn_grad(w), 24);
    tn_tensor derivative = tn_exp(tn_affine(w, 2, -4));
    for (int order = 0; order < 8; order++)
        derivative = tn_gradient(derivative, w);
    assert_values(derivative, 256);
}

TEST(known_answers_at_awkward_points) {
    for (int level = 0; next_level(&level);) {
        tn_tensor base = tn_track(VECTOR(TN_F32, 0, 2));
        tn_tensor exponent = tn_track(VECTOR(TN_F32, 1, 1));
        assert_values_near(tn_gradient(total(tn_pow(base, exponent)), exponent), 1e-7, 0,
                           2 * log(2));
        assert_values(tn_gradient(total(tn_pow(base, tn_zeros_like(base))), base), 0, 0);
        assert_values(tn_gradient(tn_max(exponent, TN_ALL), exponent), 0.5, 0.5);
        assert_values(tn_gradient(total(tn_maximum(exponent, VECTOR(TN_F32, 1, 0))), exponent), 0.5,
                      1);
        assert_values(tn_gradient(total(tn_add(tn_abs(base), tn_relu(base))), base), 0, 2);
        assert_values(tn_gradient(tn_std(exponent, TN_ALL, 1), exponent), 0, 0);
        assert_values(tn_gradient(tn_prod(base, TN_ALL), base), 2, 0);

        tn_tensor far = tn_track(VECTOR(TN_F32, -90, 100));
        assert_values_near(tn_gradient(total(tn_sigmoid(far)), far), 1e-30, 0, 0);
        assert_values_near(tn_gradient(total(tn_softplus(far)), far), 1e-30, 0, 1);
        tn_tensor masked = tn_track(VECTOR(TN_F32, -INFINITY, 0));
        assert_values(tn_gradient(tn_logsumexp(masked, TN_ALL), masked), 0, 1);
    }
}

static tn_tensor slopes_of_product(tn_tensor factors, tn_axes axes) {
    tn_tensor param = tn_param(factors);
    tn_backward(tn_real(total(tn_prod(param, axes))));
    return tn_grad(param);
}

TEST(the_slopes_of_a_product_are_right_where_dividing_would_not_be) {
    tn_tensor plain = TENSOR(TN_F32, TN_SHAPE(2, 3), 2, -3, 4, 5, 6, 7);
    assert_values(slopes_of_product(plain, TN_AXES(1)), -12, 8, -6, 42, 35, 30);
    assert_values(slopes_of_product(plain, TN_KEEPDIMS(0)), 5, 6, 7, 2, -3, 4);
    assert_values(slopes_of_product(plain, tn_axes_from(0, &(int){0}, false)), 1, 1, 1, 1, 1, 1);
    assert_values(slopes_of_product(VECTOR(TN_F32, 0, 2), TN_ALL), 2, 0);
    assert_values(slopes_of_product(VECTOR(TN_F32, 0x1p-90, 0x1p-80), TN_ALL), 0x1p-80, 0x1p-90);
    assert_values(slopes_of_product(VECTOR(TN_F32, 0x1p90, 0x1p80), TN_ALL), 0x1p80, 0x1p90);
    tn_tensor column = TENSOR(TN_F32, TN_SHAPE(3, 1), 2, 0, 5);
    tn_tensor slopes = slopes_of_product(tn_copy(tn_expand(column, TN_SHAPE(3, 20))), TN_AXES(0));
    assert_values(tn_min(slopes, TN_AXES(1)), 0, 10, 0);
    assert_values(tn_max(slopes, TN_AXES(1)), 0, 10, 0);
    tn_tensor turned = tn_complex(VECTOR(TN_F32, 1, 3), VECTOR(TN_F32, 2, 4));
    assert_values(tn_imag(slopes_of_product(turned, TN_ALL)), -4, -2);
}

TEST(complex_gradients_point_uphill) {
    tn_tensor z = tn_track(tn_complex(VECTOR(TN_F32, 3), VECTOR(TN_F32, 4)));
    tn_tensor factor = tn_complex(VECTOR(TN_F32, 1), VECTOR(TN_F32, 2));
    assert_close(tn_gradient(tn_square(tn_abs(z)), z), tn_affine(z, 2, 0), 1e-6);
    assert_same(tn_gradient(tn_real(tn_mul(z, factor)), z), tn_conj(factor));
}

TEST(products_with_the_jacobian_take_several_outputs_and_inputs) {
    tn_tensor x[] = {tn_track(VECTOR(TN_F64, 2, 3)), tn_track(VECTOR(TN_F64, 5, 7))};
    tn_tensor y[] = {tn_mul(x[0], x[1]), x[0]};
    tn_tensor seeds[] = {VECTOR(TN_F64, 1, 10), VECTOR(TN_F32, 100, 1000)};
    tn_tensor results[2];
    tn_vjp(y, seeds, 2, x, 2, results);
    assert_values(results[0], 105, 1070);
    assert_values(results[1], 2, 30);
    tn_jvp(x, seeds, 2, y, 2, results);
    assert_values(results[0], 205, 3070);
    assert_values(results[1], 1, 10);
    tn_assign(results[1], seeds[1]);
    assert_values(seeds[0], 1, 10);

    tn_tensor cubic = total(tn_mul(tn_square(x[0]), tn_flip(x[0], TN_ALL)));
    assert_same(tn_jacobian(y[0], x[0]), TENSOR(TN_F64, TN_SHAPE(2, 2), 5, 0, 0, 7));
    tn_set_recording(cx, false);
    assert_same(tn_hessian(cubic, x[0]), TENSOR(TN_F64, TN_SHAPE(2, 2), 6, 10, 10, 4));
    assert_values(tn_hvp(cubic, x[0], seeds[0]), 106, 50);
    tn_vjp(y, &cubic, 1, x, 2, results);
    assert_error(TN_ERROR_SHAPE, "tn_vjp", "(2) and ()");
}

static tn_status doubling_hook(void *user, tn_tensor *gradient) {
    *(double *)user += tn_item(*gradient);
    return tn_update(*gradient, TN_FN_ADD, *gradient);
}

static tn_status failing_hook(void *user, tn_tensor *gradient) {
    (void)user;
    (void)gradient;
    return TN_ERROR_IO;
}

TEST(a_hook_sees_the_finished_gradient_and_may_change_it) {
    tn_tensor a = tn_param(VECTOR(TN_F32, 1));
    tn_tensor b = tn_param(VECTOR(TN_F32, 1));
    tn_tensor hidden = tn_affine(a, 5, 0);
    tn_tensor loss = tn_add(tn_add(hidden, b), tn_affine(hidden, 2, 0));
    double seen = 0;
    tn_set_hook(hidden, doubling_hook, &seen);
    tn_backward(loss);
    assert_true(seen == 3);
    assert_values(tn_grad(a), 30);
    assert_values(tn_grad(b), 1);

    tn_set_hook(a, failing_hook, NULL);
    tn_backward(loss);
    assert_error(TN_ERROR_IO, "hook");
    assert_values(tn_grad(b), 1);
}

TEST(backward_is_all_or_nothing_without_memory) {
    tn_tensor a = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(20000)));
    tn_tensor b = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(30000)));
    tn_tensor loss = tn_add(total(tn_exp(a)), total(b));
    size_t failures = 0;
    for (;; failures++) {
        tn_trim(cx);
        allocations.fail_from = allocations.calls + failures + 1;
        if (tn_backward(loss) == TN_OK)
            break;
        assert_error(TN_ERROR_MEMORY, "tn_backward");
        assert_false(tn_has_grad(a) || tn_has_grad(b));
    }
    allocations.fail_from = 0;
    assert_true(failures >= 2);
    assert_same(tn_grad(b), b);
}

/* An activation's derivative may work in the memory of a gradient that nothing else needs. */
TEST(a_gradient_that_is_still_needed_is_not_overwritten) {
    tn_tensor x = tn_param(VECTOR(TN_F32, -1, 2));
    tn_tensor y = tn_relu(x);
    tn_tensor weights = VECTOR(TN_F32, 3, 4);
    tn_tensor shared = tn_mul(tn_add(y, x), weights);
    tn_tensor alone = tn_mul(y, weights);
    tn_tensor ones = VECTOR(TN_F32, 1, 1);
    tn_tensor slopes[2];
    tn_set_recording(cx, false);
    tn_vjp(&shared, &ones, 1, &x, 1, slopes);
    assert_values(slopes[0], 3, 8);
    tn_vjp(&alone, &ones, 1, (const tn_tensor[]){x, y}, 2, slopes);
    assert_values(slopes[0], 0, 4);
    assert_values(slopes[1], 3, 4);
    tn_vjp(&y, &weights, 1, &x, 1, slopes);
    assert_values(weights, 3, 4);
}

TEST(the_slopes_that_cross_entropy_keeps_serve_every_backward_pass) {
    tn_tensor logits = tn_param(TENSOR(TN_F64, TN_SHAPE(1, 2), -1, 0));
    tn_tensor loss = tn_cross_entropy(tn_relu(logits), VECTOR(TN_I32, 0));
    tn_tensor direct = tn_cross_entropy(logits, VECTOR(TN_I32, 1));
    double share = 1 / (1 + exp(1));
    for (int pass = 1; pass <= 3; pass++) {
        tn_backward(direct);
        tn_backward(tn_affine(direct, 2, 0));
        tn_backward(loss);
        assert_values_near(tn_grad(logits), 1e-14, 3 * pass * share, -3 * pass * share);
    }
}

SUITE(CASE(backward_adds_up_and_leaves_the_tape), CASE(parameters_never_share_a_gradient),
      CASE(changing_what_the_tape_needs_is_an_error_through_any_view), CASE(a_step_is_a_change_too),
      CASE(the_tape_copies_memory_that_can_change_unseen),
      CASE(a_freed_temporary_still_serves_the_tape_but_a_freed_parameter_does_not),
      CASE(writes_that_would_drop_a_gradient_are_refused),
      CASE(what_has_no_gradient_is_an_error_and_what_vanishes_is_zeros),
      CASE(freezing_and_switching_recording_off), CASE(gradients_nest_through_computed_operands),
      CASE(known_answers_at_awkward_points),
      CASE(the_slopes_of_a_product_are_right_where_dividing_would_not_be),
      CASE(complex_gradients_point_uphill),
      CASE(products_with_the_jacobian_take_several_outputs_and_inputs),
      CASE(a_hook_sees_the_finished_gradient_and_may_change_it),
      CASE(backward_is_all_or_nothing_without_memory),
      CASE(a_gradient_that_is_still_needed_is_not_overwritten),
      CASE(the_slopes_that_cross_entropy_keeps_serve_every_backward_pass))
