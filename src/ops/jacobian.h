/* Whole Jacobians, a row at a time. */
#ifndef TN_OPS_JACOBIAN_H
#define TN_OPS_JACOBIAN_H

#include "ops/ops.h"

/* The gradients of the elements of a real `y`, as a matrix (elements of y, elements of x). */
tn_tensor tn_jacobian_matrix(tn_context *cx, tn_tensor y, tn_tensor x);

#endif
