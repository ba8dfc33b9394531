/* Batch normalisation of x (N, C, ...) whose channels come last in memory. Every thread meets every
 * channel, so the totals take passes of their own. Nothing here is recorded. */
#ifndef TN_NN_NORM_COLUMNS_H
#define TN_NN_NORM_COLUMNS_H

#include "nn/common.h"

/* The inputs are x, the weight, the bias, and a tensor (C, 2) that gets the means and variances. */
tn_status tn_normalize_columns(const tn_call *call, double epsilon);

/* The gradients of the first three. */
tn_status tn_derive_columns(const tn_call *call, double epsilon, tn_tensor gradient,
                            tn_tensor *results);

#endif
