/* What the losses share. */
#ifndef TN_NN_LOSS_H
#define TN_NN_LOSS_H

#include "nn/common.h"

/* --- loss.c */

/* Reduces the losses of the single elements, and rounds the result to `dtype`. */
tn_tensor tn_reduce_losses(tn_context *cx, tn_tensor losses, tn_loss_reduction reduction,
                           tn_dtype dtype);

/* weight * value, in which 0 times infinity is 0. */
tn_tensor tn_weighted(tn_tensor weight, tn_tensor value);

/* --- cross_entropy.c */

/* The shape of logits without their axis of classes. */
tn_shape tn_places_of(const tn_shape *logits);

bool tn_check_labels(tn_context *cx, tn_tensor logits, tn_tensor labels);

/* Logits or probabilities of rank 1 or more as (places, classes), ready for the kernels. */
tn_tensor tn_class_rows(tn_context *cx, tn_tensor t, tn_dtype dtype);

/* The loss of each such row of logits. */
tn_tensor tn_label_losses(tn_context *cx, tn_tensor logits, tn_tensor labels);

#endif
