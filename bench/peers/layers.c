/* Work on one layer or loss. */
#include "work.h"

#define CONV (&(tn_conv_options){{n[0], n[0]}, {n[1], n[1]}, {1, 1}, n[2]})
#define POOL (&(tn_pool_options){.stride = {n[1], n[1]}, .padding = {n[2], n[2]}})
#define SMOOTHED (&(tn_cross_entropy_options){.class_weights = x[2], .smoothing = 0.1})

/* clang-format off */
#define WORK(X) \
    X(conv1d, tn_conv1d(x[0], x[1], x[2], NULL)) \
    X(conv2d, tn_conv2d(x[0], x[1], x[2], CONV)) \
    X(max_pool2d, tn_max_pool2d(x[0], n[0], n[0], POOL)) \
    X(avg_pool2d, tn_avg_pool2d(x[0], n[0], n[0], POOL)) \
    X(batch_norm, tn_batch_norm(x[0], TN_NONE, TN_NONE, x[1], x[2], true, 0.1, 1e-5)) \
    X(layer_norm, tn_layer_norm(x[0], x[1], x[2], 1e-5)) \
    X(rms_norm, tn_rms_norm(x[0], x[1], 1e-5)) \
    X(dropout, tn_dropout(x[0], 0.1)) \
    X(embedding, tn_embedding(x[0], x[1], TN_NO_PADDING)) \
    X(attention, tn_attention(x[0], x[1], x[2], &(tn_attention_options){.causal = true})) \
    X(smoothed_loss, tn_cross_entropy_with(x[0], x[1], SMOOTHED)) \
    X(soft_loss, tn_cross_entropy_with(x[0], x[1], NULL)) \
    X(binary_loss, tn_binary_cross_entropy_with_logits(x[0], x[1], NULL)) \
    X(mse_loss, tn_mse_loss(x[0], x[1], TN_LOSS_MEAN)) \
    X(huber_loss, tn_huber_loss(x[0], x[1], 1, TN_LOSS_MEAN)) \
    X(kl_div, tn_kl_div(x[0], x[1], false, TN_LOSS_BATCH_MEAN))
/* clang-format on */
DEFINE_WORKS(layer_works, WORK)
