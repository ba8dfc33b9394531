/* Deep graphs: the stack, the memory, and checkpointing. */
#include "support/check.h"

#include <pthread.h>

enum { MOST_NODES = SLOW_BUILD ? 200000 : 1000000 };

typedef struct {
    int nodes;
    double gradient;
    double tangent;
    size_t peak;
} long_run;

static void *run_long_tape(void *argument) {
    long_run *run = argument;
    tn_tensor w = tn_param(tn_ones(cx, TN_F64, TN_SCALAR));
    tn_reset_peak(cx);
    tn_scope outer = tn_scope_begin(cx);
    tn_scope inner = tn_scope_begin(cx);
    tn_tensor y = w;
    for (int i = 0; i < run->nodes; i++)
        y = tn_mul(y, w);
    y = tn_scope_return(inner, y);
    tn_backward(y);
    run->gradient = tn_item(tn_grad(w));
    run->peak = tn_memory_usage(cx).peak;
    tn_jvp(&w, &w, 1, &y, 1, &y);
    run->tangent = tn_item(y);
    tn_scope_end(outer);
    return NULL;
}

TEST(a_million_nodes_run_on_a_small_stack_in_linear_memory) {
    long_run runs[] = {{.nodes = MOST_NODES / 10}, {.nodes = MOST_NODES}};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (size_t i = 0; i < LENGTH(runs); i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, &attributes, run_long_tape, &runs[i]), 0);
        pthread_join(thread, NULL);
        assert_true(runs[i].gradient == runs[i].nodes + 1 && runs[i].tangent == runs[i].gradient);
    }
    pthread_attr_destroy(&attributes);
    assert_true(runs[1].peak < 11 * runs[0].peak);
}

TEST(backward_releases_each_gradient_after_its_last_use) {
    const size_t bytes = 400000;
    tn_tensor w = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(bytes / 4)));
    tn_tensor y = w;
    for (int i = 0; i < 30; i++)
        y = tn_tanh(y);
    tn_tensor loss = tn_sum(y, TN_ALL);
    tn_reset_peak(cx);
    size_t before = tn_memory_usage(cx).used;
    tn_backward(loss);
    assert_true(tn_memory_usage(cx).peak - before < 3 * bytes);
}

enum { LAYERS = 64, SEGMENT = 4, WIDTH = 32 };

/* A few layers with dropout, whose weights `user` points to. */
static tn_status run_layers(void *user, const tn_tensor *inputs, size_t count, tn_tensor *output) {
    (void)count;
    *output = inputs[0];
    for (int i = 0; i < SEGMENT; i++) {
        tn_tensor hidden = tn_tanh(tn_linear(*output, ((const tn_tensor *)user)[i], TN_NONE));
        *output = tn_mul(hidden, tn_bernoulli(cx, TN_F32, tn_shape_of(hidden), 0.9));
    }
    return TN_OK;
}

/* Returns the peak of all the context's memory, weights and batch included. */
static size_t run_deep_network(tn_tensor *weights, tn_tensor x, bool checkpoints) {
    tn_seed(cx, 1);
    tn_reset_peak(cx);
    tn_scope scope = tn_scope_begin(cx);
    for (int i = 0; i < LAYERS; i += SEGMENT) {
        tn_scope layers = tn_scope_begin(cx);
        if (checkpoints)
            x = tn_checkpoint(run_layers, weights + i, &x, 1);
        else
            run_layers(weights + i, &x, 1, &x);
        x = tn_scope_return(layers, x);
    }
    tn_backward(tn_sum(x, TN_ALL));
    tn_scope_end(scope);
    return tn_memory_usage(cx).peak;
}

TEST(checkpointing_gives_the_same_gradients_in_a_quarter_of_the_memory) {
    tn_tensor weights[LAYERS];
    tn_tensor expected[LAYERS];
    for (int i = 0; i < LAYERS; i++)
        weights[i] = tn_param(tn_normal(cx, TN_F32, TN_SHAPE(WIDTH, WIDTH), 0, 0.22));
    tn_tensor x = tn_normal(cx, TN_F32, TN_SHAPE(4096, WIDTH), 0, 1);
    size_t plain = run_deep_network(weights, x, false);
    tn_generator after = tn_generator_state(cx);
    for (int i = 0; i < LAYERS; i++) {
        expected[i] = tn_grad(weights[i]);
        tn_zero_grad(weights[i]);
    }
    size_t saving = run_deep_network(weights, x, true);
    print_message("peak memory: %zu bytes, and %zu with checkpoints\n", plain, saving);
    assert_true(plain >= 4 * saving);
    assert_int_equal(tn_generator_state(cx).counter, after.counter);
    for (int i = 0; i < LAYERS; i++)
        assert_same(tn_grad(weights[i]), expected[i]);
}

static tn_status scale_by(void *user, const tn_tensor *inputs, size_t count, tn_tensor *output) {
    *output = tn_mul(tn_mul(inputs[0], inputs[count - 1]), *(const tn_tensor *)user);
    return TN_OK;
}

TEST(a_checkpoint_finds_every_path_and_notices_changes) {
    tn_tensor w = tn_param(VECTOR(TN_F32, 3));
    tn_array array;
    tn_mutable_data(w, &array);
    tn_backward(tn_checkpoint(scale_by, &w, (tn_tensor[]){VECTOR(TN_F32, 2)}, 1));
    assert_values(tn_grad(w), 4);

    tn_tensor x = tn_track(VECTOR(TN_F32, 2));
    tn_tensor square = tn_square(x);
    assert_values(tn_gradient(tn_checkpoint(scale_by, &square, (tn_tensor[]){x, x}, 2), x), 32);

    tn_tensor constant = VECTOR(TN_F32, 5);
    tn_tensor y = tn_checkpoint(scale_by, &constant, &x, 1);
    tn_update(constant, TN_FN_NEGATIVE, TN_NONE);
    tn_gradient(y, x);
    assert_error(TN_ERROR_GRADIENT, "another result");
}

SUITE(CASE(a_million_nodes_run_on_a_small_stack_in_linear_memory),
      CASE(backward_releases_each_gradient_after_its_last_use),
      CASE(checkpointing_gives_the_same_gradients_in_a_quarter_of_the_memory),
      CASE(a_checkpoint_finds_every_path_and_notices_changes))
