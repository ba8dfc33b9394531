/* Whole training steps: the loss, Adam, and what a step promises. */
#include "grad/context.h"
#include "support/check.h"

enum { PARAMS = 4 };

typedef struct {
    tn_tensor params[PARAMS];
    tn_tensor x;
    tn_tensor labels;
    tn_optimizer *adam;
} network;

static network make_network(tn_dtype dtype, int batch, int inputs, int hidden) {
    network net;
    tn_seed(cx, 7);
    net.params[0] = tn_param(tn_normal(cx, dtype, TN_SHAPE(hidden, inputs), 0, 0.2));
    net.params[1] = tn_param(tn_zeros(cx, dtype, TN_SHAPE(hidden)));
    net.params[2] = tn_param(tn_normal(cx, dtype, TN_SHAPE(3, hidden), 0, 0.2));
    net.params[3] = tn_param(tn_zeros(cx, dtype, TN_SHAPE(3)));
    net.x = tn_normal(cx, dtype, TN_SHAPE(batch, inputs), 0, 1);
    net.labels = tn_argmax(tn_slice(net.x, 1, 0, 3, 1), 1);
    net.adam = tn_adam(net.params, PARAMS, 1e-2);
    return net;
}

static double train_step(const network *net) {
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor hidden = tn_relu(tn_linear(net->x, net->params[0], net->params[1]));
    tn_tensor loss =
        tn_cross_entropy(tn_linear(hidden, net->params[2], net->params[3]), net->labels);
    tn_minimize(net->adam, loss);
    double value = tn_item(loss);
    tn_scope_end(scope);
    return value;
}

TEST(a_network_learns_in_every_float_dtype) {
    for (tn_dtype dtype = TN_F16; dtype <= TN_F64; dtype++) {
        network net = make_network(dtype, 64, 8, 16);
        assert_true(train_step(&net) > 0.8);
        for (int step = 0; step < 200; step++)
            train_step(&net);
        assert_true(train_step(&net) < 0.05);
    }
}

TEST(a_repeated_step_never_calls_the_allocator) {
    const int sizes[][3] = {{32, 16, 32}, {128, 784, 256}};
    for (size_t i = 0; i < 2 * LENGTH(sizes); i++) {
        tn_set_threads(cx, (int)(1 + i % 2));
        network net = make_network(TN_F32, sizes[i / 2][0], sizes[i / 2][1], sizes[i / 2][2]);
        train_step(&net);
        size_t calls = allocations.calls;
        size_t used = tn_memory_usage(cx).used;
        for (int step = 0; step < 20; step++)
            train_step(&net);
        assert_int_equal(allocations.calls, calls);
        assert_int_equal(tn_memory_usage(cx).used, used);
    }
}

TEST(training_gives_the_same_bits_on_one_thread_and_on_all) {
    network nets[2];
    for (int i = 0; i < 2; i++) {
        tn_set_threads(cx, i == 0 ? 1 : 0);
        nets[i] = make_network(TN_F32, 150, 500, 301);
        for (int step = 0; step < 5; step++)
            train_step(&nets[i]);
    }
    for (int i = 0; i < PARAMS; i++)
        assert_same(nets[0].params[i], nets[1].params[i]);
}

/* The trial's verdict is set directly, since it depends on where the threads happen to run. */
TEST(a_worker_that_comes_near_changes_no_bit_and_allocates_nothing) {
    network nets[2];
    for (int i = 0; i < 2; i++) {
        cx->rt.threads = 1 + i;
        nets[i] = make_network(TN_F32, 200, 90, 130);
        size_t calls = 0;
        for (int step = 0; step < 6; step++) {
            cx->rt.partner = (tn_partner){.near = step % 2, .questions = 1000};
            train_step(&nets[i]);
            calls = step == 0 ? allocations.calls : calls;
        }
        assert_int_equal(allocations.calls, calls);
    }
    assert_in_range(cx->rt.partner.questions, 1, 999);
    for (int i = 0; i < PARAMS; i++)
        assert_same(nets[0].params[i], nets[1].params[i]);
}

