/* Losses, as PyTorch defines them. An input and its target have equal shapes, and both can be
 * differentiated. NULL options are all zero. */
#ifndef TENSOR_LOSS_H
#define TENSOR_LOSS_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* What becomes of the losses of the single elements. */
typedef enum {
    TN_LOSS_MEAN,
    TN_LOSS_SUM,
    TN_LOSS_EACH,      /* they are the result */
    TN_LOSS_BATCH_MEAN /* their sum over the size of the first axis */
} tn_loss_reduction;

/* (input - target)^2. */
TN_API tn_tensor tn_mse_loss(tn_tensor input, tn_tensor target, tn_loss_reduction reduction);

/* |input - target|. */
TN_API tn_tensor tn_l1_loss(tn_tensor input, tn_tensor target, tn_loss_reduction reduction);

/* d^2 / 2 for d = |input - target| up to a positive delta, and delta * (d - delta / 2) beyond. */
TN_API tn_tensor tn_huber_loss(tn_tensor input, tn_tensor target, double delta,
                               tn_loss_reduction reduction);

/* Each tensor is TN_NONE or expands to the shape of the logits. */
typedef struct {
    tn_tensor weight;          /* of each element's loss */
    tn_tensor positive_weight; /* of its first term */
    tn_loss_reduction reduction;
} tn_binary_cross_entropy_options;

/* -target * log(sigmoid(logits)) - (1 - target) * log(1 - sigmoid(logits)), without overflow. */
TN_API tn_tensor tn_binary_cross_entropy_with_logits(
    tn_tensor logits, tn_tensor target, const tn_binary_cross_entropy_options *options);

/* The mean of -log(softmax(logits))[label]. Logits are (C), (N, C) or (N, C, ...); the labels are
 * integers in [0, C) with the same shape less the axis C. */
TN_API tn_tensor tn_cross_entropy(tn_tensor logits, tn_tensor labels);

typedef struct {
    tn_tensor class_weights; /* (C), or TN_NONE */
    double smoothing;        /* the share of each target that is spread evenly over the classes */
    bool ignores;            /* whether places with the label below count for nothing */
    int64_t ignored_label;
    tn_loss_reduction reduction;
} tn_cross_entropy_options;

/* tn_cross_entropy for integer labels, or for float probabilities with the shape of the logits. For
 * labels, the mean divides by the total class weight of those that count; if none does, it is NaN
 * with a gradient of zeros. A class with probability 0 may have a logit of -infinity. */
TN_API tn_tensor tn_cross_entropy_with(tn_tensor logits, tn_tensor target,
                                       const tn_cross_entropy_options *options);

/* target * (log(target) - input) for log-probabilities `input`, and 0 where the target is 0. With
 * `log_target`, the target is given as its logarithm. TN_LOSS_BATCH_MEAN gives the mean
 * Kullback-Leibler divergence of a batch. */
TN_API tn_tensor tn_kl_div(tn_tensor input, tn_tensor target, bool log_target,
                           tn_loss_reduction reduction);

TN_END_DECLARATIONS

#endif
