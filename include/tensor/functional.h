/* Layers as functions of their input and weights, with PyTorch's definitions and weight layouts.
 * They take real tensors, which meet in their common float dtype, and have derivatives of every
 * order. A bias, and the weight of a norm, may be TN_NONE. NULL options are all zero. */
#ifndef TENSOR_FUNCTIONAL_H
#define TENSOR_FUNCTIONAL_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

#define TN_NO_PADDING (-1)

/* The rows of `weight` (count, width) at integer `indices` (...) in [0, count), as (..., width).
 * Row number `padding` gets no gradient; TN_NO_PADDING means none. */
TN_API tn_tensor tn_embedding(tn_tensor indices, tn_tensor weight, int64_t padding);

/* Zeroes each element with the given probability and divides the rest by 1 - probability. */
TN_API tn_tensor tn_dropout(tn_tensor x, double probability);

/* --- Normalisation. The usual epsilon is 1e-5. */

/* (x - mean) / sqrt(variance + epsilon) * weight + bias over the last axes of x: those that the
 * weight or the bias has, or the last one if there is neither. */
TN_API tn_tensor tn_layer_norm(tn_tensor x, tn_tensor weight, tn_tensor bias, double epsilon);

/* x / sqrt(mean(x^2) + epsilon) * weight, over the axes of tn_layer_norm. */
TN_API tn_tensor tn_rms_norm(tn_tensor x, tn_tensor weight, double epsilon);

/* Normalises each channel of x (N, C, ...); the other tensors are (C). In training it uses the
 * batch's mean and variance, and moves the running ones, unless they are TN_NONE, by `momentum` of
 * the way towards the mean and the unbiased variance. Otherwise it uses the running ones. */
TN_API tn_tensor tn_batch_norm(tn_tensor x, tn_tensor running_mean, tn_tensor running_variance,
                               tn_tensor weight, tn_tensor bias, bool training, double momentum,
                               double epsilon);

/* --- Convolution and pooling. Pairs are (height, width), and one dimension uses the first of each.
 * The batch axis N may be left out. In memory, the result of a convolution has its channels last if
 * they fill 64 bytes, and that of pooling or batch norm if its input has. */

/* A stride, dilation or number of groups of 0 means 1. Padding is zeros on both sides. */
typedef struct {
    int64_t stride[2];
    int64_t padding[2];
    int64_t dilation[2];
    int64_t groups;
} tn_conv_options;

/* The cross-correlation of x (N, in, L) with weight (out, in / groups, K), plus bias (out). */
TN_API tn_tensor tn_conv1d(tn_tensor x, tn_tensor weight, tn_tensor bias,
                           const tn_conv_options *options);

/* The same for x (N, in, H, W) and weight (out, in / groups, KH, KW). */
TN_API tn_tensor tn_conv2d(tn_tensor x, tn_tensor weight, tn_tensor bias,
                           const tn_conv_options *options);

typedef struct {
    int64_t stride[2];     /* 0 means the size of the window */
    int64_t padding[2];    /* at most half the window */
    bool ceil_mode;        /* keeps a last window that sticks out */
    bool excludes_padding; /* from the divisor of an average */
} tn_pool_options;

/* The largest element of each window along x (N, C, L), or NaN if there is one. The first of equal
 * elements gets the gradient. */
TN_API tn_tensor tn_max_pool1d(tn_tensor x, int64_t length, const tn_pool_options *options);

/* The same for x (N, C, H, W). */
TN_API tn_tensor tn_max_pool2d(tn_tensor x, int64_t height, int64_t width,
                               const tn_pool_options *options);

/* The mean of each window along x (N, C, L). */
TN_API tn_tensor tn_avg_pool1d(tn_tensor x, int64_t length, const tn_pool_options *options);

/* The same for x (N, C, H, W). */
TN_API tn_tensor tn_avg_pool2d(tn_tensor x, int64_t height, int64_t width,
                               const tn_pool_options *options);

/* --- Recurrence. */

/* With G gates of H units: (G H, in), (G H, H), (G H) and (G H). A GRU's gates are reset, update
 * and new; an LSTM's are input, forget, cell and output. */
typedef struct {
    tn_tensor weight_ih, weight_hh, bias_ih, bias_hh;
} tn_recurrent_weights;

/* Runs a GRU along x (T, N, in) and returns each step's hidden state (T, N, H). `hidden` points to
 * the state (N, H) to start from, where TN_NONE means zeros, and gets the last. It may be NULL. */
TN_API tn_tensor tn_gru(tn_tensor x, tn_tensor *hidden, const tn_recurrent_weights *weights);

/* The same for an LSTM, which has a cell state (N, H) too. */
TN_API tn_tensor tn_lstm(tn_tensor x, tn_tensor *hidden, tn_tensor *cell,
                         const tn_recurrent_weights *weights);

/* One step: the hidden state after x (N, in). `hidden` may be TN_NONE. */
TN_API tn_tensor tn_gru_cell(tn_tensor x, tn_tensor hidden, const tn_recurrent_weights *weights);

/* One step of an LSTM, which also replaces the handle in `cell`. */
TN_API tn_tensor tn_lstm_cell(tn_tensor x, tn_tensor hidden, tn_tensor *cell,
                              const tn_recurrent_weights *weights);

/* --- Attention. */

typedef struct {
    /* Expands to (..., L, S). Floats are added to the scores; bool is true where a key is seen. */
    tn_tensor mask;
    bool causal;    /* query i sees the keys up to i only */
    double dropout; /* of the weights */
    double scale;   /* 0 means 1 / sqrt(E) */
} tn_attention_options;

/* softmax(scale * query @ key^T + mask) @ value for (..., L, E), (..., S, E) and (..., S, V) with
 * equal batch dimensions. A query that sees no key gives zeros. */
TN_API tn_tensor tn_attention(tn_tensor query, tn_tensor key, tn_tensor value,
                              const tn_attention_options *options);

TN_END_DECLARATIONS

#endif
