/* Optimizers, as PyTorch defines them. */
#ifndef TENSOR_OPTIMIZER_H
#define TENSOR_OPTIMIZER_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* Belongs to the context of its parameters and is freed with it. */
typedef struct tn_optimizer tn_optimizer;

/* Adam with betas 0.9 and 0.999 and epsilon 1e-8, over distinct parameters. Its state is f32 for
 * half types. NULL on failure. */
TN_API tn_optimizer *tn_adam(const tn_tensor *params, size_t count, double rate);

/* Frees an optimizer ahead of its context. The parameters stay. */
TN_API void tn_optimizer_free(tn_optimizer *opt);

/* Sets the learning rate, which is finite and not negative. */
TN_API void tn_set_rate(tn_optimizer *opt, double rate);

/* Whether a step refuses gradients that hold NaN or infinity. It does by default. */
TN_API void tn_set_finite_check(tn_optimizer *opt, bool on);

/* Updates every parameter that has a gradient, or none. Either way it clears the gradients. */
TN_API tn_status tn_optimizer_step(tn_optimizer *opt);

/* tn_backward for this optimizer's parameters only, then tn_optimizer_step. */
TN_API tn_status tn_minimize(tn_optimizer *opt, tn_tensor loss);

TN_END_DECLARATIONS

#endif
