/* L-BFGS on problems with known answers, and when things go wrong. */
#include "support/check.h"

typedef struct {
    tn_tensor point;
    int calls_left; /* before it fails, if positive */
} valley;

/* Rosenbrock's function, whose minimum is at all ones. */
static tn_status rosenbrock(void *user, tn_tensor *loss) {
    valley *problem = user;
    tn_tensor x = tn_slice(problem->point, 0, 0, -1, 1);
    tn_tensor wall = tn_square(tn_sub(tn_slice(problem->point, 0, 1, TN_END, 1), tn_square(x)));
    *loss = tn_sum(tn_add(tn_affine(wall, 100, 0), tn_square(tn_affine(x, 1, -1))), TN_ALL);
    return --problem->calls_left == 0 ? TN_ERROR_IO : TN_OK;
}

static tn_optimizer *searching(const tn_tensor *point, int iterations) {
    return tn_lbfgs_with(point, 1, 1, &(tn_lbfgs_options){iterations, 1000, 5, 1e-9, 1e-18, true});
}

TEST(finds_the_end_of_the_valley) {
    valley problem = {tn_param(tn_full(cx, TN_F64, TN_SHAPE(50), 0)), 0};
    double loss = 0;
    tn_minimize_function(searching(&problem.point, 500), rosenbrock, &problem, &loss);
    assert_true(loss == 49);
    assert_close(problem.point, tn_full_like(problem.point, 1), 1e-7);
}

/* x - log(x), which is NaN wherever a long step lands. */
static tn_status barrier(void *user, tn_tensor *loss) {
    tn_tensor x = *(const tn_tensor *)user;
    *loss = tn_sum(tn_sub(x, tn_log(x)), TN_ALL);
    return TN_OK;
}

TEST(backs_away_from_where_the_loss_is_undefined) {
    tn_tensor x = tn_param(VECTOR(TN_F32, 30));
    tn_minimize_function(searching(&x, 50), barrier, &x, NULL);
    assert_values_near(x, 1e-3, 1);
}

TEST(a_failed_step_changes_nothing_and_a_saved_one_resumes) {
    valley problems[2];
    tn_optimizer *opts[2];
    for (int i = 0; i < 2; i++) {
        problems[i] = (valley){tn_param(VECTOR(TN_F32, -1.2, 1, 0.5)), 0};
        opts[i] = searching(&problems[i].point, 8);
    }
    tn_minimize_function(opts[0], rosenbrock, &problems[0], NULL);
    tn_named saved;
    tn_optimizer_state(opts[0], &saved);
    tn_optimizer_restore(opts[1], saved.names, saved.tensors, saved.count);
    tn_assign(problems[1].point, problems[0].point);

    double loss = 0;
    problems[0].calls_left = 6;
    tn_minimize_function(opts[0], rosenbrock, &problems[0], &loss);
    assert_error(TN_ERROR_IO, "the objective");
    assert_true(isnan(loss));
    assert_same(problems[0].point, problems[1].point);
    for (int i = 0; i < 2; i++)
        tn_minimize_function(opts[i], rosenbrock, &problems[i], NULL);
    assert_same(problems[0].point, problems[1].point);
    assert_int_equal(tn_optimizer_steps(opts[0]), 2);
}

TEST(divergence_is_an_error) {
    valley problem = {tn_param(VECTOR(TN_F32, 3, 3)), 0};
    tn_minimize_function(tn_lbfgs(&problem.point, 1, 1e30), rosenbrock, &problem, NULL);
    assert_error(TN_ERROR_NOT_FINITE, "no weight was changed");
    assert_values(problem.point, 3, 3);
}

SUITE(CASE(finds_the_end_of_the_valley), CASE(backs_away_from_where_the_loss_is_undefined),
      CASE(a_failed_step_changes_nothing_and_a_saved_one_resumes), CASE(divergence_is_an_error))
