/* Scopes, ownership, stale handles and memory. */
#include "support/check.h"

#include <pthread.h>
#include <stdlib.h>

TEST(a_scope_releases_its_temporaries_and_nothing_else) {
    tn_tensor outer = VECTOR(TN_F32, 1, 2);
    size_t used = tn_memory_usage(cx).used;
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor inner = tn_add(outer, outer);
    tn_tensor kept = tn_keep(inner);
    assert_int_equal(tn_scope_end(scope), TN_OK);
    assert_true(tn_is_valid(outer) && tn_is_valid(kept) && !tn_is_valid(inner));
    assert_true(tn_item(tn_slice(kept, 0, 1, 2, 1)) == 4);
    tn_exp(inner);
    assert_error(TN_ERROR_STALE, "tn_exp", "scope has ended");
    assert_true(tn_memory_usage(cx).used > used);
}

TEST(a_stale_handle_stays_stale_when_its_header_is_reused) {
    tn_tensor first = tn_ones(cx, TN_F32, TN_SCALAR);
    tn_free(first);
    tn_tensor second = tn_zeros(cx, TN_F32, TN_SCALAR);
    assert_ptr_equal(first.node, second.node);
    assert_true(isnan(tn_item(first)));
    assert_error(TN_ERROR_STALE, "tn_item");
    tn_free(first);
    assert_error(TN_ERROR_STALE, "tn_free");
    assert_values(second, 0);
}

TEST(ending_a_scope_ends_those_inside_it_and_works_once) {
    tn_scope outer = tn_scope_begin(cx);
    tn_scope inner = tn_scope_begin(cx);
    tn_tensor t = VECTOR(TN_F32, 1);
    assert_int_equal(tn_scope_end(outer), TN_OK);
    assert_false(tn_is_valid(t));
    tn_scope later = tn_scope_begin(cx);
    t = VECTOR(TN_F32, 1);
    assert_int_equal(tn_scope_end(inner), TN_ERROR_STALE);
    assert_error(TN_ERROR_STALE, "already ended");
    tn_scope_end(outer);
    assert_error(TN_ERROR_STALE, "already ended");
    assert_true(tn_is_valid(t));
    tn_scope_end(later);
}

TEST(scopes_nest_up_to_the_limit) {
    tn_scope first = tn_scope_begin(cx);
    for (int depth = 1; depth < TN_MAX_SCOPE_DEPTH; depth++)
        tn_scope_begin(cx);
    assert_ok();
    tn_scope_end(tn_scope_begin(cx));
    assert_error(TN_ERROR_ARGUMENT, "256");
    assert_int_equal(tn_scope_end(first), TN_OK);
}

TEST(a_returned_result_keeps_its_storage_and_its_graph) {
    tn_tensor w = tn_param(VECTOR(TN_F64, 1, 2, 3));
    tn_scope outer = tn_scope_begin(cx);
    tn_scope inner = tn_scope_begin(cx);
    tn_tensor square = tn_mul(w, w);
    tn_tensor result = tn_scope_return(inner, tn_slice(tn_mul(square, w), 0, 1, 3, 1));
    assert_false(tn_is_valid(square));
    assert_values(result, 8, 27);
    tn_backward(tn_sum(result, TN_ALL));
    assert_values(tn_grad(w), 0, 12, 27);
    tn_scope_end(outer);
    assert_false(tn_is_valid(result));
}

TEST(a_view_of_a_freed_tensor_is_stale_but_not_the_reverse) {
    tn_tensor base = tn_keep(VECTOR(TN_F32, 1, 2));
    tn_tensor view = tn_flip(base, TN_ALL);
    tn_tensor deeper = tn_reshape(view, TN_SHAPE(2, 1));
    tn_free(view);
    assert_values(deeper, 2, 1);
    tn_free(base);
    tn_sum(deeper, TN_ALL);
    assert_error(TN_ERROR_STALE, "views was freed");
    tn_free(deeper);
}

TEST(freeing_temporaries_holds_memory_flat_without_a_scope) {
    tn_tensor w = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(100)));
    tn_free(tn_exp(w));
    tn_memory before = tn_memory_usage(cx);
    for (int i = 0; i < 10000; i++)
        tn_free(tn_exp(w));
    assert_int_equal(tn_memory_usage(cx).used, before.used);
    assert_int_equal(tn_memory_usage(cx).reserved, before.reserved);
}

