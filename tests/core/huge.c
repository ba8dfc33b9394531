/* More than 2^31 elements. The operands are mapped but mostly untouched, so they cost little. */
#include "support/check.h"

#include <sys/mman.h>

static const int64_t many = (INT64_C(1) << 31) + 100;

static void *map_zeros(int64_t bytes) {
    void *memory = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        skip();
    (void)madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

TEST(views_reductions_and_indices_reach_the_far_end) {
    uint8_t *bytes = map_zeros(many);
    bytes[5] = 1;
    bytes[many - 3] = 9;
    tn_tensor t = tn_wrap(cx, TN_U8, TN_SHAPE(many), NULL, bytes);
    assert_values(tn_max(t, TN_ALL), 9);
    assert_values(tn_sum(t, TN_ALL), 10);
    assert_values(tn_argmax(tn_slice(t, 0, 0, TN_END, 1), 0), (double)(many - 3));
    assert_values(tn_take(t, VECTOR(TN_I64, (double)(many - 3), 5), 0), 9, 1);
    assert_values(tn_slice(tn_flip(t, TN_ALL), 0, 1, 3, 1), 0, 9);
    assert_values(tn_select(tn_reshape(t, TN_SHAPE(-1, 4)), 0, -1), 0, 9, 0, 0);
    munmap(bytes, (size_t)many);
}

TEST(results_may_be_that_large_too) {
    tn_context *roomy = tn_context_new(NULL);
    tn_tensor rows = tn_broadcast_to(tn_reshape(tn_arange(roomy, TN_U8, 1, 5, 1), TN_SHAPE(4, 1)),
                                     TN_SHAPE(4, many / 4));
    tn_update(rows, TN_FN_ADD, rows);
    uint8_t last[4] = {0};
    tn_status status = tn_read(tn_select(rows, 1, -1), TN_U8, last, 4);
    tn_context_free(roomy);
    if (status == TN_ERROR_MEMORY)
        skip();
    assert_memory_equal(last, ((uint8_t[]){2, 4, 6, 8}), 4);
}

TEST(products_take_sizes_that_blas_cannot) {
    float *values = map_zeros(4 * many);
    values[0] = 2;
    values[1] = 1;
    values[many - 2] = 3;
    values[many - 1] = 5;
    tn_set_backend(cx, TN_BACKEND_BLAS);
    tn_tensor vector = tn_wrap(cx, TN_F32, TN_SHAPE(many), NULL, values);
    assert_values(tn_matmul(vector, vector), 39);
    tn_tensor far_rows =
        tn_wrap(cx, TN_F32, TN_SHAPE(2, 2), (const int64_t[]){many - 2, 1}, values);
    assert_values(tn_matmul(far_rows, far_rows), 7, 7, 21, 28);
    munmap(values, (size_t)(4 * many));
}

SUITE(CASE(views_reductions_and_indices_reach_the_far_end), CASE(results_may_be_that_large_too),
      CASE(products_take_sizes_that_blas_cannot))
