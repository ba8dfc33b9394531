/* The baseline: a ReLU network's training step, written out on cblas_sgemm. */
#ifndef TN_BENCH_BY_HAND_H
#define TN_BENCH_BY_HAND_H

#include <stdint.h>

enum { MOST_LAYERS = 3 };

typedef struct {
    const char *name;
    int batch;
    int layers;
    int widths[MOST_LAYERS + 1];
} architecture;

/* All the weights and biases lie in one block, so that Adam is one loop. */
typedef struct {
    architecture shape;
    long count;
    long steps;
    float *params, *gradients, *means, *squares;
    long weight_at[MOST_LAYERS]; /* (in, out), the layout in which OpenBLAS runs fastest */
    long bias_at[MOST_LAYERS];
    float *activations[MOST_LAYERS];
    float *errors[MOST_LAYERS];
} hand_network;

/* The caller fills in `params`. */
hand_network hand_network_new(architecture shape);

void hand_network_free(hand_network *net);

/* Forward, cross-entropy, backward and Adam. Returns the loss. */
float hand_step(hand_network *net, const float *x, const int32_t *labels, float rate);

#endif
