/* Images are (..., C, H, W) or (..., C, L) in shape. In memory the kernels take them row-major or
 * with the channels last, where vectors run across the channels of a pixel. */
#ifndef TN_NN_IMAGES_H
#define TN_NN_IMAGES_H

#include "nn/common.h"

/* `axis` is that of the channels, here and below. False for an array that is also row-major. */
bool tn_has_channels_last(const tn_array *array, int axis);

/* Changes the strides of a new, row-major array. */
void tn_put_channels_last(tn_array *array, int axis);

/* A new temporary in either layout. */
tn_tensor tn_new_images(tn_context *cx, tn_dtype dtype, const tn_shape *shape, int axis,
                        bool channels_last);

/* tn_for_kernel in the layout given. */
tn_tensor tn_images_for_kernel(tn_context *cx, tn_tensor t, tn_dtype dtype, int axis,
                               bool channels_last);

#endif
