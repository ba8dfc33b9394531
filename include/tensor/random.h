/* Random tensors from the context's Philox4x32-10 generator. Draws depend on the state and the
 * arguments alone, never on the thread count. It is not for cryptography. */
#ifndef TENSOR_RANDOM_H
#define TENSOR_RANDOM_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* All that the generator holds. Store it to resume a run, or swap states to keep several streams.
 */
typedef struct {
    uint64_t seed;
    uint64_t counter;
} tn_generator;

/* Restarts the generator. A new context has seed 0. */
TN_API void tn_seed(tn_context *cx, uint64_t seed);

/* The generator's state. */
TN_API tn_generator tn_generator_state(const tn_context *cx);

/* Restores a state. */
TN_API void tn_set_generator_state(tn_context *cx, tn_generator state);

/* Floats spread evenly over [low, high). */
TN_API tn_tensor tn_uniform(tn_context *cx, tn_dtype dtype, tn_shape shape, double low,
                            double high);

/* Floats from a normal distribution. */
TN_API tn_tensor tn_normal(tn_context *cx, tn_dtype dtype, tn_shape shape, double mean,
                           double deviation);

/* Integers spread evenly over [low, high), a range that the dtype must hold. */
TN_API tn_tensor tn_integers(tn_context *cx, tn_dtype dtype, tn_shape shape, int64_t low,
                             int64_t high);

/* 1 with the given probability and otherwise 0, in any dtype. */
TN_API tn_tensor tn_bernoulli(tn_context *cx, tn_dtype dtype, tn_shape shape, double probability);

/* The i64 numbers 0 to count - 1 in random order. */
TN_API tn_tensor tn_permutation(tn_context *cx, int64_t count);

TN_END_DECLARATIONS

#endif
