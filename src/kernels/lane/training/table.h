/* One lane's table of training kernels. */
#ifndef TN_KERNELS_LANE_TRAINING_TABLE_H
#define TN_KERNELS_LANE_TRAINING_TABLE_H

#include "kernels/lane/training/attention.h"
#include "kernels/lane/training/gates.h"
#include "kernels/lane/training/indexed.h"
#include "kernels/lane/training/loss.h"
#include "kernels/lane/training/norm.h"
#include "kernels/lane/training/norm_columns.h"
#include "kernels/lane/training/pool.h"
#include "kernels/lane/training/pool_pixels.h"
#include "kernels/lane/training/update.h"

static const tn_training_kernels training_kernels = {
    .cross_entropy = cross_entropy,
    .errors = errors,
    .error_slopes = error_slopes,
    .update = {[TN_UPDATE_SGD] = sgd, [TN_UPDATE_ADAM] = adam, [TN_UPDATE_RMSPROP] = rmsprop},
    .inner_product = inner_product,
    .add_scaled = add_scaled,
    .indexed_product = indexed_product,
    .max_pool = max_pool,
    .max_pool_slope = max_pool_slope,
    .average_pool = average_pool,
    .average_pool_slope = average_pool_slope,
    .pool_pixels = pool_pixels,
    .pool_pixels_slope = pool_pixels_slope,
    .layer_norm = layer_norm,
    .layer_norm_slope = layer_norm_slope,
    .batch_norm = batch_norm,
    .batch_norm_slope = batch_norm_slope,
    .column_sums = column_sums,
    .column_affine = column_affine,
    .gru = gru,
    .gru_slope = gru_slope,
    .lstm = lstm,
    .lstm_slope = lstm_slope,
    .attention_weights = attention_weights,
};

#endif
