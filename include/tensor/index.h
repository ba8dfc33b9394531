/* Picking elements out of tensors and assembling new ones. Indices have any integer dtype; negative
 * ones count from the end, and one out of range is an error. */
#ifndef TENSOR_INDEX_H
#define TENSOR_INDEX_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* The slices of `t` at `indices`, whose shape takes the place of the axis. */
TN_API tn_tensor tn_take(tn_tensor t, tn_tensor indices, int axis);

/* result[i][j] = t[i][indices[i][j]] for axis 1. The shapes are equal except along the axis. */
TN_API tn_tensor tn_take_along_axis(tn_tensor t, tn_tensor indices, int axis);

/* A copy of `t` with result[i][indices[i][j]] += values[i][j] for axis 1; repeats add up. `values`
 * has the shape of `indices`, which is that of `t` except along the axis. */
TN_API tn_tensor tn_scatter_add(tn_tensor t, tn_tensor indices, tn_tensor values, int axis);

/* A copy of `t` with slices added at `indices`. `values` has the shape that tn_take would give. */
TN_API tn_tensor tn_index_add(tn_tensor t, tn_tensor indices, tn_tensor values, int axis);

/* Joins tensors along an axis, in their common dtype. The other sizes must be equal. */
TN_API tn_tensor tn_concat(const tn_tensor *tensors, size_t count, int axis);

/* Joins tensors of one shape along a new axis. */
TN_API tn_tensor tn_stack(const tn_tensor *tensors, size_t count, int axis);

/* Surrounds `t` with `value`. `before` and `after` hold one width per axis; NULL means zeros. */
TN_API tn_tensor tn_pad(tn_tensor t, const int64_t *before, const int64_t *after, double value);

/* Zeroes each matrix above a diagonal: keeps the elements with column - row <= diagonal. */
TN_API tn_tensor tn_tril(tn_tensor t, int64_t diagonal);

/* Zeroes each matrix below a diagonal: keeps the elements with column - row >= diagonal. */
TN_API tn_tensor tn_triu(tn_tensor t, int64_t diagonal);

TN_END_DECLARATIONS

#endif
