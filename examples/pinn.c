/* Solves a damped oscillator, u'' + 2 u' + 17 u = 0 with u(0) = 1 and u'(0) = -1, from the
 * equation's residual alone. The exact solution, exp(-t) cos(4 t), serves only to check the result.
 *
 *     cc pinn.c $(pkg-config --cflags --libs tensor) && ./a.out
 */
#include <math.h>
#include <stdio.h>
#include <tensor/tensor.h>

enum { LAYERS = 3, POINTS = 128, STEPS = 20000 };
static const int widths[LAYERS + 1] = {1, 32, 32, 1};
static const double duration = 2;

/* u(t) = 1 - t + t^2 * network(t) meets both initial conditions whatever the weights. */
static tn_tensor solution(const tn_tensor *params, tn_tensor t) {
    tn_tensor x = tn_affine(t, 2 / duration, -1);
    for (int i = 0; i < 2 * (LAYERS - 1); i += 2)
        x = tn_linear_activated(x, params[i], params[i + 1], TN_FN_TANH);
    x = tn_linear(x, params[2 * LAYERS - 2], params[2 * LAYERS - 1]);
    return tn_add(tn_affine(t, -1, 1), tn_mul(tn_square(t), x));
}

/* Each u depends on its own t alone, so the gradient of their sum holds every du/dt. */
static tn_tensor derivative(tn_tensor u, tn_tensor t) {
    return tn_gradient(tn_sum(u, TN_ALL), t);
}

static tn_tensor residual_loss(const tn_tensor *params, tn_tensor times) {
    tn_tensor t = tn_track(times);
    tn_tensor u = solution(params, t);
    tn_tensor speed = derivative(u, t);
    tn_tensor forces = tn_add(tn_affine(speed, 2, 0), tn_affine(u, 17, 0));
    return tn_mean(tn_square(tn_add(derivative(speed, t), forces)), TN_ALL);
}

static tn_tensor grid(tn_context *cx, int points) {
    return tn_unsqueeze(tn_linspace(cx, TN_F32, 0, duration, points), 1);
}

int main(void) {
    tn_context *cx = tn_context_new(NULL);
    tn_tensor params[2 * LAYERS];
    for (int i = 0; i < LAYERS; i++) {
        double bound = sqrt(3.0 / widths[i]);
        params[2 * i] =
            tn_param(tn_uniform(cx, TN_F32, TN_SHAPE(widths[i + 1], widths[i]), -bound, bound));
        params[2 * i + 1] =
            tn_param(tn_uniform(cx, TN_F32, TN_SHAPE(widths[i + 1]), -bound, bound));
    }
    tn_optimizer *adam = tn_adam(params, 2 * LAYERS, 0);
    tn_tensor times = grid(cx, POINTS);
    for (int step = 1; step <= STEPS && tn_error(cx) == TN_OK; step++) {
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor loss = residual_loss(params, times);
        tn_set_rate(adam, 5e-3 * pow(0.003, (double)step / STEPS));
        tn_minimize(adam, loss);
        if (step % 4000 == 0)
            printf("step %d  mean squared residual %.2e\n", step, tn_item(loss));
        tn_scope_end(scope);
    }

    tn_tensor t = grid(cx, 1000);
    tn_tensor exact = tn_mul(tn_exp(tn_negative(t)), tn_cos(tn_affine(t, 4, 0)));
    double error = tn_item(tn_max(tn_abs(tn_sub(solution(params, t), exact)), TN_ALL));
    if (tn_error(cx) == TN_OK)
        printf("largest error: %.6f\n", error);
    else
        (void)fprintf(stderr, "%s\n", tn_error_message(cx));
    tn_context_free(cx);
    return !(error < 1e-3);
}
