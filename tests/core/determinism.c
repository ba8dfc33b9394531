/* Results have the same bits however the work is cut up. */
#include "grad/context.h"
#include "support/check.h"

#include <fenv.h>

typedef tn_tensor computation(tn_tensor x);

static tn_tensor mapped(tn_tensor x) {
    return tn_chain(tn_affine(x, 60, 0), (tn_step[]){{TN_FN_SIN, 0, 0}, {TN_FN_TANH, 0, 0}}, 2);
}

static tn_tensor total(tn_tensor x) {
    return tn_sum(x, TN_ALL);
}

static tn_tensor column_means(tn_tensor x) {
    return tn_mean(x, TN_AXES(0));
}

static tn_tensor row_variances(tn_tensor x) {
    return tn_var(x, TN_AXES(1), 1);
}

static tn_tensor shares(tn_tensor x) {
    return tn_softmax(tn_reshape(tn_log_softmax(x, 0), TN_SHAPE(-1, 7)), 1);
}

static tn_tensor sorted(tn_tensor x) {
    return tn_sort(x, 1, true);
}

static tn_tensor sorted_whole(tn_tensor x) {
    return tn_sort(tn_reshape(x, TN_SHAPE(-1)), 0, false);
}

static tn_tensor products(tn_tensor x) {
    tn_tensor gram = tn_matmul(tn_transpose(x, 0, 1), x);
    return tn_linear(tn_slice(gram, 0, 0, 9, 1), x, TN_NONE);
}

static tn_tensor slot_products(tn_tensor x) {
    tn_tensor slots = tn_reshape(x, TN_SHAPE(7, -1, 301));
    return tn_matmul(slots, tn_transpose(slots, 1, 2));
}

static tn_tensor added_rows(tn_tensor x) {
    tn_seed(cx, 3);
    return tn_index_add(tn_slice(x, 0, 0, 50, 1), tn_integers(cx, TN_I64, TN_SHAPE(1001), -50, 50),
                        x, 0);
}

static tn_tensor drawn(tn_tensor x) {
    tn_seed(cx, 3);
    return tn_normal(cx, tn_dtype_of(x), tn_shape_of(x), 0, 1);
}

TEST(every_thread_count_gives_the_same_bits) {
    computation *const all[] = {mapped,        total,      column_means, row_variances,
                                shares,        sorted,     sorted_whole, products,
                                slot_products, added_rows, drawn};
    for (int level = 0, layout = 0; next_level(&level); layout++) {
        tn_tensor x = with_layout(random_tensor(level == 2 ? TN_F64 : TN_F32, TN_SHAPE(1001, 301)),
                                  2 - layout);
        for (size_t i = 0; i < LENGTH(all); i++) {
            tn_scope scope = tn_scope_begin(cx);
            tn_set_threads(cx, 1);
            tn_tensor alone = all[i](x);
            /* Set directly, to cut the work as a larger machine would. */
            for (cx->rt.threads = 2; cx->rt.threads <= 8; cx->rt.threads += 3)
                assert_same(all[i](x), alone);
            tn_scope_end(scope);
        }
    }
}

TEST(a_bad_index_is_refused_whichever_part_meets_it) {
    tn_tensor rows = random_tensor(TN_F32, TN_SHAPE(1001, 301));
    for (int i = 0; i < 2; i++) {
        tn_tensor indices = tn_full(cx, TN_I64, TN_SHAPE(1001), i ? 1001 : -1002);
        cx->rt.threads = 3;
        tn_index_add(rows, indices, rows, 0);
        assert_error(TN_ERROR_ARGUMENT, "tn_index_add", "out of range");
    }
}

TEST(workers_round_as_their_caller_does_and_leave_its_mode) {
    tn_tensor x = random_tensor(TN_F32, TN_SHAPE(2000000));
    tn_tensor nearest = tn_square(x);
    fesetround(FE_UPWARD);
    tn_tensor shared = tn_square(x);
    tn_set_threads(cx, 1);
    tn_tensor alone = tn_square(x);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_same(shared, alone);
    assert_values(tn_any(tn_greater(alone, nearest), TN_ALL), 1);
}

SUITE(CASE(every_thread_count_gives_the_same_bits),
      CASE(a_bad_index_is_refused_whichever_part_meets_it),
      CASE(workers_round_as_their_caller_does_and_leave_its_mode))
