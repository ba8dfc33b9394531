/* A small training run that touches most of the library. */
#ifndef TN_TESTS_EMBEDDING_WORKLOAD_H
#define TN_TESTS_EMBEDDING_WORKLOAD_H

#include <tensor/tensor.h>

enum { WORKLOAD_PARAMS = 3 };

typedef struct {
    tn_context *cx;
    tn_tensor params[WORKLOAD_PARAMS];
    tn_tensor x, labels;
    tn_optimizer *adam;
} workload;

/* From 256 units up, the steps are large enough to be shared between threads. */
workload workload_new(tn_context *context, int units);

/* Returns the loss, or NaN after an error. */
double workload_step(const workload *w);

#endif
