/* A convolution of plain arrays, and its two adjoints. */
#ifndef TN_NN_CONVOLVE_H
#define TN_NN_CONVOLVE_H

#include "core/array.h"
#include "kernels/training.h"

typedef struct {
    int64_t images, inputs, outputs, groups;
    tn_sliding y, x;
} tn_convolution;

/* The sum of output * convolution(input, weight) is linear in each of the three. A pass computes
 * its derivative by one of them from the other two. */
typedef enum { TN_CONV_INPUT, TN_CONV_WEIGHT, TN_CONV_OUTPUT, TN_CONV_ROLES } tn_conv_role;

typedef struct {
    char *data;
    bool channels_last; /* or else row-major, as the weight always is */
} tn_conv_array;

/* Fills arrays[result] from the other two, all f32 or f64. Only the output takes a bias. */
tn_status tn_convolve(tn_runtime *rt, const tn_convolution *conv, tn_dtype dtype,
                      tn_conv_role result, const tn_conv_array arrays[TN_CONV_ROLES],
                      const char *bias);

#endif
