/* Layers: the functions of functional.h with weights of their own in a model, named and initialised
 * as by PyTorch. A layer called "fc" adds "fc.weight" and so on; "" adds "weight". A constructor
 * that fails returns NULL and adds nothing. NULL options are all zero. */
#ifndef TENSOR_LAYER_H
#define TENSOR_LAYER_H

#include <tensor/elementwise.h>
#include <tensor/functional.h>
#include <tensor/model.h>

TN_BEGIN_DECLARATIONS

/* Belongs to its model. */
typedef struct tn_layer tn_layer;

/* Applies any layer. A recurrent one starts from zeros, and attention attends to x itself. */
TN_API tn_tensor tn_forward(const tn_layer *layer, tn_tensor x);

/* tn_linear: "weight" and, if wanted, "bias". */
TN_API tn_layer *tn_linear_layer(tn_model *model, const char *name, int64_t in, int64_t out,
                                 bool bias);

/* Linear layers from each of `count` widths to the next, with an activation of
 * tn_linear_activated between them. They are "0", "2", "4" and so on, as in nn.Sequential. */
TN_API tn_layer *tn_mlp_layer(tn_model *model, const char *name, const int64_t *widths,
                              size_t count, tn_function activation);

/* tn_embedding: "weight", whose row `padding` starts as zeros. */
TN_API tn_layer *tn_embedding_layer(tn_model *model, const char *name, int64_t count, int64_t width,
                                    int64_t padding);

/* tn_dropout while the model is training. */
TN_API tn_layer *tn_dropout_layer(tn_model *model, double probability);

/* tn_layer_norm over last axes of this shape: "weight" and "bias". */
TN_API tn_layer *tn_layer_norm_layer(tn_model *model, const char *name, tn_shape shape,
                                     double epsilon);

/* tn_rms_norm over last axes of this shape: "weight". */
TN_API tn_layer *tn_rms_norm_layer(tn_model *model, const char *name, tn_shape shape,
                                   double epsilon);

/* tn_batch_norm in the model's mode: "weight", "bias", and the buffers "running_mean",
 * "running_var" and "num_batches_tracked". PyTorch's momentum is 0.1. */
TN_API tn_layer *tn_batch_norm_layer(tn_model *model, const char *name, int64_t channels,
                                     double momentum, double epsilon);

/* tn_conv1d: "weight" and, if wanted, "bias". */
TN_API tn_layer *tn_conv1d_layer(tn_model *model, const char *name, int64_t in, int64_t out,
                                 int64_t length, bool bias, const tn_conv_options *options);

/* tn_conv2d with a kernel of this height and width. */
TN_API tn_layer *tn_conv2d_layer(tn_model *model, const char *name, int64_t in, int64_t out,
                                 int64_t height, int64_t width, bool bias,
                                 const tn_conv_options *options);

typedef struct {
    int layers;         /* stacked; 0 means 1 */
    bool bidirectional; /* the output holds both directions, side by side */
    bool batch_first;   /* sequences are (N, T, width) instead of (T, N, width) */
    bool no_bias;
    double dropout; /* between the layers, in training */
} tn_recurrent_options;

/* tn_gru: "weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0", "weight_ih_l0_reverse"... */
TN_API tn_layer *tn_gru_layer(tn_model *model, const char *name, int64_t in, int64_t hidden,
                              const tn_recurrent_options *options);

/* tn_lstm, under the same names. */
TN_API tn_layer *tn_lstm_layer(tn_model *model, const char *name, int64_t in, int64_t hidden,
                               const tn_recurrent_options *options);

/* Applies a recurrent layer with states (layers * directions, N, H), which are passed as to
 * tn_lstm. For a GRU, `cell` is NULL. */
TN_API tn_tensor tn_forward_recurrent(const tn_layer *layer, tn_tensor x, tn_tensor *hidden,
                                      tn_tensor *cell);

typedef struct {
    bool causal;
    bool no_bias;
    double dropout; /* of the weights, in training */
} tn_multihead_options;

/* Multi-head attention on sequences (N, T, width) or (T, width), where `heads` divides the width:
 * "in_proj_weight", "in_proj_bias", "out_proj.weight" and "out_proj.bias". */
TN_API tn_layer *tn_attention_layer(tn_model *model, const char *name, int64_t width, int64_t heads,
                                    const tn_multihead_options *options);

/* Applies an attention layer to queries (N, L, width), and keys and values (N, S, width). The mask
 * is TN_NONE or expands to (N, heads, L, S). As in tn_attention, true marks a key that is seen. */
TN_API tn_tensor tn_forward_attention(const tn_layer *layer, tn_tensor query, tn_tensor key,
                                      tn_tensor value, tn_tensor mask);

TN_END_DECLARATIONS

#endif
