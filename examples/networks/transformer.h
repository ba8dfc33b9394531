/* A decoder-only transformer with learned positions and a norm before each part of a block. */
#ifndef TRANSFORMER_H
#define TRANSFORMER_H

#include <tensor/tensor.h>

enum { MOST_BLOCKS = 12 };

typedef struct {
    int64_t vocabulary, context, width, heads;
    int depth;
    tn_function activation;
} transformer_sizes;

typedef struct {
    tn_layer *attention_norm, *attention, *mlp_norm, *mlp;
} transformer_block;

typedef struct {
    tn_layer *tokens, *norm, *head;
    tn_tensor positions;
    int depth;
    transformer_block blocks[MOST_BLOCKS];
} transformer;

transformer transformer_new(tn_model *model, transformer_sizes sizes);

/* For tokens (N, T), the logits (N * T, vocabulary) of the token after each. */
tn_tensor transformer_logits(const transformer *net, tn_tensor tokens);

#endif
