/* The products' shape rules, their known traps, and what they must not compute or copy. */
#include "support/check.h"

static tn_tensor ones(tn_shape shape) {
    return tn_ones(cx, TN_F32, shape);
}

static bool next_backend(int *backend) {
    tn_set_backend(cx, (tn_backend)(*backend % 3));
    return (*backend)++ < 3;
}

TEST(an_empty_inner_dimension_gives_zeros_in_the_common_dtype) {
    for (int backend = 0; next_backend(&backend);) {
        for (tn_dtype dtype = TN_I8; dtype <= TN_C128; dtype++) {
            tn_tensor product = tn_matmul(tn_ones(cx, dtype, TN_SHAPE(3, 2, 0)),
                                          tn_ones(cx, TN_BOOL, TN_SHAPE(3, 0, 3)));
            assert_int_equal(tn_dtype_of(product), dtype);
            assert_same(product, tn_zeros(cx, dtype, TN_SHAPE(3, 2, 3)));
        }
        assert_values(tn_matmul(ones(TN_SHAPE(2, 0)), ones(TN_SHAPE(0))), 0, 0);
    }
}

TEST(beta_0_does_not_read_and_alpha_0_does_not_hide) {
    tn_tensor square = ones(TN_SHAPE(3, 3));
    tn_tensor nans = tn_full_like(square, NAN);
    for (int backend = 0; next_backend(&backend);) {
        assert_same(tn_addmm(nans, square, square, 0, 1), tn_full_like(square, 3));
        assert_same(tn_addmm(square, nans, square, 1, 0), nans);
        assert_same(tn_affine(tn_addmm(square, square, square, 1, 1), 2, 0),
                    tn_full_like(square, 8));
    }
}

TEST(any_layout_gives_what_a_dense_copy_would) {
    tn_tensor a = tn_cast(tn_integers(cx, TN_I8, TN_SHAPE(9, 20), -9, 9), TN_F32);
    tn_tensor b = tn_cast(tn_integers(cx, TN_I8, TN_SHAPE(20, 11), -9, 9), TN_F32);
    tn_tensor expected = tn_matmul(tn_cast(a, TN_I32), tn_cast(b, TN_I32));
    for (int backend = 0; next_backend(&backend);) {
        for (int i = 0; i < LAYOUTS * LAYOUTS; i++) {
            tn_tensor destination = with_layout(ones(TN_SHAPE(9, 11)), (i + backend) % LAYOUTS);
            tn_assign(destination,
                      tn_matmul(with_layout(a, i / LAYOUTS), with_layout(b, i % LAYOUTS)));
            assert_same(destination, expected);
        }
    }
}

TEST(shapes_that_do_not_fit_are_both_named) {
    tn_matmul(ones(TN_SHAPE(2, 3)), ones(TN_SHAPE(4)));
    assert_error(TN_ERROR_SHAPE, "tn_matmul", "(2, 3)", "(4)");
    tn_matmul(ones(TN_SHAPE(2, 1, 3, 3)), ones(TN_SHAPE(2, 5, 3, 3)));
    assert_error(TN_ERROR_SHAPE, "(2, 1, 3, 3)", "(2, 5, 3, 3)", "tn_expand");
    tn_matmul(ones(TN_SCALAR), ones(TN_SHAPE(1)));
    assert_error(TN_ERROR_SHAPE, "()", "(1)");
    tn_matmul_batched(ones(TN_SHAPE(2, 3, 4)), ones(TN_SHAPE(1, 4, 5)));
    assert_error(TN_ERROR_SHAPE, "tn_matmul_batched", "(2, 3, 4)", "(1, 4, 5)");
    tn_matmul_batched(ones(TN_SHAPE(3, 3)), ones(TN_SHAPE(3, 3)));
    assert_error(TN_ERROR_SHAPE, "rank 3");
    assert_shape(tn_matmul_batched(ones(TN_SHAPE(2, 3, 4)), ones(TN_SHAPE(2, 4, 5))),
                 TN_SHAPE(2, 3, 5));
    tn_addmm(ones(TN_SHAPE(5)), ones(TN_SHAPE(3, 4)), ones(TN_SHAPE(4, 5)), 1, 1);
    assert_error(TN_ERROR_SHAPE, "tn_addmm", "(5)", "(3, 5)", "tn_expand");
    tn_linear(ones(TN_SHAPE(3, 4)), ones(TN_SHAPE(4, 5)), TN_NONE);
    assert_error(TN_ERROR_SHAPE, "tn_linear", "(3, 4)", "(4, 5)");
    tn_linear(ones(TN_SHAPE(3, 4)), ones(TN_SHAPE(5, 4)), ones(TN_SHAPE(4)));
    assert_error(TN_ERROR_SHAPE, "tn_linear", "(5, 4)", "(4)");
}

TEST(a_shared_operands_gradient_sums_over_the_slots) {
    for (tn_merge_policy policy = TN_MERGE_ALWAYS; policy <= TN_MERGE_BETTER_TILING; policy++) {
        tn_set_merge_policy(cx, policy);
        tn_tensor shared = tn_param(ones(TN_SHAPE(4, 5)));
        tn_backward(tn_sum(tn_matmul(ones(TN_SHAPE(2, 3, 4)), shared), TN_ALL));
        assert_same(tn_grad(shared), tn_full_like(shared, 6));
    }
}

/* The bytes of all the results that the derivative of the product made. */
static uint64_t backward_bytes(tn_tensor a, tn_tensor b) {
    tn_tensor loss = tn_sum(tn_real(tn_matmul(a, b)), TN_ALL);
    tn_set_profiling(cx, true);
    tn_backward(loss);
    tn_profile_entry entries[8];
    for (size_t i = tn_profile(cx, entries, LENGTH(entries)); i-- > 0;)
        if (strcmp(entries[i].name, "tn_matmul") == 0)
            return entries[i].bytes;
    return 0;
}

TEST(backward_makes_the_needed_gradients_and_no_copies) {
    for (tn_dtype dtype = TN_F64; dtype <= TN_C64; dtype++) {
        tn_tensor a = random_tensor(dtype, TN_SHAPE(6, 10, 20));
        tn_tensor b = random_tensor(dtype, TN_SHAPE(30, 20));
        assert_int_equal(backward_bytes(tn_param(a), tn_transpose(b, 0, 1)), 8 * tn_size(a));
        assert_int_equal(backward_bytes(a, tn_transpose(tn_param(b), 0, 1)), 8 * tn_size(b));
        assert_int_equal(backward_bytes(tn_param(b), tn_transpose(a, 1, 2)), 8 * tn_size(b));
    }
}

SUITE(CASE(an_empty_inner_dimension_gives_zeros_in_the_common_dtype),
      CASE(beta_0_does_not_read_and_alpha_0_does_not_hide),
      CASE(any_layout_gives_what_a_dense_copy_would), CASE(shapes_that_do_not_fit_are_both_named),
      CASE(a_shared_operands_gradient_sums_over_the_slots),
      CASE(backward_makes_the_needed_gradients_and_no_copies))
