/* The sticky error, and the message that each kind of bad argument gets. */
#include "support/check.h"

TEST(the_first_error_sticks_and_stops_all_computing) {
    float values[] = {1, 2};
    tn_tensor a = tn_wrap(cx, TN_F32, TN_SHAPE(2), NULL, values);
    tn_tensor zeros = tn_zeros_like(a);
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor failed = tn_exp(tn_add(a, tn_zeros(cx, TN_F32, TN_SHAPE(2, 1))));
    assert_ptr_equal(tn_context_of(failed), cx);
    assert_int_equal(tn_assign(a, zeros), TN_ERROR_SHAPE);
    assert_false(tn_is_valid(tn_sum(a, TN_AXES(5))));
    assert_true(isnan(tn_item(tn_sum(a, TN_ALL))) && values[0] == 1);

    tn_free(zeros);
    tn_free(failed);
    tn_set_threads(cx, 1);
    assert_int_equal(tn_threads(cx), 1);
    assert_int_equal(tn_scope_end(scope), TN_ERROR_SHAPE);
    assert_error(TN_ERROR_SHAPE, "tn_add: ", "(2) and (2, 1)", "tn_expand");
    assert_string_equal(tn_error_message(cx), "");
    assert_false(tn_is_valid(zeros));
    assert_values(tn_sum(a, TN_ALL), 3);
}

TEST(a_failed_tensor_is_never_taken_for_none) {
    tn_tensor x = tn_ones(cx, TN_F32, TN_SHAPE(1, 1));
    tn_tensor failed = tn_zeros(cx, TN_F32, TN_SHAPE(-1));
    assert_error(TN_ERROR_SHAPE, "tn_zeros", "(-1)", "negative");
    tn_linear(x, x, failed);
    assert_error(TN_ERROR_ARGUMENT, "tn_linear", "failed");
    tn_linear(x, x, tn_zeros(NULL, TN_F32, TN_SHAPE(1)));
    assert_error(TN_ERROR_ARGUMENT, "tn_linear", "failed");
    tn_add(TN_NONE, x);
    assert_error(TN_ERROR_ARGUMENT, "tn_add", "TN_NONE");
    assert_values(tn_linear(x, x, TN_NONE), 1);
}

TEST(null_contexts_fail_safely) {
    tn_scope scope = tn_scope_begin(NULL);
    tn_tensor t = tn_exp(tn_normal(NULL, TN_F32, TN_SHAPE(2), 0, 1));
    assert_true(!tn_is_valid(t) && isnan(tn_item(t)) && tn_size(t) == 0);
    assert_int_not_equal(tn_backward(t), TN_OK);
    assert_int_not_equal(tn_scope_end(scope), TN_OK);
    assert_int_not_equal(tn_error(NULL), TN_OK);
    assert_true(strlen(tn_error_message(NULL)) > 0);
    tn_set_threads(NULL, 1);
    tn_set_memory_limit(NULL, 1);
    tn_error_clear(NULL);
    tn_free(t);
    tn_context_free(NULL);
}

TEST(bad_shapes_and_dtypes_are_named) {
    tn_zeros(cx, TN_F32, TN_SHAPE(INT64_C(1) << 40, INT64_C(1) << 40));
    assert_error(TN_ERROR_SHAPE, "(1099511627776, 1099511627776)", "too large");
    tn_zeros(cx, TN_F32, TN_SHAPE(0, INT64_MAX, 2));
    assert_error(TN_ERROR_SHAPE, "too large");
    tn_zeros(cx, TN_F32, tn_shape_from(9, (const int64_t[9]){0}));
    assert_error(TN_ERROR_SHAPE, "rank 9");
    tn_cast(VECTOR(TN_F32, 1), (tn_dtype)99);
    assert_error(TN_ERROR_DTYPE, "tn_cast", "99");
    tn_add(VECTOR(TN_U64, 1), VECTOR(TN_I8, 1));
    assert_error(TN_ERROR_DTYPE, "tn_add", "u64", "i8");
    tn_bitwise_and(VECTOR(TN_F32, 1), VECTOR(TN_I8, 1));
    assert_error(TN_ERROR_DTYPE, "tn_bitwise_and", "f32");
    tn_where(VECTOR(TN_F32, 1), VECTOR(TN_F32, 1), VECTOR(TN_F32, 1));
    assert_error(TN_ERROR_DTYPE, "tn_where", "not bool");
}

