/* Automatic differentiation. Parameters, tn_track results and floats computed from them are
 * tracked: ops on them are recorded on the tape. A gradient has the shape and dtype of its tensor;
 * complex gradients follow PyTorch's conjugate convention. */
#ifndef TENSOR_GRAD_H
#define TENSOR_GRAD_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* An owned, row-major copy of a float or complex tensor that collects gradients. */
TN_API tn_tensor tn_param(tn_tensor t);

/* A temporary copy to differentiate with respect to. If `t` is tracked, gradients flow on to it. */
TN_API tn_tensor tn_track(tn_tensor t);

/* A view that is not tracked. */
TN_API tn_tensor tn_detach(tn_tensor t);

/* Whether ops on `t` are recorded. */
TN_API bool tn_is_tracked(tn_tensor t);

/* A frozen parameter is not tracked and gets no gradient. Freezing clears its gradient. */
TN_API tn_status tn_set_frozen(tn_tensor param, bool frozen);

/* Switches recording, which starts on, and returns the setting before. */
TN_API bool tn_set_recording(tn_context *cx, bool recording);

/* Adds the gradient of a real one-element loss into each parameter that it reaches, all or nothing.
 * The tape stays, so it can be called again. */
TN_API tn_status tn_backward(tn_tensor loss);

/* A copy of a parameter's gradient; zeros if it has none. */
TN_API tn_tensor tn_grad(tn_tensor param);

/* Whether a parameter has got a gradient since it was last cleared. */
TN_API bool tn_has_grad(tn_tensor param);

/* Replaces a parameter's gradient by a copy of `gradient`, cast to its dtype. */
TN_API tn_status tn_set_grad(tn_tensor param, tn_tensor gradient);

/* Clears a parameter's gradient. */
TN_API tn_status tn_zero_grad(tn_tensor param);

/* --- Derivatives as values. These touch no parameter's gradient, and while recording is on their
 * results are on the tape, so they nest to any order. Inputs must be tracked; a derivative that
 * vanishes is zeros. */

/* d scalar / d x for a real one-element `scalar`. */
TN_API tn_tensor tn_gradient(tn_tensor scalar, tn_tensor x);

/* Reverse mode: results[j] = sum over i of cotangents[i] . d outputs[i] / d inputs[j]. Each
 * cotangent has the shape of its output. */
TN_API tn_status tn_vjp(const tn_tensor *outputs, const tn_tensor *cotangents, size_t output_count,
                        const tn_tensor *inputs, size_t input_count, tn_tensor *results);

/* Forward mode, along the tape: results[i] = sum over j of d outputs[i] / d inputs[j] .
 * tangents[j]. Each tangent has the shape of its input. */
TN_API tn_status tn_jvp(const tn_tensor *inputs, const tn_tensor *tangents, size_t input_count,
                        const tn_tensor *outputs, size_t output_count, tn_tensor *results);

/* d y / d x for real tensors, with the axes of y followed by those of x. */
TN_API tn_tensor tn_jacobian(tn_tensor y, tn_tensor x);

/* The second derivatives of a scalar, with the axes of x twice. */
TN_API tn_tensor tn_hessian(tn_tensor scalar, tn_tensor x);

/* The Hessian times `vector`, which has the shape of x, without forming the Hessian. */
TN_API tn_tensor tn_hvp(tn_tensor scalar, tn_tensor x, tn_tensor vector);

/* --- Callbacks. They may call any op. A status other than TN_OK fails the call that ran them. */

/* Sees a finished gradient and may store another of the same shape in its place. */
typedef tn_status tn_hook(void *user, tn_tensor *gradient);

/* Calls `hook` whenever reverse mode has finished the gradient of tracked `t`, before it is passed
 * on or collected. A tensor has one hook; NULL removes it. */
TN_API tn_status tn_set_hook(tn_tensor t, tn_hook *hook, void *user);

/* A function of tensors, which stores its result in `output`. */
typedef tn_status tn_callback(void *user, const tn_tensor *inputs, size_t count, tn_tensor *output);

/* function(inputs) for one input or more, without keeping what it computes on the way:
 * differentiation runs it again, with the same random draws. It may also use tensors that it
 * reaches through `user`, such as parameters; these and `user` must last as long as the result's
 * graph. A second run that gives another result is an error. */
TN_API tn_tensor tn_checkpoint(tn_callback *function, void *user, const tn_tensor *inputs,
                               size_t count);

TN_END_DECLARATIONS

#endif
