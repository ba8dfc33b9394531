/* Initial weights, drawn from the context's generator. A shape is (out, in, kernel...): its fan-in
 * is in * kernel and its fan-out is out * kernel. The gain is usually 1, or sqrt(2) before relu. */
#ifndef TENSOR_INIT_H
#define TENSOR_INIT_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* Uniform with a deviation of gain * sqrt(2 / (fan-in + fan-out)). */
TN_API tn_tensor tn_xavier_uniform(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain);

/* Normal with that deviation. */
TN_API tn_tensor tn_xavier_normal(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain);

/* Uniform with a deviation of gain / sqrt(fan-in). */
TN_API tn_tensor tn_kaiming_uniform(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain);

/* Normal with that deviation. */
TN_API tn_tensor tn_kaiming_normal(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain);

/* gain times a random matrix (out, fan-in) whose rows or columns, whichever are fewer, are
 * orthonormal. */
TN_API tn_tensor tn_orthogonal(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain);

TN_END_DECLARATIONS

#endif
