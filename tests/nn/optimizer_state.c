/* Saving and resuming optimizers. */
#include "support/check.h"

enum { METHODS = 5, STATE_CAPACITY = 32 };

static tn_optimizer *make_method(int method, const tn_tensor *params) {
    tn_adam_options amsgrad = TN_ADAMW_DEFAULTS;
    amsgrad.amsgrad = true;
    switch (method) {
    case 0:
        return tn_sgd(params, 2, 0.05);
    case 1:
        return tn_sgd_with(params, 2, 0.05, &(tn_sgd_options){.momentum = 0.9, .dampening = 0.3});
    case 2:
        return tn_adam(params, 2, 0.05);
    case 3:
        return tn_adamw_with(params, 2, 0.05, &amsgrad);
    default:
        return tn_rmsprop_with(params, 2, 0.01, &(tn_rmsprop_options){0.9, 1e-6, 0.1, 0.5, true});
    }
}

static void descend(tn_optimizer *opt, const tn_tensor *params, int steps) {
    for (int step = 0; step < steps; step++)
        tn_minimize(opt, tn_add(tn_sum(tn_abs(tn_sin(params[0])), TN_ALL),
                                tn_sum(tn_abs(tn_cos(params[1])), TN_ALL)));
}

TEST(resumes_bit_for_bit) {
    const tn_dtype dtypes[] = {TN_F16, TN_F32, TN_F64, TN_C64};
    for (int trial = 0; trial < METHODS * (int)LENGTH(dtypes); trial++) {
        tn_dtype dtype = dtypes[trial / METHODS];
        tn_tensor first[] = {tn_param(random_tensor(dtype, TN_SHAPE(3, 7))),
                             tn_param(random_tensor(dtype, TN_SCALAR))};
        tn_optimizer *original = make_method(trial % METHODS, first);
        descend(original, first, 3);
        tn_set_rate(original, 0.02);
        tn_named saved;
        tn_optimizer_state(original, &saved);
        tn_tensor second[] = {tn_param(first[0]), tn_param(first[1])};
        descend(original, first, 4);

        tn_optimizer *resumed = make_method(trial % METHODS, second);
        tn_optimizer_restore(resumed, saved.names, saved.tensors, saved.count);
        assert_int_equal(tn_optimizer_steps(resumed), 3);
        assert_true(tn_rate(resumed) == 0.02);
        descend(resumed, second, 4);
        assert_same(second[0], first[0]);
        assert_same(second[1], first[1]);
    }
}

TEST(a_bad_state_is_listed_and_changes_nothing) {
    tn_tensor params[] = {tn_param(VECTOR(TN_F32, 1, 2)), tn_param(VECTOR(TN_F32, 3))};
    tn_optimizer *trained = tn_adam(params, 2, 0.5);
    descend(trained, params, 2);
    tn_named saved;
    tn_optimizer_state(trained, &saved);
    assert_int_equal(saved.count, 8);
    const char *names[STATE_CAPACITY];
    tn_tensor tensors[STATE_CAPACITY];
    memcpy(names, saved.names, saved.count * sizeof *names);
    memcpy(tensors, saved.tensors, saved.count * sizeof *tensors);

    tn_optimizer *fresh = tn_adam(params, 2, 0.1);
    tensors[3] = VECTOR(TN_F32, 1, 2, 3);
    tensors[5] = TENSOR(TN_I64, TN_SCALAR, -1);
    names[7] = "adam.2.exp_avg_sq";
    tn_optimizer_restore(fresh, names, tensors, saved.count);
    assert_error(TN_ERROR_SHAPE, "\"adam.0.exp_avg\" is (3", "\"adam.1.step\" cannot be -1",
                 "\"adam.1.exp_avg_sq\" is missing", "\"adam.2.exp_avg_sq\" is unknown");
    tn_optimizer_restore(tn_adamw(params, 2, 0.1), saved.names, saved.tensors, saved.count);
    assert_error(TN_ERROR_ARGUMENT, "\"adamw.lr\" is missing");

    tn_named untouched;
    tn_optimizer_state(fresh, &untouched);
    assert_values(untouched.tensors[0], 0.1);
    for (size_t i = 1; i < untouched.count; i++)
        assert_values(tn_any(untouched.tensors[i], TN_ALL), 0);
    assert_int_equal(tn_optimizer_state(NULL, &untouched), TN_ERROR_ARGUMENT);
    assert_int_equal(untouched.count, 0);
}

SUITE(CASE(resumes_bit_for_bit), CASE(a_bad_state_is_listed_and_changes_nothing))
