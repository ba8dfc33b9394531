/* Optimizers, as PyTorch defines them. Each is made for a list of distinct parameters and a
 * learning rate, and is NULL on failure. Its state is f32 for half types. */
#ifndef TENSOR_OPTIMIZER_H
#define TENSOR_OPTIMIZER_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* Belongs to the context of its parameters and is freed with it. */
typedef struct tn_optimizer tn_optimizer;

/* All zero is plain gradient descent. */
typedef struct {
    double momentum;
    double dampening;
    double weight_decay; /* adds weight_decay * weight to the gradient */
    bool nesterov;       /* needs momentum and no dampening */
} tn_sgd_options;

/* weight -= rate * gradient. */
TN_API tn_optimizer *tn_sgd(const tn_tensor *params, size_t count, double rate);

/* Gradient descent along b = momentum * b + (1 - dampening) * gradient, where b starts as the first
 * gradient. NULL options are the defaults, here and below. */
TN_API tn_optimizer *tn_sgd_with(const tn_tensor *params, size_t count, double rate,
                                 const tn_sgd_options *options);

typedef struct {
    double beta1, beta2; /* in [0, 1) */
    double epsilon;      /* positive */
    double weight_decay;
    bool amsgrad; /* divides by the largest second moment so far */
} tn_adam_options;

/* Start from these. The betas are 0.9 and 0.999, epsilon is 1e-8, and AdamW decays by 0.01. */
#define TN_ADAM_DEFAULTS TN_LITERAL(tn_adam_options, 0.9, 0.999, 1e-8, 0, false)
#define TN_ADAMW_DEFAULTS TN_LITERAL(tn_adam_options, 0.9, 0.999, 1e-8, 0.01, false)

/* Adam with TN_ADAM_DEFAULTS. */
TN_API tn_optimizer *tn_adam(const tn_tensor *params, size_t count, double rate);

/* Adam, in which weight decay is added to the gradient. */
TN_API tn_optimizer *tn_adam_with(const tn_tensor *params, size_t count, double rate,
                                  const tn_adam_options *options);

/* AdamW with TN_ADAMW_DEFAULTS. */
TN_API tn_optimizer *tn_adamw(const tn_tensor *params, size_t count, double rate);

/* AdamW, which multiplies the weights by 1 - rate * weight_decay before Adam's update. */
TN_API tn_optimizer *tn_adamw_with(const tn_tensor *params, size_t count, double rate,
                                   const tn_adam_options *options);

typedef struct {
    double alpha;   /* the decay of the mean square, in [0, 1] */
    double epsilon; /* positive */
    double weight_decay;
    double momentum;
    bool centered; /* divides by the deviation instead of the root mean square */
} tn_rmsprop_options;

#define TN_RMSPROP_DEFAULTS TN_LITERAL(tn_rmsprop_options, 0.99, 1e-8, 0, 0, false)

/* RMSprop with TN_RMSPROP_DEFAULTS. */
TN_API tn_optimizer *tn_rmsprop(const tn_tensor *params, size_t count, double rate);

/* Gradient descent along gradient / (sqrt(running mean of gradient^2) + epsilon). */
TN_API tn_optimizer *tn_rmsprop_with(const tn_tensor *params, size_t count, double rate,
                                     const tn_rmsprop_options *options);

typedef struct {
    int iterations;            /* per step, at most */
    int evaluations;           /* of the loss per step; 0 means iterations * 5 / 4 */
    int history;               /* pairs of vectors that are kept */
    double gradient_tolerance; /* a step ends once no element of the gradient is larger */
    double change_tolerance;   /* or once the loss or the weights change by less */
    bool line_search;          /* for the strong Wolfe conditions, instead of a fixed length */
} tn_lbfgs_options;

#define TN_LBFGS_DEFAULTS TN_LITERAL(tn_lbfgs_options, 20, 0, 100, 1e-7, 1e-9, false)

