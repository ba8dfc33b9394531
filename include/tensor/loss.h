/* Losses, as PyTorch defines them. */
#ifndef TENSOR_LOSS_H
#define TENSOR_LOSS_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* The mean of -log(softmax(logits))[label]. Logits are (C), (N, C) or (N, C, ...); the labels are
 * integers in [0, C) with the same shape less the axis C. */
TN_API tn_tensor tn_cross_entropy(tn_tensor logits, tn_tensor labels);

TN_END_DECLARATIONS

#endif
