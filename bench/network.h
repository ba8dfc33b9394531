/* The five benchmark networks, trained through the public API. */
#ifndef TN_BENCH_NETWORK_H
#define TN_BENCH_NETWORK_H

#include "by_hand.h"

#include <tensor/tensor.h>

#define RATE 1e-3

enum { ARCHITECTURES = 5 };
extern const architecture architectures[ARCHITECTURES];

typedef struct {
    tn_context *cx;
    architecture shape;
    tn_tensor params[2 * MOST_LAYERS];
    tn_tensor x, labels;
    tn_optimizer *adam;
    double loss;
} network;

/* The same weights and batch every time. */
network network_new(tn_context *cx, architecture shape);

tn_tensor network_logits(const network *net, tn_tensor x);

/* One training step of a `network`. */
void network_step(void *subject);

#endif