/* L-BFGS with TN_LBFGS_DEFAULTS, for small, smooth, full-batch problems. The usual rate is 1. It
 * steps through tn_minimize_function only, and keeps its state in f64. */
TN_API tn_optimizer *tn_lbfgs(const tn_tensor *params, size_t count, double rate);

/* L-BFGS. The line search makes it far more robust. */
TN_API tn_optimizer *tn_lbfgs_with(const tn_tensor *params, size_t count, double rate,
                                   const tn_lbfgs_options *options);

/* Frees an optimizer ahead of its context. The parameters stay. */
TN_API void tn_optimizer_free(tn_optimizer *opt);

/* The optimizer's context; NULL for NULL. */
TN_API tn_context *tn_optimizer_context(const tn_optimizer *opt);

/* Sets the learning rate, which is finite and not negative. */
TN_API void tn_set_rate(tn_optimizer *opt, double rate);

/* The learning rate; NaN for NULL. */
TN_API double tn_rate(const tn_optimizer *opt);

/* Whether a step refuses gradients that hold NaN or infinity. It does by default. */
TN_API void tn_set_finite_check(tn_optimizer *opt, bool on);

/* Updates every parameter that has a gradient, or none. Either way it clears the gradients. */
TN_API tn_status tn_optimizer_step(tn_optimizer *opt);

/* tn_backward for this optimizer's parameters only, then tn_optimizer_step. */
TN_API tn_status tn_minimize(tn_optimizer *opt, tn_tensor loss);

/* Computes a loss from the parameters as they are now. Its temporaries are released afterwards. */
typedef tn_status tn_objective(void *user, tn_tensor *loss);

/* One step of any optimizer on an objective, which L-BFGS evaluates several times. `loss`, unless
 * NULL, gets its value before the step. A failure leaves the weights and the state as they were. */
TN_API tn_status tn_minimize_function(tn_optimizer *opt, tn_objective *objective, void *user,
                                      double *loss);

/* How many steps have succeeded; 0 for NULL. */
TN_API int64_t tn_optimizer_steps(const tn_optimizer *opt);

/* --- Clipping, between tn_backward and tn_optimizer_step. Parameters are distinct, and those
 * without a gradient are passed over. */

/* Scales the gradients by min(1, limit / (norm + 1e-6)), where `norm` is the 2-norm of them all,
 * and returns that norm; NaN on failure. If it is not finite, they are left for the step to refuse.
 */
TN_API double tn_clip_grad_norm(const tn_tensor *params, size_t count, double limit);

/* Clips each element of real gradients to [-limit, limit]. */
TN_API tn_status tn_clip_grad_value(const tn_tensor *params, size_t count, double limit);

/* --- Saving and resuming. */

/* A list of named tensors, laid out as tn_save takes them. */
typedef struct {
    const char *const *names;
    const tn_tensor *tensors;
    size_t count;
} tn_named;

/* Copies of all that an optimizer has changed since it was made: for Adam "adam.lr", "adam.steps"
 * and, for parameter 0, "adam.0.step", "adam.0.exp_avg" and "adam.0.exp_avg_sq". The others' names
 * start with "sgd.", "adamw.", "rmsprop." and "lbfgs.". The tensors are temporaries; the lists are
 * the optimizer's, which overwrites the handles at the next call. On failure the list is empty. */
TN_API tn_status tn_optimizer_state(tn_optimizer *opt, tn_named *state);

/* Restores such a state, in any order, into an optimizer made with the same options for parameters
 * of the same shapes; it then goes on bit for bit. Names without this optimizer's prefix are passed
 * over. Missing, unknown or misshapen entries are an error that lists them and changes nothing. */
TN_API tn_status tn_optimizer_restore(tn_optimizer *opt, const char *const *names,
                                      const tn_tensor *tensors, size_t count);

TN_END_DECLARATIONS

#endif
