/* Every layer against PyTorch. */
#include "nn/fixture.h"

#define LAYER(name, setup) MATCH("layers.txt", name, setup, tn_forward(layer, DATA(x)))
#define FUNCTION(name, output) MATCH("layers.txt", name, NULL, output)

TEST(linear_layers_and_embeddings){
    LAYER("linear", tn_linear_layer(MODEL, "layer", 3, 2, true))
        LAYER("mlp", tn_mlp_layer(MODEL, "layer", (const int64_t[]){2, 3, 3, 1}, 4, TN_FN_GELU))
            LAYER("embedding", tn_embedding_layer(MODEL, "layer", 4, 3, 1))}

TEST(norms){
    LAYER("layer_norm", tn_layer_norm_layer(MODEL, "layer", TN_SHAPE(2, 3), 1e-5))
        FUNCTION("bare_layer_norm", tn_layer_norm(DATA(x), TN_NONE, TN_NONE, 1e-5))
            LAYER("rms_norm", tn_rms_norm_layer(MODEL, "layer", TN_SHAPE(5), 1e-3))
                LAYER("batch_norm_1d", tn_batch_norm_layer(MODEL, "layer", 3, 0.1, 1e-5))
                    LAYER("batch_norm_2d", tn_batch_norm_layer(MODEL, "layer", 2, 0.3, 1e-5))
                        FUNCTION("frozen_batch_norm",
                                 tn_batch_norm(DATA(x), DATA(fixed_mean), DATA(fixed_variance),
                                               DATA(w), DATA(b), false, 0.1, 1e-5))}

TEST(convolutions) {
    const tn_conv_options grouped = {.stride = {2}, .padding = {3}, .dilation = {2}, .groups = 2};
    const tn_conv_options uneven = {.stride = {1, 2}, .padding = {1, 0}, .dilation = {1, 2}};
    const tn_conv_options depthwise = {.padding = {0, 1}, .groups = 3};
    LAYER("conv1d", tn_conv1d_layer(MODEL, "layer", 4, 2, 3, true, &grouped))
    LAYER("conv2d", tn_conv2d_layer(MODEL, "layer", 2, 2, 3, 2, true, &uneven))
    LAYER("depthwise", tn_conv2d_layer(MODEL, "layer", 3, 3, 2, 2, false, &depthwise))
}

TEST(pooling) {
    const tn_pool_options overlapping = {.stride = {2}, .padding = {1}, .excludes_padding = true};
    const tn_pool_options ragged = {.ceil_mode = true};
    const tn_pool_options padded = {.stride = {2, 2}, .padding = {1, 1}, .ceil_mode = true};
    FUNCTION("max_pool1d", tn_max_pool1d(DATA(x), 3, &overlapping))
    FUNCTION("max_pool2d", tn_max_pool2d(DATA(x), 2, 3, &ragged))
    FUNCTION("tied_max_pool", tn_max_pool2d(DATA(x), 2, 2, NULL))
    FUNCTION("avg_pool1d", tn_avg_pool1d(DATA(x), 3, &overlapping))
    FUNCTION("avg_pool2d", tn_avg_pool2d(DATA(x), 3, 2, &padded))
}

static tn_tensor joined(tn_tensor a, tn_tensor b) {
    return tn_concat((const tn_tensor[]){tn_reshape(a, TN_SHAPE(-1)), tn_reshape(b, TN_SHAPE(-1))},
                     2, 0);
}

static tn_tensor with_states(const tn_layer *layer, tn_tensor x, tn_tensor hidden, tn_tensor cell) {
    bool lstm = tn_is_valid(cell);
    tn_tensor output = tn_forward_recurrent(layer, x, &hidden, lstm ? &cell : NULL);
    return joined(output, lstm ? joined(hidden, cell) : hidden);
}

static tn_tensor lstm_step(tn_tensor x, tn_tensor hidden, tn_tensor cell,
                           const tn_recurrent_weights *weights) {
    hidden = tn_lstm_cell(x, hidden, &cell, weights);
    return joined(hidden, cell);
}

#define WEIGHTS (&(tn_recurrent_weights){DATA(wi), DATA(wh), DATA(bi), DATA(bh)})

TEST(recurrence) {
    const tn_recurrent_options bare = {
        .layers = 2, .bidirectional = true, .batch_first = true, .no_bias = true};
    const tn_recurrent_options deep = {.layers = 2, .bidirectional = true};
    MATCH("layers.txt", "gru", tn_gru_layer(MODEL, "layer", 2, 3, NULL),
          with_states(layer, DATA(x), DATA(h), TN_NONE))
    LAYER("deep_gru", tn_gru_layer(MODEL, "layer", 1, 2, &bare))
    MATCH("layers.txt", "lstm", tn_lstm_layer(MODEL, "layer", 2, 2, NULL),
          with_states(layer, DATA(x), DATA(h), DATA(c)))
    MATCH("layers.txt", "deep_lstm", tn_lstm_layer(MODEL, "layer", 2, 1, &deep),
          with_states(layer, DATA(x), DATA(h), DATA(c)))
    FUNCTION("gru_cell", tn_gru_cell(DATA(x), DATA(h), WEIGHTS))
    FUNCTION("lstm_cell", lstm_step(DATA(x), DATA(h), DATA(c), WEIGHTS))
}

TEST(attention) {
    const tn_attention_options causal = {.causal = true};
    const tn_multihead_options causal_heads = {.causal = true};
    const tn_multihead_options bare = {.no_bias = true};
    FUNCTION("attention", tn_attention(DATA(q), DATA(k), DATA(v),
                                       &(tn_attention_options){.mask = DATA(mask), .scale = 0.25}))
    FUNCTION("oblong_causal", tn_attention(DATA(q), DATA(k), DATA(k), &causal))
    LAYER("causal_heads", tn_attention_layer(MODEL, "layer", 4, 2, &causal_heads))
    MATCH("layers.txt", "cross_heads", tn_attention_layer(MODEL, "layer", 2, 2, &bare),
          tn_forward_attention(layer, DATA(q), DATA(k), DATA(v), DATA(mask)))
}

SUITE(CASE(linear_layers_and_embeddings), CASE(norms), CASE(convolutions), CASE(pooling),
      CASE(recurrence), CASE(attention))
