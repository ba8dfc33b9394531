/* How results lie in memory, and those that are written past the caches. */
#include "support/check.h"

static void assert_strides(tn_tensor t, tn_shape expected) {
    tn_array array;
    tn_data(t, &array);
    assert_ok();
    assert_memory_equal(array.strides, expected.dims, (size_t)expected.rank * sizeof(int64_t));
}

TEST(element_wise_results_keep_the_order_that_their_operands_share) {
    tn_tensor dense = random_tensor(TN_F32, TN_SHAPE(3, 4, 5));
    tn_tensor turned = tn_permute(random_tensor(TN_F32, TN_SHAPE(5, 3, 4)), TN_AXES(1, 2, 0));
    tn_tensor row = tn_expand(random_tensor(TN_F32, TN_SHAPE(5)), TN_SHAPE(3, 4, 5));
    assert_strides(tn_exp(turned), TN_SHAPE(4, 1, 12));
    assert_strides(tn_add(row, turned), TN_SHAPE(4, 1, 12));
    assert_strides(tn_softmax(turned, 1), TN_SHAPE(4, 1, 12));
    assert_strides(tn_exp(tn_flip(tn_slice(turned, 1, 0, 4, 2), TN_ALL)), TN_SHAPE(2, 1, 6));
    assert_strides(tn_add(turned, dense), TN_SHAPE(20, 5, 1));
    assert_strides(tn_exp(row), TN_SHAPE(20, 5, 1));
    assert_strides(tn_copy(turned), TN_SHAPE(20, 5, 1));
    assert_same(tn_add(row, turned), tn_add(row, tn_copy(turned)));
}

TEST(images_of_many_channels_stay_channels_last) {
    tn_tensor x = random_tensor(TN_F32, TN_SHAPE(2, 3, 6, 6));
    tn_tensor few = tn_conv2d(x, random_tensor(TN_F32, TN_SHAPE(5, 3, 3, 3)), TN_NONE, NULL);
    assert_strides(few, TN_SHAPE(80, 16, 4, 1));
    x = tn_conv2d(x, random_tensor(TN_F32, TN_SHAPE(16, 3, 3, 3)), TN_NONE, NULL);
    x = tn_relu(tn_batch_norm(x, TN_NONE, TN_NONE, TN_NONE, TN_NONE, true, 0, 1e-5));
    assert_strides(tn_max_pool2d(x, 2, 2, NULL), TN_SHAPE(64, 1, 32, 16));
}

/* Against the same work done in pieces that are too small to be streamed. */
static void check_streamed(tn_tensor work(tn_tensor), tn_tensor x) {
    tn_scope outer = tn_scope_begin(cx);
    tn_tensor whole = work(x);
    int64_t rows = tn_shape_of(x).dims[0];
    for (int64_t first = 0; first < rows; first += rows / 4) {
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor piece = work(tn_slice(x, 0, first, first + rows / 4, 1));
        assert_values(
            tn_all(tn_equal(tn_slice(whole, 0, first, first + rows / 4, 1), piece), TN_ALL), 1);
        tn_scope_end(scope);
    }
    tn_scope_end(outer);
}

static tn_tensor plus_a_row(tn_tensor x) {
    tn_tensor row = tn_arange(cx, TN_F64, 0, (double)tn_shape_of(x).dims[1], 1);
    return tn_add(x, tn_expand(row, tn_shape_of(x)));
}

static tn_tensor side_by_side(tn_tensor x) {
    return tn_concat((const tn_tensor[]){x, tn_slice(x, 1, 0, 3, 1), x}, 3, 1);
}

static tn_tensor first_column_twice_as_wide(tn_tensor x) {
    tn_shape shape = tn_shape_of(x);
    return tn_broadcast_to(tn_slice(x, 1, 0, 1, 1), TN_SHAPE(shape.dims[0], 2 * shape.dims[1]));
}

TEST(streamed_results_are_whole_whatever_the_length_of_their_rows) {
    const int64_t widths[] = {5, 515, 1027};
    for (size_t i = 0; i < (SLOW_BUILD ? 1 : LENGTH(widths)); i++) {
        tn_scope scope = tn_scope_begin(cx);
        int64_t width = widths[LENGTH(widths) - 1 - i];
        int64_t rows = (41 << 20) / 8 / width;
        tn_tensor x =
            tn_reshape(tn_arange(cx, TN_F64, 0, (double)(rows * width), 1), TN_SHAPE(rows, width));
        check_streamed(tn_copy, x);
        check_streamed(plus_a_row, x);
        check_streamed(side_by_side, x);
        check_streamed(first_column_twice_as_wide, x);
        tn_scope_end(scope);
    }
}

SUITE(CASE(element_wise_results_keep_the_order_that_their_operands_share),
      CASE(images_of_many_channels_stay_channels_last),
      CASE(streamed_results_are_whole_whatever_the_length_of_their_rows))
