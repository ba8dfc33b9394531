/* Every optimizer, schedule and clipping rule against PyTorch, and at its awkward points. */
#include "nn/fixture.h"

typedef struct {
    const tn_layer *layer;
    tn_tensor x, y;
} regression;

static tn_status regression_loss(void *user, tn_tensor *loss) {
    const regression *problem = user;
    *loss = tn_mse_loss(tn_forward(problem->layer, problem->x), problem->y, TN_LOSS_MEAN);
    return TN_OK;
}

static regression set_up(fixture *run) {
    regression problem = {tn_mlp_layer(run->model, "layer", (int64_t[]){2, 7, 3}, 3, TN_FN_TANH),
                          data_of(run, "fixed_x"), data_of(run, "fixed_y")};
    load_start(run);
    return problem;
}

#define PARAMS tn_model_parameters(MODEL).tensors, 4

/* `advance` takes a step of `opt` on `problem`, and stores the loss before it in *loss. */
#define TRAIN(case_name, f32_too, optimizer, advance)                                        \
    for (fixture run = {.file = "optimizers.txt", .name = case_name}; next_variant(&run);) { \
        regression problem = set_up(&run);                                                   \
        tn_optimizer *opt = optimizer;                                                       \
        for (double *loss = run.losses; loss < run.losses + TRAJECTORY; loss++) {            \
            advance;                                                                         \
        }                                                                                    \
        assert_int_equal(tn_optimizer_steps(opt), TRAJECTORY);                               \
        if (f32_too || run.dtype == TN_F64)                                                  \
            check_trajectory(&run);                                                          \
    }

#define STEP tn_minimize_function(opt, regression_loss, &problem, loss)
#define OPTIMIZER(name, optimizer) TRAIN(name, true, optimizer, STEP)

TEST(first_order_methods_match_pytorch){
    OPTIMIZER("sgd", tn_sgd(PARAMS, 0.1))
        OPTIMIZER("momentum", tn_sgd_with(PARAMS, 0.1, &(tn_sgd_options){0.8, 0.25, 0.05, false}))
            OPTIMIZER("nesterov", tn_sgd_with(PARAMS, 0.1, &(tn_sgd_options){0.9, 0, 0, true}))
                OPTIMIZER("adam", tn_adam(PARAMS, 0.02)) OPTIMIZER(
                    "amsgrad",
                    tn_adam_with(PARAMS, 0.02, &(tn_adam_options){0.8, 0.7, 1e-3, 0.1, true}))
                    OPTIMIZER("adamw", tn_adamw(PARAMS, 0.02))
                        OPTIMIZER("rmsprop", tn_rmsprop(PARAMS, 0.01))
                            OPTIMIZER("centered", tn_rmsprop_with(PARAMS, 0.01,
                                                                  &(tn_rmsprop_options){
                                                                      0.9, 1e-3, 0.1, 0.5, true}))}

/* L-BFGS divides differences of gradients, so only f64 can follow a trajectory in f64. */
#define LBFGS(name, rate, iterations, evaluations, history, search)                               \
    TRAIN(                                                                                        \
        name, false,                                                                              \
        tn_lbfgs_with(PARAMS, rate,                                                               \
                      &(tn_lbfgs_options){iterations, evaluations, history, 1e-7, 1e-9, search}), \
        STEP)

TEST(lbfgs_matches_pytorch) {
    LBFGS("lbfgs", 0.25, 2, 5, 4, false)
    LBFGS("wolfe", 1, 2, 30, 5, true)
    LBFGS("overshoot", 40, 1, 30, 100, true)
    LBFGS("undershoot", 0.002, 1, 30, 100, true)
}

static double backward(regression *problem) {
    tn_tensor loss;
    regression_loss(problem, &loss);
    tn_backward(loss);
    return tn_item(loss);
}

TEST(schedules_and_clipping_match_pytorch) {
    TRAIN("step_decay", true, tn_sgd(PARAMS, 0),
          tn_set_rate(opt, 0.1 * tn_step_decay(tn_optimizer_steps(opt), 6, 0.5));
          STEP)
    TRAIN("warm_cosine", true, tn_sgd(PARAMS, 0), int64_t step = tn_optimizer_steps(opt);
          tn_set_rate(opt, 0.1 * tn_warm_up(step, 5) * tn_cosine_decay(step - 5, 15, 0.1)); STEP)
    TRAIN("clip_norm", true, tn_sgd(PARAMS, 0.1), *loss = backward(&problem);
          tn_clip_grad_norm(PARAMS, 0.5); tn_optimizer_step(opt))
    TRAIN("clip_value", true, tn_sgd(PARAMS, 0.1), *loss = backward(&problem);
          tn_clip_grad_value(PARAMS, 0.05); tn_optimizer_step(opt))
    assert_true(tn_cosine_decay(99, 10, 0.25) == 0.25);
    assert_true(isnan(tn_step_decay(1, 0, 0.5)) && isnan(tn_cosine_decay(1, 0, 0)));
}

