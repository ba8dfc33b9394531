/* Views, which share the storage of their operand, and broadcasting, which is always named. */
#ifndef TENSOR_VIEW_H
#define TENSOR_VIEW_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* As the `stop` of tn_slice: to the end in the direction of the step. */
#define TN_END INT64_MAX

/* t[start:stop:step] along one axis, as in Python: negative bounds count from the end, bounds out
 * of range are clamped, and the step is any number but 0. */
TN_API tn_tensor tn_slice(tn_tensor t, int axis, int64_t start, int64_t stop, int64_t step);

/* t[index] along one axis, which is dropped. A negative index counts from the end. */
TN_API tn_tensor tn_select(tn_tensor t, int axis, int64_t index);

/* Reverses the order along the given axes. */
TN_API tn_tensor tn_flip(tn_tensor t, tn_axes axes);

/* Cuts an axis into `count` views. `sizes` must add up to its length; NULL means equal parts. */
TN_API tn_status tn_split(tn_tensor t, int axis, const int64_t *sizes, size_t count,
                          tn_tensor *parts);

/* The same elements in row-major order under a new shape, in which one size may be -1. A view where
 * the strides allow, and otherwise a read-only copy. */
TN_API tn_tensor tn_reshape(tn_tensor t, tn_shape shape);

/* Drops the given axes, which must have size 1. TN_ALL drops every axis of size 1. */
TN_API tn_tensor tn_squeeze(tn_tensor t, tn_axes axes);

/* Inserts an axis of size 1, which is axis number `axis` of the result. */
TN_API tn_tensor tn_unsqueeze(tn_tensor t, int axis);

/* Swaps two axes. */
TN_API tn_tensor tn_transpose(tn_tensor t, int axis_a, int axis_b);

/* Reorders the axes: axis i of the result is the i-th one listed. TN_ALL reverses them. */
TN_API tn_tensor tn_permute(tn_tensor t, tn_axes order);

/* Moves one axis to another place and keeps the order of the rest. */
TN_API tn_tensor tn_moveaxis(tn_tensor t, int source, int destination);

/* A read-only view in which axes of size 1 repeat and missing leading axes are added. */
TN_API tn_tensor tn_expand(tn_tensor t, tn_shape shape);

/* As tn_expand, but a row-major copy. */
TN_API tn_tensor tn_broadcast_to(tn_tensor t, tn_shape shape);

/* Copies both operands to the smallest shape to which both expand. Each keeps its dtype. */
TN_API tn_status tn_broadcast_with(tn_tensor a, tn_tensor b, tn_tensor *wide_a, tn_tensor *wide_b);

TN_END_DECLARATIONS

#endif