TEST(reshape_refuses_arithmetic_that_only_seems_to_fit) {
    tn_tensor six = tn_zeros(cx, TN_F32, TN_SHAPE(6));
    const tn_shape shapes[] = {
        TN_SHAPE(-2, -3), TN_SHAPE(0, -1), TN_SHAPE(1 << 30, 1 << 30, 16, -1),
        TN_SHAPE(-1, -1), TN_SHAPE(4, -1), TN_SHAPE(7)};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        tn_reshape(six, shapes[i]);
        assert_error(TN_ERROR_SHAPE, "tn_reshape", "6 elements of (6)");
    }
}

TEST(bad_axes_are_named) {
    tn_tensor t = tn_zeros(cx, TN_F32, TN_SHAPE(2, 3));
    tn_sum(t, TN_AXES(2));
    assert_error(TN_ERROR_SHAPE, "tn_sum", "axis 2", "(2, 3)");
    tn_var(t, TN_AXES(1, -1), 0);
    assert_error(TN_ERROR_SHAPE, "tn_var", "axis 1", "twice");
    tn_max(t, TN_AXES(INT64_C(1) << 32));
    assert_error(TN_ERROR_SHAPE, "tn_max", "axis 4294967296");
    tn_softmax(t, -3);
    assert_error(TN_ERROR_SHAPE, "tn_softmax", "axis -3");
    tn_sort(t, 2, false);
    assert_error(TN_ERROR_SHAPE, "tn_sort", "axis 2");
    tn_transpose(t, 0, 7);
    assert_error(TN_ERROR_SHAPE, "tn_transpose", "axis 7");
    tn_permute(t, TN_AXES(0));
    assert_error(TN_ERROR_SHAPE, "tn_permute", "(2, 3)");
    tn_squeeze(t, TN_AXES(0));
    assert_error(TN_ERROR_SHAPE, "tn_squeeze", "axis 0");
    tn_unsqueeze(t, 3);
    assert_error(TN_ERROR_SHAPE, "tn_unsqueeze", "axis 3");
    tn_stack(&t, 1, -4);
    assert_error(TN_ERROR_SHAPE, "tn_stack", "axis -4");
    tn_slice(t, 0, 0, 1, 0);
    assert_error(TN_ERROR_ARGUMENT, "tn_slice", "step");
    tn_argmax(tn_slice(t, 1, 0, 0, 1), 1);
    assert_error(TN_ERROR_SHAPE, "tn_argmax", "(2, 0)");
}

TEST(shapes_that_do_not_fit_are_both_named) {
    tn_tensor a = tn_zeros(cx, TN_F32, TN_SHAPE(2, 3));
    tn_tensor b = tn_zeros(cx, TN_F32, TN_SHAPE(4));
    tn_tensor parts[2];
    tn_broadcast_to(a, TN_SHAPE(2, 6));
    assert_error(TN_ERROR_SHAPE, "tn_broadcast_to", "(2, 3)", "(2, 6)");
    tn_expand(a, TN_SHAPE(3));
    assert_error(TN_ERROR_SHAPE, "tn_expand", "(2, 3)", "(3)");
    tn_broadcast_with(a, b, &parts[0], &parts[1]);
    assert_error(TN_ERROR_SHAPE, "tn_broadcast_with", "(2, 3)", "(4)");
    assert_false(tn_is_valid(parts[0]) || tn_is_valid(parts[1]));
    tn_concat((tn_tensor[]){a, b}, 2, 0);
    assert_error(TN_ERROR_SHAPE, "tn_concat", "(2, 3)", "(4)");
    tn_split(a, 1, NULL, 2, parts);
    assert_error(TN_ERROR_SHAPE, "tn_split", "(2, 3)", "2 equal parts");
    tn_take_along_axis(a, tn_cast(b, TN_I32), 0);
    assert_error(TN_ERROR_SHAPE, "tn_take_along_axis", "(2, 3)", "(4)");
    tn_pad(b, (const int64_t[]){-1}, NULL, 0);
    assert_error(TN_ERROR_SHAPE, "tn_pad", "-1");
    tn_tril(b, 0);
    assert_error(TN_ERROR_SHAPE, "tn_tril", "(4)");
    tn_read(a, TN_F32, (float[5]){0}, 5);
    assert_error(TN_ERROR_SHAPE, "tn_read", "6 elements, not 5");
}