static tn_optimizer *with_moments(int method, const tn_tensor *param) {
    return method == 0 ? tn_sgd_with(param, 1, 1e-3, &(tn_sgd_options){.momentum = 0.9})
           : method == 1
               ? tn_adam_with(param, 1, 1e-3, &(tn_adam_options){0.9, 0.9, 1e-8, 0, false})
               : tn_rmsprop_with(param, 1, 1e-3, &(tn_rmsprop_options){0.9, 1e-8, 0, 0.9, true});
}

TEST(vanishing_moments_never_turn_subnormal) {
    for (int method = 0; method < 3; method++) {
        tn_tensor param = tn_param(VECTOR(TN_F32, 1));
        tn_optimizer *opt = with_moments(method, &param);
        tn_named moments;
        for (int step = 0; step <= 1000; step++) {
            tn_scope scope = tn_scope_begin(cx);
            tn_set_grad(param, VECTOR(TN_F32, step == 0));
            tn_optimizer_step(opt);
            tn_optimizer_state(opt, &moments);
            for (size_t i = 3; i < moments.count; i++)
                assert_int_not_equal(fpclassify((float)tn_item(moments.tensors[i])), FP_SUBNORMAL);
            assert_true(step < 1000 || tn_item(moments.tensors[3]) == 0);
            tn_scope_end(scope);
        }
    }
}

TEST(half_precision_keeps_its_state_in_f32) {
    tn_tensor param = tn_param(VECTOR(TN_F16, 1, 1));
    tn_optimizer *adam = tn_adam(&param, 1, 0.125);
    tn_set_grad(param, VECTOR(TN_F16, 0, 0.001));
    tn_optimizer_step(adam);
    assert_values(param, 1, 0.875);
}

TEST(a_steady_gradient_keeps_centered_rmsprop_finite) {
    tn_tensor param = tn_param(tn_zeros(cx, TN_F32, TN_SHAPE(64)));
    tn_tensor gradient = random_tensor(TN_F32, TN_SHAPE(64));
    tn_optimizer *opt = with_moments(2, &param);
    for (int step = 0; step < 400; step++) {
        tn_set_grad(param, gradient);
        tn_optimizer_step(opt);
    }
    assert_values(tn_all(tn_isfinite(param), TN_ALL), 1);
}

TEST(clipping_survives_exploding_gradients) {
    tn_tensor params[] = {tn_param(VECTOR(TN_F32, 0, 0)), tn_param(VECTOR(TN_F16, 0)),
                          tn_param(VECTOR(TN_C64, 0))};
    tn_set_grad(params[0], VECTOR(TN_F32, 3e30, -4e30));
    assert_true(fabs(tn_clip_grad_norm(params, 3, 10) / 5e30 - 1) < 1e-6);
    assert_values_near(tn_grad(params[0]), 1e-6, 6, -8);
    assert_false(tn_has_grad(params[1]));
    tn_set_grad(params[1], VECTOR(TN_F16, 10));
    tn_set_grad(params[2], tn_complex(VECTOR(TN_F32, 3), VECTOR(TN_F32, 4)));
    assert_true(fabs(tn_clip_grad_norm(params, 3, INFINITY) - 15) < 1e-5);

    tn_set_grad(params[0], VECTOR(TN_F32, INFINITY, 1));
    assert_true(tn_clip_grad_norm(params, 3, 1) == INFINITY);
    tn_optimizer_step(tn_sgd(params, 3, 1));
    assert_error(TN_ERROR_NOT_FINITE, "parameter 0");
    tn_clip_grad_norm((tn_tensor[]){params[0], params[0]}, 2, 1);
    assert_error(TN_ERROR_ARGUMENT, "twice");
}

TEST(bad_settings_are_refused) {
    tn_tensor param = tn_param(VECTOR(TN_F32, 1));
    assert_null(tn_adam_with(&param, 1, 0.1, &(tn_adam_options){.weight_decay = 0.1}));
    assert_error(TN_ERROR_ARGUMENT, "tn_adam_with", "epsilon");
    assert_null(tn_adamw_with(&param, 1, 0.1, &(tn_adam_options){1, 0.9, 1e-8, 0, false}));
    assert_error(TN_ERROR_ARGUMENT, "beta1");
    assert_null(tn_sgd_with(&param, 1, 0.1, &(tn_sgd_options){.nesterov = true}));
    assert_error(TN_ERROR_ARGUMENT, "nesterov");
    assert_null(tn_rmsprop_with(&param, 1, 0.1, &(tn_rmsprop_options){NAN, 1, 0, 0, false}));
    assert_error(TN_ERROR_ARGUMENT, "alpha");
    assert_null(tn_lbfgs_with(&param, 1, 1, &(tn_lbfgs_options){.iterations = 1}));
    assert_error(TN_ERROR_ARGUMENT, "history");
    tn_minimize(tn_lbfgs(&param, 1, 1), tn_sum(param, TN_ALL));
    assert_error(TN_ERROR_ARGUMENT, "tn_minimize_function");
}

SUITE(CASE(first_order_methods_match_pytorch), CASE(lbfgs_matches_pytorch),
      CASE(schedules_and_clipping_match_pytorch), CASE(vanishing_moments_never_turn_subnormal),
      CASE(half_precision_keeps_its_state_in_f32),
      CASE(a_steady_gradient_keeps_centered_rmsprop_finite),
      CASE(clipping_survives_exploding_gradients), CASE(bad_settings_are_refused))
