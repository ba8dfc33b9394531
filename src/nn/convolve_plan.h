/* How a convolution is laid out and cut up. Each thread takes a band at a time, which is some rows
 * of an image or a few small images, and stages it with the channels last unless it lies so, so
 * that vectors run across channels whatever the stride or the width of the image. Whatever affects
 * rounding depends on the shapes alone. */
#ifndef TN_NN_CONVOLVE_PLAN_H
#define TN_NN_CONVOLVE_PLAN_H

#include "nn/convolve.h"

/* The input or the output, and its staged form. */
typedef struct {
    tn_conv_array array;
    int64_t channels, height, width;
    bool in_place;  /* the array itself serves as the staged form */
    int64_t margin; /* zeros on each side of a staged row */
    int64_t pitch;  /* elements from one staged pixel to the next */
    int64_t row_bytes;
    int64_t image_bytes; /* from one image of a band to the next */
    int64_t band_bytes;
} tn_picture;

typedef struct {
    tn_convolution conv;
    tn_conv_role result;
    bool flipped; /* this is the input's gradient, as a convolution with the kernel turned round */
    const tn_kernels *kernels;
    const tn_training_kernels *training;
    int64_t size; /* of an element */
    tn_picture in, out;
    bool diagonal;      /* each channel is a group of its own */
    bool skips_padding; /* by summing the output a tap at a time */
    int64_t groups;     /* as products: 1 if diagonal */
    int64_t group_inputs, group_outputs;
    int64_t taps;  /* of the kernel */
    int64_t span;  /* neighbouring taps that are one product for the input's gradient */
    int64_t depth; /* weights per output channel */
    int64_t band;  /* output rows */
    int64_t bands; /* per image */
    int64_t stack; /* images per band */
    int64_t all_bands;
    int64_t chunks; /* runs of bands that each add up a weight gradient of their own */
    int parts;

    /* Offsets in elements. */
    int64_t *windows; /* of each output pixel's window in the staged input */
    int64_t *within;  /* of each weight's element within a window */
    int64_t *pixels;  /* the multiples of the output's pitch */
    int64_t *counting;

    char *weights; /* staged, or the chunks' gradients */
    int64_t weight_pitch;
    int64_t weight_bytes; /* of one chunk */
    const char *bias;
    char *scratch; /* a band of the input and of the output per part */
    size_t bytes;  /* of the one block that all of it is in, which starts with `weights` */
} tn_conv_plan;

/* Plans a pass and allocates its block. False without memory. */
bool tn_plan_convolution(tn_runtime *rt, tn_conv_plan *plan, const tn_convolution *conv,
                         tn_dtype dtype, tn_conv_role result,
                         const tn_conv_array arrays[TN_CONV_ROLES]);

/* Stages the caller's weight, or fills it with the gradient that the chunks add up to. */
void tn_move_weights(tn_runtime *rt, const tn_conv_plan *plan, char *weight);

/* The output rows whose windows have row `tap` of the kernel within the given input rows. */
TN_INLINE tn_range tn_rows_reaching(const tn_sliding *y, tn_range rows, int64_t tap) {
    int64_t shift = y->padding - tap * y->dilation;
    return (tn_range){
        tn_lesser(tn_divide_up(tn_larger(rows.start + shift, 0), y->stride), y->places),
        tn_lesser(tn_divide_up(tn_larger(rows.stop + shift, 0), y->stride), y->places)};
}

TN_INLINE int64_t tn_reach(const tn_sliding *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

#endif