TEST(ever_growing_work_keeps_few_idle_buffers) {
    for (int64_t size = 1 << 20; size < 64 << 20; size += size / 16)
        tn_free(tn_empty(cx, TN_U8, TN_SHAPE(size)));
    tn_memory memory = tn_memory_usage(cx);
    assert_true(memory.reserved < 5 * memory.peak);
    tn_trim(cx);
    assert_true(tn_memory_usage(cx).reserved < 1 << 20);
}

TEST(the_memory_limit_holds_and_idle_buffers_make_way) {
    tn_set_memory_limit(cx, 1 << 20);
    tn_free(tn_zeros(cx, TN_U8, TN_SHAPE(600000)));
    tn_tensor other = tn_zeros(cx, TN_U8, TN_SHAPE(800000));
    assert_ok();
    tn_copy(other);
    assert_error(TN_ERROR_MEMORY, "tn_copy", "1048576");
    assert_true(tn_memory_usage(cx).reserved <= 1 << 20);

    tn_set_memory_limit(cx, 0);
    size_t calls = allocations.calls;
    tn_zeros(cx, TN_F64, TN_SHAPE(1 << 25, 1 << 25));
    assert_error(TN_ERROR_MEMORY, "tn_zeros");
    assert_int_equal(allocations.calls, calls);
}

TEST(contexts_share_memory_only_by_wrapping) {
    const float weights[] = {1, 2};
    tn_context *other = tn_context_new(NULL);
    tn_tensor theirs = tn_wrap_const(other, TN_F32, TN_SHAPE(2), NULL, weights);
    tn_tensor ours = tn_wrap_const(cx, TN_F32, TN_SHAPE(2), NULL, weights);
    assert_values(tn_add(ours, ours), 2, 4);
    tn_add(ours, theirs);
    assert_error(TN_ERROR_ARGUMENT, "tn_add", "different contexts");
    assert_int_equal(tn_error(other), TN_OK);
    tn_context_free(other);
}

static void count_release(void *user) {
    ++*(int *)user;
}

TEST(adopted_memory_is_released_once_after_its_last_use) {
    float values[] = {1, 2};
    int releases = 0;
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor adopted =
        tn_adopt(cx, &(tn_array){values, TN_F32, TN_SHAPE(2), {1}}, true, count_release, &releases);
    tn_tensor view = tn_scope_return(scope, tn_flip(adopted, TN_ALL));
    assert_values(view, 2, 1);
    assert_int_equal(releases, 0);
    tn_free(view);
    assert_int_equal(releases, 1);
    tn_adopt(cx, &(tn_array){values, TN_F32, TN_SHAPE(-2), {1}}, true, count_release, &releases);
    assert_error(TN_ERROR_SHAPE, "tn_adopt");
    assert_int_equal(releases, 2);
}

static void *end_loan(void *loan) {
    tn_loan_end(loan);
    return NULL;
}

TEST(a_loan_outlives_its_tensor_and_its_context) {
    allocator_log log = {0};
    tn_allocator allocator = logging_allocator(&log);
    tn_context *lender = tn_context_new(&allocator);
    tn_array array;
    bool writable = false;
    tn_loan *loan = tn_lend(tn_full(lender, TN_I32, TN_SHAPE(100000), 7), &array, &writable);
    tn_context_free(lender);
    assert_true(writable && ((int32_t *)array.data)[99999] == 7);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, end_loan, loan), 0);
    pthread_join(thread, NULL);
    assert_int_equal(log.live_bytes, 0);

    size_t used = tn_memory_usage(cx).used;
    tn_scope scope = tn_scope_begin(cx);
    tn_loan_end(tn_lend(tn_expand(VECTOR(TN_F32, 1), TN_SHAPE(3)), &array, &writable));
    tn_scope_end(scope);
    assert_false(writable);
    assert_int_equal(tn_memory_usage(cx).used, used);
}

SUITE(CASE(a_scope_releases_its_temporaries_and_nothing_else),
      CASE(a_stale_handle_stays_stale_when_its_header_is_reused),
      CASE(ending_a_scope_ends_those_inside_it_and_works_once), CASE(scopes_nest_up_to_the_limit),
      CASE(a_returned_result_keeps_its_storage_and_its_graph),
      CASE(a_view_of_a_freed_tensor_is_stale_but_not_the_reverse),
      CASE(freeing_temporaries_holds_memory_flat_without_a_scope),
      CASE(ever_growing_work_keeps_few_idle_buffers),
      CASE(the_memory_limit_holds_and_idle_buffers_make_way),
      CASE(contexts_share_memory_only_by_wrapping),
      CASE(adopted_memory_is_released_once_after_its_last_use),
      CASE(a_loan_outlives_its_tensor_and_its_context))
