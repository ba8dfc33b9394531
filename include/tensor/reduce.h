/* Reductions, and the other ops that run along axes. */
#ifndef TENSOR_REDUCE_H
#define TENSOR_REDUCE_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* The sum, with pairwise accuracy. Bool and signed integers give i64, unsigned ones u64. */
TN_API tn_tensor tn_sum(tn_tensor t, tn_axes axes);

/* The product, with the dtypes of tn_sum. */
TN_API tn_tensor tn_prod(tn_tensor t, tn_axes axes);

/* The mean; NaN over no elements. Integers and bool give f32. */
TN_API tn_tensor tn_mean(tn_tensor t, tn_axes axes);

/* The largest element, or NaN if there is one; an error over no elements. Ties share the gradient.
 */
TN_API tn_tensor tn_max(tn_tensor t, tn_axes axes);

/* The smallest element, in the manner of tn_max. */
TN_API tn_tensor tn_min(tn_tensor t, tn_axes axes);

/* Whether any element is non-zero, as bool. */
TN_API tn_tensor tn_any(tn_tensor t, tn_axes axes);

/* Whether every element is non-zero, as bool. */
TN_API tn_tensor tn_all(tn_tensor t, tn_axes axes);

/* sum(|t - mean|^2) / max(n - correction, 0). A correction of 1 gives the sample variance. */
TN_API tn_tensor tn_var(tn_tensor t, tn_axes axes, double correction);

/* The square root of tn_var. Its gradient is 0 where it is 0. */
TN_API tn_tensor tn_std(tn_tensor t, tn_axes axes, double correction);

/* log(sum(exp(t))) without overflow. */
TN_API tn_tensor tn_logsumexp(tn_tensor t, tn_axes axes);

/* The i64 position of the first largest element, or of the first NaN. The axis is dropped. */
TN_API tn_tensor tn_argmax(tn_tensor t, int axis);

/* The same for the smallest element. */
TN_API tn_tensor tn_argmin(tn_tensor t, int axis);

/* Running sums, accumulated in 64 bits, with the dtypes of tn_sum. */
TN_API tn_tensor tn_cumsum(tn_tensor t, int axis);

/* exp(t) / sum(exp(t)) without overflow, with its axes in the same order in memory. */
TN_API tn_tensor tn_softmax(tn_tensor t, int axis);

/* t - logsumexp(t), laid out in the same way. */
TN_API tn_tensor tn_log_softmax(tn_tensor t, int axis);

/* The elements in order. NaN counts as the largest value. */
TN_API tn_tensor tn_sort(tn_tensor t, int axis, bool descending);

/* The i64 positions of the elements in that order. Ties keep their own order. */
TN_API tn_tensor tn_argsort(tn_tensor t, int axis, bool descending);

/* The `k` largest or smallest elements, best first, and their i64 positions. Either result pointer
 * may be NULL. */
TN_API tn_status tn_top_k(tn_tensor t, int64_t k, int axis, bool largest, tn_tensor *values,
                          tn_tensor *indices);

TN_END_DECLARATIONS

#endif
