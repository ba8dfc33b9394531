/* Running out of memory at every possible moment, and memory that is set aside. */
#include "embedding/workload.h"
#include "support/check.h"

#include <stdlib.h>

enum { UNITS = 24, STEPS = 3 };

static void read_weights(const workload *w, double *values) {
    for (int i = 0; i < WORKLOAD_PARAMS; i++) {
        tn_array array;
        tn_data(w->params[i], &array);
        memcpy(values + i * UNITS * UNITS, array.data,
               (size_t)tn_size(w->params[i]) * tn_dtype_size(array.dtype));
    }
}

/* Trains, calling `relieve` after a failure. Returns whether there was one. The weights must come
 * out as they would have without it. */
static bool train_through_failure(tn_context *context, void (*relieve)(tn_context *),
                                  double *weights) {
    bool failed = false;
    workload w = workload_new(context, UNITS);
    if (tn_error(context)) {
        assert_int_equal(tn_error(context), TN_ERROR_MEMORY);
        failed = true;
        tn_error_clear(context);
        relieve(context);
        w = workload_new(context, UNITS);
    }
    for (int step = 0; step < STEPS; step++) {
        static double after[WORKLOAD_PARAMS * UNITS * UNITS];
        read_weights(&w, weights);
        size_t used = tn_memory_usage(context).used;
        if (isnan(workload_step(&w))) {
            assert_int_equal(tn_error(context), TN_ERROR_MEMORY);
            assert_false(failed);
            failed = true;
            tn_error_clear(context);
            read_weights(&w, after);
            assert_memory_equal(after, weights, sizeof after);
            relieve(context);
            step--;
        }
        assert_int_equal(tn_memory_usage(context).used, used);
    }
    read_weights(&w, weights);
    return failed;
}

static double expected[WORKLOAD_PARAMS * UNITS * UNITS];
static double found[WORKLOAD_PARAMS * UNITS * UNITS];
static allocator_log failing;

static void stop_failing(tn_context *context) {
    (void)context;
    failing.fail_from = 0;
}

static void lift_limit(tn_context *context) {
    tn_set_memory_limit(context, 0);
}

TEST(each_call_to_the_allocator_may_fail) {
    assert_false(train_through_failure(cx, lift_limit, expected));
    tn_allocator allocator = logging_allocator(&failing);
    for (size_t call = 1; call <= allocations.calls; call++) {
        failing = (allocator_log){.fail_from = call};
        tn_context *context = tn_context_new(&allocator);
        assert_int_equal(context == NULL, call == 1);
        if (context) {
            assert_true(train_through_failure(context, stop_failing, found));
            assert_memory_equal(found, expected, sizeof found);
        }
        tn_context_free(context);
        assert_int_equal(failing.live_bytes, 0);
    }
}

/* Most blocks come from the arena, which calls the allocator once for many. Filling it to every
 * level beforehand moves that call to each of them in turn. */
TEST(so_may_each_block_of_the_arena) {
    assert_false(train_through_failure(cx, lift_limit, expected));
    tn_allocator allocator = logging_allocator(&failing);
    int failures = 0;
    for (size_t limit = 8192; limit < tn_memory_usage(cx).reserved; limit += 4096) {
        for (int filler = 0; filler < 8192; filler += 448) {
            tn_context *context = tn_context_new(&allocator);
            for (int i = 0; i < filler / 448; i++)
                tn_zeros(context, TN_U8, TN_SHAPE(100));
            tn_set_memory_limit(context, limit);
            failures += train_through_failure(context, lift_limit, found);
            assert_memory_equal(found, expected, sizeof found);
            tn_context_free(context);
            assert_int_equal(failing.live_bytes, 0);
        }
    }
    assert_true(failures > 500);
}

TEST(a_context_runs_inside_a_buffer_and_reuses_all_of_it) {
    const size_t size = 1 << 20;
    char *buffer = malloc(size + 1);
    assert_null(tn_context_in(buffer, TN_SMALLEST_BUFFER - 1));
    tn_context *context = tn_context_in(buffer + 1, size);
    assert_int_equal(tn_threads(context), 1);
    for (int64_t piece = 3000; piece < 900000; piece += piece / 3) {
        tn_scope scope = tn_scope_begin(context);
        for (int64_t taken = 0; taken + piece <= 700000; taken += piece)
            tn_ones(context, TN_U8, TN_SHAPE(piece));
        assert_int_equal(tn_scope_end(scope), TN_OK);
    }
    tn_ones(context, TN_U8, TN_SHAPE(size));
    assert_int_equal(tn_error(context), TN_ERROR_MEMORY);
    tn_error_clear(context);
    assert_false(train_through_failure(cx, lift_limit, expected));
    assert_false(train_through_failure(context, lift_limit, found));
    assert_memory_equal(found, expected, sizeof found);
    assert_int_equal(tn_reserve(context, 1), TN_ERROR_MEMORY);
    tn_context_free(context);
    free(buffer);
}

TEST(after_reserving_the_allocator_is_left_alone) {
    tn_tensor earlier = tn_ones(cx, TN_U8, TN_SHAPE(100000));
    assert_int_equal(tn_reserve(cx, 1 << 20), TN_OK);
    allocator_log before = allocations;
    tn_free(earlier);
    assert_false(train_through_failure(cx, lift_limit, found));
    tn_ones(cx, TN_U8, TN_SHAPE(2 << 20));
    assert_error(TN_ERROR_MEMORY, "tn_ones");
    assert_true(allocations.calls == before.calls && allocations.live_bytes == before.live_bytes);

    tn_reserve(cx, 3 << 20);
    assert_values(tn_sum(tn_ones(cx, TN_U8, TN_SHAPE(2 << 20)), TN_ALL), 2 << 20);
    tn_set_memory_limit(cx, 8 << 20);
    tn_reserve(cx, 5 << 20);
    assert_error(TN_ERROR_MEMORY, "tn_reserve");
}

TEST(a_million_steps_hold_memory_flat) {
    tn_tensor weight = tn_param(tn_zeros(cx, TN_F32, TN_SHAPE(2, 2)));
    tn_tensor x = tn_eye(cx, TN_F32, 2, 2);
    tn_tensor labels = VECTOR(TN_I32, 1, 0);
    tn_optimizer *adam = tn_adam(&weight, 1, 1e-3);
    tn_memory first = {0};
    for (int step = 0; step < (SLOW_BUILD ? 20000 : 1000000); step++) {
        tn_scope scope = tn_scope_begin(cx);
        tn_minimize(adam, tn_cross_entropy(tn_linear(x, weight, TN_NONE), labels));
        tn_scope_end(scope);
        if (step == 0)
            first = tn_memory_usage(cx);
    }
    tn_memory last = tn_memory_usage(cx);
    assert_memory_equal(&first, &last, sizeof last);
    assert_same(tn_argmax(weight, 0), labels);
}

SUITE(CASE(each_call_to_the_allocator_may_fail), CASE(so_may_each_block_of_the_arena),
      CASE(a_context_runs_inside_a_buffer_and_reuses_all_of_it),
      CASE(after_reserving_the_allocator_is_left_alone), CASE(a_million_steps_hold_memory_flat))