TEST(bad_indices_are_named) {
    tn_tensor t = VECTOR(TN_F32, 1, 2, 3);
    tn_take(t, VECTOR(TN_I8, 0, -4), 0);
    assert_error(TN_ERROR_ARGUMENT, "tn_take", "index -4", "position 1", "size 3");
    tn_take(t, tn_cast(VECTOR(TN_I64, -1), TN_U64), 0);
    assert_error(TN_ERROR_ARGUMENT, "index 18446744073709551615");
    tn_scatter_add(t, VECTOR(TN_I32, 3), VECTOR(TN_F32, 1), 0);
    assert_error(TN_ERROR_ARGUMENT, "tn_scatter_add", "index 3");
    tn_take(t, t, 0);
    assert_error(TN_ERROR_DTYPE, "tn_take", "f32");
    tn_one_hot(VECTOR(TN_I32, -1), 3, TN_F32);
    assert_error(TN_ERROR_ARGUMENT, "tn_one_hot", "label -1");
    tn_top_k(t, 4, 0, true, &t, NULL);
    assert_error(TN_ERROR_ARGUMENT, "tn_top_k", "4 elements");
}

TEST(a_refused_write_changes_nothing) {
    tn_tensor t = VECTOR(TN_I32, 6, 8);
    tn_update(t, TN_FN_FLOOR_DIVIDE, VECTOR(TN_I32, 2, 0));
    assert_error(TN_ERROR_ARGUMENT, "tn_update", "division by zero");
    tn_update(t, TN_FN_POW, VECTOR(TN_I32, 2, -1));
    assert_error(TN_ERROR_ARGUMENT, "negative power -1");
    tn_update(t, TN_FN_ADD, VECTOR(TN_I32, 1));
    assert_error(TN_ERROR_SHAPE, "(2) and (1)");
    tn_update(t, TN_FN_AFFINE, TN_NONE);
    assert_error(TN_ERROR_ARGUMENT, "C scalars");
    tn_map_into(t, &t, 1, (tn_step[]){{TN_FN_EXP, 0, 0}, {TN_FN_ADD, 0, 0}}, 2);
    assert_error(TN_ERROR_ARGUMENT, "step 1", "tn_add");
    tn_map_into(t, &t, 1, (tn_step[]){{TN_FN_EXP, 0, 0}, {TN_FN_BITWISE_INVERT, 0, 0}}, 2);
    assert_error(TN_ERROR_DTYPE, "bitwise_invert", "f32");
    assert_values(t, 6, 8);
}

TEST(writes_that_would_be_lost_are_refused) {
    float values[] = {1, 2, 3, 4};
    tn_tensor t = tn_wrap(cx, TN_F32, TN_SHAPE(2, 2), NULL, values);
    tn_tensor zeros = tn_zeros_like(t);
    tn_assign(tn_reshape(tn_reshape(tn_transpose(t, 0, 1), TN_SHAPE(4)), TN_SHAPE(2, 2)), zeros);
    assert_error(TN_ERROR_ARGUMENT, "tn_assign", "had to copy");
    tn_assign(tn_expand(tn_select(t, 0, 0), TN_SHAPE(2, 2)), zeros);
    assert_error(TN_ERROR_ARGUMENT, "read-only");
    tn_assign(tn_flip(tn_wrap_const(cx, TN_F32, TN_SHAPE(2, 2), NULL, values), TN_ALL), zeros);
    assert_error(TN_ERROR_ARGUMENT, "read-only");
    tn_assign(tn_wrap(cx, TN_F32, TN_SHAPE(2, 2), (const int64_t[]){1, 1}, values), zeros);
    assert_error(TN_ERROR_ARGUMENT, "twice");
    assert_values(t, 1, 2, 3, 4);
}

TEST(memory_that_cannot_be_wrapped_is_refused) {
    double values[2] = {0};
    tn_wrap(cx, TN_F32, TN_SHAPE(1), NULL, (char *)values + 1);
    assert_error(TN_ERROR_ARGUMENT, "aligned");
    tn_wrap(cx, TN_F32, TN_SHAPE(2), (const int64_t[]){INT64_MIN}, values);
    assert_error(TN_ERROR_ARGUMENT, "stride");
    tn_from(cx, TN_F32, TN_SHAPE(1), NULL);
    assert_error(TN_ERROR_ARGUMENT, "NULL");
    assert_values(tn_sum(tn_wrap(cx, TN_F32, TN_SHAPE(0, 3), NULL, NULL), TN_AXES(0)), 0, 0, 0);
}

SUITE(CASE(the_first_error_sticks_and_stops_all_computing),
      CASE(a_failed_tensor_is_never_taken_for_none), CASE(null_contexts_fail_safely),
      CASE(bad_shapes_and_dtypes_are_named),
      CASE(reshape_refuses_arithmetic_that_only_seems_to_fit), CASE(bad_axes_are_named),
      CASE(shapes_that_do_not_fit_are_both_named), CASE(bad_indices_are_named),
      CASE(a_refused_write_changes_nothing), CASE(writes_that_would_be_lost_are_refused),
      CASE(memory_that_cannot_be_wrapped_is_refused))
