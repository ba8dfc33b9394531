/* The loops of layers, losses and optimizers, which the f32 and f64 lanes have. */
#ifndef TN_KERNELS_TRAINING_H
#define TN_KERNELS_TRAINING_H

#include "kernels/kernels.h"

typedef struct {
    double beta1, beta2, epsilon;
    double step_size;       /* rate / (1 - beta1^t) */
    double deviation_scale; /* 1 / sqrt(1 - beta2^t) */
    double weight_decay;    /* the share of the weight that joins the gradient */
    double shrinkage;       /* the weight's own factor */
    bool amsgrad;
} tn_adam_step;

typedef struct {
    double rate, momentum, weight_decay;
    double gain; /* of the gradient in the momentum buffer */
    bool nesterov;
} tn_sgd_step;

typedef struct {
    double rate, alpha, epsilon, weight_decay, momentum;
    bool centered;
} tn_rmsprop_step;

typedef enum { TN_UPDATE_SGD, TN_UPDATE_ADAM, TN_UPDATE_RMSPROP, TN_UPDATE_COUNT } tn_update_kind;

typedef union {
    tn_sgd_step sgd;
    tn_adam_step adam;
    tn_rmsprop_step rmsprop;
} tn_coefficients;

/* `moments` holds those that the coefficients call for, in the order of the optimizer's names. */
typedef void tn_update_kernel(void *weights, const void *gradient, char *const *moments,
                              int64_t count, const tn_coefficients *coefficients);

typedef struct tn_training_kernels {
    /* One loss per dense row of logits. */
    void (*cross_entropy)(void *losses, const void *logits, const int64_t *labels, int64_t rows,
                          int64_t columns);
    /* scale * (softmax(logits) - one_hot(labels)) */
    void (*cross_entropy_slope)(void *out, const void *logits, const int64_t *labels, int64_t rows,
                                int64_t columns, double scale);
    tn_update_kernel *update[TN_UPDATE_COUNT];
} tn_training_kernels;

#endif
