/* One lane's table of training kernels. */
#ifndef TN_KERNELS_LANE_TRAINING_TABLE_H
#define TN_KERNELS_LANE_TRAINING_TABLE_H

#include "kernels/lane/training/loss.h"
#include "kernels/lane/training/update.h"

static const tn_training_kernels training_kernels = {
    .cross_entropy = cross_entropy,
    .cross_entropy_slope = cross_entropy_slope,
    .update = {[TN_UPDATE_SGD] = sgd, [TN_UPDATE_ADAM] = adam, [TN_UPDATE_RMSPROP] = rmsprop},
};

#endif