TEST(trials_of_the_worker_come_at_bounded_intervals) {
    cx->rt.threads = 2;
    network net = make_network(TN_F32, 200, 90, 130);
    for (int trial = 0; trial < 8; trial++) {
        tn_partner *partner = &cx->rt.partner;
        partner->questions = 0;
        partner->due = 1e-9;
        train_step(&net);
        assert_true(partner->due > 1e-9);
        assert_true(partner->near ? partner->patience == 0.005 : partner->patience <= 0.16);
    }
}

TEST(adam_follows_its_definition) {
    enum { COUNT = 37 };
    for (int level = 0; next_level(&level);) {
        for (tn_dtype dtype = TN_F32; dtype <= TN_F64; dtype++) {
            tn_tensor param = tn_param(random_tensor(dtype, TN_SHAPE(COUNT)));
            tn_optimizer *adam = tn_adam(&param, 1, 0.05);
            double w[COUNT];
            double g[COUNT];
            double m[COUNT] = {0};
            double v[COUNT] = {0};
            tn_read(param, TN_F64, w, COUNT);
            for (int step = 1; step <= 20; step++) {
                tn_tensor gradient = random_tensor(dtype, TN_SHAPE(COUNT));
                tn_read(gradient, TN_F64, g, COUNT);
                tn_minimize(adam, tn_sum(tn_mul(param, gradient), TN_ALL));
                for (int i = 0; i < COUNT; i++) {
                    m[i] = 0.9 * m[i] + 0.1 * g[i];
                    v[i] = 0.999 * v[i] + 0.001 * g[i] * g[i];
                    w[i] -= 0.05 * m[i] / (1 - pow(0.9, step)) /
                            (sqrt(v[i] / (1 - pow(0.999, step))) + 1e-8);
                }
            }
            assert_close(param, tn_from(cx, TN_F64, TN_SHAPE(COUNT), w),
                         dtype == TN_F32 ? 1e-6 : 1e-14);
        }
    }
}

TEST(adam_keeps_f32_state_for_half_weights) {
    tn_tensor param = tn_param(VECTOR(TN_F16, 1, 1));
    tn_optimizer *adam = tn_adam(&param, 1, 0.125);
    tn_set_grad(param, VECTOR(TN_F16, 0, 0.001));
    tn_optimizer_step(adam);
    assert_values(param, 1, 0.875);
}

TEST(a_gradient_that_is_not_finite_changes_no_weight) {
    tn_tensor params[] = {tn_param(VECTOR(TN_F32, 1, 2)), tn_param(VECTOR(TN_F32, 0, 4))};
    tn_optimizer *adam = tn_adam(params, 2, 0.5);
    tn_tensor loss = tn_sum(tn_add(params[0], tn_sqrt(params[1])), TN_ALL);
    assert_int_equal(tn_minimize(adam, loss), TN_ERROR_NOT_FINITE);
    assert_error(TN_ERROR_NOT_FINITE, "tn_minimize", "parameter 1", "(2)");
    assert_values(params[0], 1, 2);
    assert_values(params[1], 0, 4);
    assert_false(tn_has_grad(params[0]) || tn_has_grad(params[1]));

    /* The failed step did not count: this is a first step, which moves by the rate. */
    tn_set_finite_check(adam, false);
    tn_minimize(adam, loss);
    assert_values_near(params[0], 1e-6, 0.5, 1.5);
    assert_values_near(params[1], 1e-6, NAN, 3.5);
}

TEST(a_step_clears_gradients_even_with_an_error_pending) {
    tn_tensor param = tn_param(VECTOR(TN_F32, 1));
    tn_optimizer *adam = tn_adam(&param, 1, 0.5);
    tn_backward(tn_square(param));
    tn_fail(cx, TN_ERROR_IO, "earlier");
    assert_int_equal(tn_optimizer_step(adam), TN_ERROR_IO);
    assert_error(TN_ERROR_IO, "earlier");
    assert_false(tn_has_grad(param));
    assert_values(param, 1);
}

