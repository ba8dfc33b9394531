/* What every optimizer shares. A first-order method is only a rule for one run of elements. */
#ifndef TN_NN_OPTIMIZER_H
#define TN_NN_OPTIMIZER_H

#include "kernels/training.h"
#include "nn/fields.h"

#define TN_MAX_MOMENTS 3

/* One parameter's share of the state. Complex numbers count as pairs of reals. */
typedef struct {
    tn_dtype dtype; /* of the state: f32 or f64 */
    int64_t count;
    int64_t steps;
    char *moments[TN_MAX_MOMENTS];

    /* For the step under way. */
    tn_dtype stored; /* of the weights and the gradient */
    bool shared;     /* among the threads */
    char *weights;
    const char *gradient; /* NULL if there is none */
    tn_coefficients coefficients;
} tn_slot;

typedef struct tn_method {
    const char *prefix; /* of the names in its state */
    bool (*check)(tn_context *cx, const struct tn_method *method);
    /* Sets slot->coefficients for step number slot->steps, counted from 1. NULL for a method that
     * cannot step from gradients alone. */
    void (*prepare)(const tn_optimizer *opt, tn_slot *slot);
    /* Such a method's step, which returns the loss before it. */
    double (*minimize)(tn_optimizer *opt, tn_objective *objective, void *user);
    tn_update_kind kernel;
    int moments;
    const char *moment_names[TN_MAX_MOMENTS];
    /* Lists the state that it keeps in opt->extra, if any. */
    void (*list_extra)(tn_optimizer *opt);
    union {
        tn_sgd_options sgd;
        tn_adam_options adam;
        tn_rmsprop_options rmsprop;
        tn_lbfgs_options lbfgs;
    } options;
} tn_method;

struct tn_optimizer {
    tn_attachment attachment;
    tn_context *cx;
    tn_method method;
    double rate;
    int64_t steps;
    bool checks_finite;
    bool busy;        /* in backward, from which a hook could try to free it */
    tn_fields fields; /* listed when the state is first asked for */
    void *extra;
    size_t extra_bytes;
    size_t count;
    tn_tensor *params;
    tn_slot slots[];
};

/* NULL on failure. `name` is the public function's. */
tn_optimizer *tn_optimizer_new(const char *name, const tn_method *method, const tn_tensor *params,
                               size_t count, double rate);

/* Refuses a list that is not of distinct parameters. */
bool tn_check_parameters(tn_context *cx, const tn_tensor *params, size_t count);

/* Runs the objective and collects its gradient in the optimizer's parameters. Returns the loss. */
double tn_evaluate(tn_optimizer *opt, tn_objective *objective, void *user);

#endif
