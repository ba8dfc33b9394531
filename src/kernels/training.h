/* The loops of layers, losses and optimizers, which the f32 and f64 lanes have. */
#ifndef TN_KERNELS_TRAINING_H
#define TN_KERNELS_TRAINING_H

#include "kernels/kernels.h"

typedef struct {
    double beta1, beta2, epsilon;
    double step_size;       /* rate / (1 - beta1^t) */
    double deviation_scale; /* 1 / sqrt(1 - beta2^t) */
} tn_adam_step;

typedef struct tn_training_kernels {
    /* One loss per dense row of logits. */
    void (*cross_entropy)(void *losses, const void *logits, const int64_t *labels, int64_t rows,
                          int64_t columns);
    /* scale * (softmax(logits) - one_hot(labels)) */
    void (*cross_entropy_slope)(void *out, const void *logits, const int64_t *labels, int64_t rows,
                                int64_t columns, double scale);
    void (*adam)(void *weights, const void *gradient, void *mean, void *square, int64_t count,
                 const tn_adam_step *step);
} tn_training_kernels;

#endif