TEST(minimize_touches_only_its_own_parameters_that_got_a_gradient) {
    tn_tensor own[] = {tn_param(VECTOR(TN_F32, 1)), tn_param(VECTOR(TN_F32, 1))};
    tn_tensor other = tn_param(VECTOR(TN_F32, 3));
    tn_optimizer *adam = tn_adam(own, 2, 0.25);
    tn_minimize(adam, tn_mul(tn_add(own[0], own[1]), other));
    tn_minimize(adam, tn_mul(own[0], other));
    assert_values_near(own[0], 1e-6, 0.5);
    assert_values_near(own[1], 1e-6, 0.75);
    assert_false(tn_has_grad(other));
    tn_minimize(adam, tn_square(other));
    assert_error(TN_ERROR_GRADIENT, "no parameter of this optimizer");
}

TEST(optimizers_refuse_bad_arguments) {
    tn_tensor param = tn_param(VECTOR(TN_F32, 1));
    assert_null(tn_adam((tn_tensor[]){param, param}, 2, 0.1));
    assert_error(TN_ERROR_ARGUMENT, "tn_adam", "twice");
    assert_null(tn_adam((tn_tensor[]){tn_keep(param)}, 1, 0.1));
    assert_error(TN_ERROR_ARGUMENT, "not a parameter");
    assert_null(tn_adam(&param, 1, NAN));
    assert_error(TN_ERROR_ARGUMENT, "learning rate");
    assert_null(tn_adam(NULL, 1, 0.1));
    assert_int_equal(tn_optimizer_step(NULL), TN_ERROR_ARGUMENT);
    tn_minimize(NULL, param);
    assert_error(TN_ERROR_ARGUMENT, "NULL");

    tn_optimizer *adam = tn_adam(&param, 1, 0.1);
    tn_free(param);
    tn_optimizer_step(adam);
    assert_error(TN_ERROR_STALE, "tn_optimizer_step");
    tn_optimizer_free(adam);
}

TEST(cross_entropy_has_known_values_and_gradients) {
    for (int level = 0; next_level(&level);) {
        tn_tensor logits =
            tn_param(TENSOR(TN_F32, TN_SHAPE(3, 2), 0, log(3), -INFINITY, 0, 1000, -1000));
        tn_tensor loss = tn_cross_entropy(logits, VECTOR(TN_U8, 0, 1, 1));
        assert_values_near(loss, 1e-7, (log(4) + 0 + 2000) / 3);
        tn_backward(loss);
        assert_values_near(tn_grad(logits), 1e-7, -0.25, 0.25, 0, 0, 1 / 3.0, -1 / 3.0);
    }
}

TEST(cross_entropy_refuses_bad_labels) {
    tn_tensor logits = tn_zeros(cx, TN_F32, TN_SHAPE(2, 3));
    tn_cross_entropy(logits, VECTOR(TN_I32, 0, 3));
    assert_error(TN_ERROR_ARGUMENT, "tn_cross_entropy", "label 3", "size 3");
    tn_cross_entropy(logits, VECTOR(TN_I32, -1, 0));
    assert_error(TN_ERROR_ARGUMENT, "label -1");
    tn_cross_entropy(logits, VECTOR(TN_F32, 0, 1));
    assert_error(TN_ERROR_DTYPE, "f32");
    tn_cross_entropy(logits, TENSOR(TN_I32, TN_SHAPE(2, 1), 0, 1));
    assert_error(TN_ERROR_SHAPE, "(2, 3)", "(2, 1)");
}

SUITE(CASE(a_network_learns_in_every_float_dtype), CASE(a_repeated_step_never_calls_the_allocator),
      CASE(training_gives_the_same_bits_on_one_thread_and_on_all),
      CASE(a_worker_that_comes_near_changes_no_bit_and_allocates_nothing),
      CASE(trials_of_the_worker_come_at_bounded_intervals), CASE(adam_follows_its_definition),
      CASE(adam_keeps_f32_state_for_half_weights),
      CASE(a_gradient_that_is_not_finite_changes_no_weight),
      CASE(a_step_clears_gradients_even_with_an_error_pending),
      CASE(minimize_touches_only_its_own_parameters_that_got_a_gradient),
      CASE(optimizers_refuse_bad_arguments), CASE(cross_entropy_has_known_values_and_gradients),
      CASE(cross_entropy_refuses_bad_labels))
