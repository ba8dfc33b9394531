/* The loops of layers, losses and optimizers, which the f32 and f64 lanes have. */
#ifndef TN_KERNELS_TRAINING_H
#define TN_KERNELS_TRAINING_H

#include "kernels/kernels.h"

typedef struct {
    double beta1, beta2, epsilon;
    double step_size;       /* rate / (1 - beta1^t) */
    double deviation_scale; /* 1 / sqrt(1 - beta2^t) */
    double weight_decay;    /* the share of the weight that joins the gradient */
    double shrinkage;       /* the weight's own factor */
    bool amsgrad;
} tn_adam_step;

typedef struct {
    double rate, momentum, weight_decay;
    double gain; /* of the gradient in the momentum buffer */
    bool nesterov;
} tn_sgd_step;

typedef struct {
    double rate, alpha, epsilon, weight_decay, momentum;
    bool centered;
} tn_rmsprop_step;

typedef enum { TN_UPDATE_SGD, TN_UPDATE_ADAM, TN_UPDATE_RMSPROP, TN_UPDATE_COUNT } tn_update_kind;

typedef union {
    tn_sgd_step sgd;
    tn_adam_step adam;
    tn_rmsprop_step rmsprop;
} tn_coefficients;

/* `moments` holds those that the coefficients call for, in the order of the optimizer's names. */
typedef void tn_update_kernel(void *weights, const void *gradient, char *const *moments,
                              int64_t count, const tn_coefficients *coefficients);

/* A matrix product whose left operand and result are found through tables, in elements:
 *
 *     out[out_rows[i] + j] = sum over k of a[a_rows[i] + a_steps[k]] * b[k * b_pitch + j]
 *
 * That is each pass of a convolution, with no matrix of patches ever built. */
typedef struct {
    const void *a, *b;
    void *out;
    const int64_t *a_rows, *a_steps, *out_rows;
    int64_t b_pitch;
    int64_t rows, columns, depth;
    const void *bias; /* one row to add, or NULL */
    bool adds;        /* to what `out` holds, whose rows may then overlap */
    bool diagonal;    /* column j reads `a` j elements further on */
} tn_indexed_product;

/* How a window slides along one axis. */
typedef struct {
    int64_t size, kernel, stride, padding, dilation;
    int64_t places; /* the size of the result */
} tn_sliding;

/* Moves a range of places, from an earlier position or from {0, 0}, on to those whose windows cover
 * this position. */
TN_INLINE void tn_move_on_to(const tn_sliding *axis, tn_range *places, int64_t position) {
    while (places->stop < axis->places && places->stop * axis->stride <= position + axis->padding)
        places->stop++;
    while (places->start * axis->stride + axis->kernel <= position + axis->padding)
        places->start++;
}

/* Planes, each of which is pooled on its own. They are dense, or interleaved as channels. */
typedef struct {
    tn_sliding y, x;
    void *whole, *pooled;
    void *winners;         /* positions in the plane, as integers of the lane's size */
    const void *divisors;  /* of an average, for one plane; NULL for a maximum */
    int64_t height, width; /* of a dense plane with its padding */
    int64_t channels;      /* that are interleaved */
} tn_pooling;

/* `scratch` has room for one padded plane. */
typedef void tn_pooling_kernel(const tn_pooling *job, tn_range planes, void *scratch);

/* Groups of elements that are normalised together. Group i starts at element i * length, and is
 * `runs` runs of `length` elements, `jump` apart. */
typedef struct {
    int64_t length, runs, jump;
    double epsilon;
    bool centers;
    const void *in, *weight, *bias;
    const void *gradient;
    void *out;    /* the result, or the gradient of `in` */
    void *totals; /* see each kernel */
} tn_normalizing;

typedef void tn_normalizing_kernel(const tn_normalizing *job, tn_range groups);

/* Dense rows with an element per channel, and vectors of each channel's own values. */
typedef struct {
    int64_t count; /* of channels */
    const void *in;
    const void *gradient; /* or NULL */
    const void *center, *scale, *shift, *gain;
} tn_columns;

typedef void tn_columns_kernel(const tn_columns *job, tn_range rows, void *out);

/* One time step of a recurrent layer, with a row per sequence. */
typedef struct {
    int64_t width;
    void *from_input, *from_hidden; /* the products, a block of `width` per gate */
    void *before;                   /* the hidden state */
    void *after;
    void *cell;  /* updated in place */
    void *saved; /* TN_SAVED_BLOCKS blocks per row, for the derivative */
} tn_gating;

#define TN_SAVED_BLOCKS 6

/* The derivative's kernel finds the gradient of this step's output in `after`, and that from later
 * steps in `before` and `cell`. It sets the gradients of the products, and leaves in `before` and
 * `cell` what reaches the earlier state without passing through a product. */
typedef void tn_gating_kernel(const tn_gating *step, tn_range rows);

typedef enum {
    TN_SQUARED_ERROR,
    TN_ABSOLUTE_ERROR,
    TN_HUBER_ERROR,
    TN_LOGISTIC_ERROR
} tn_error_kind;

/* A loss of each input against its target. */
typedef struct {
    tn_error_kind kind;
    double delta;
    double scale; /* of the slopes */
    const void *input, *target;
    void *out;
} tn_comparing;

typedef struct tn_training_kernels {
    /* One loss per dense row of logits and, unless `slopes` is NULL, the row's
     * scale * (softmax(logits) - one_hot(label)). */
    void (*cross_entropy)(void *losses, void *slopes, const void *logits, const int64_t *labels,
                          int64_t rows, int64_t columns, double scale);
    void (*errors)(const tn_comparing *job, tn_range elements);
    void (*error_slopes)(const tn_comparing *job, tn_range elements);

    tn_update_kernel *update[TN_UPDATE_COUNT];
    double (*inner_product)(const void *a, const void *b, int64_t count); /* summed in f64 */
    void (*add_scaled)(void *total, const void *term, double scale, int64_t count);

    void (*indexed_product)(const tn_indexed_product *product);
    /* The slopes go from `pooled` to `whole`. */
    tn_pooling_kernel *max_pool, *max_pool_slope, *average_pool, *average_pool_slope;
    /* Either kind for interleaved planes, by rows of pixels and without scratch. */
    tn_pooling_kernel *pool_pixels, *pool_pixels_slope;

    /* A weight and a bias per element of a run. The slope's `totals` are two runs, the gradients of
     * the weight and of the bias over these groups. */
    tn_normalizing_kernel *layer_norm, *layer_norm_slope;
    /* A weight and a bias per group. `totals` has a pair per group: its mean and variance, or the
     * gradients of its weight and bias. */
    tn_normalizing_kernel *batch_norm, *batch_norm_slope;
    /* Two rows: the sums of u and of u * (in - center), with u the gradient or else in - center. */
    tn_columns_kernel *column_sums;
    /* Each row's (in - center) * scale + shift. A gradient is added, and then the gain applied. */
    tn_columns_kernel *column_affine;

    tn_gating_kernel *gru, *gru_slope, *lstm, *lstm_slope;

    /* The softmax of each row of (..., queries, keys), and zeros for a row that is all -infinity.
     * Query i sees the first `visible` + i keys only. */
    void (*attention_weights)(void *out, const void *scores, tn_range rows, int64_t keys,
                              int64_t queries, int64_t visible);
} tn_training_kernels;

#endif
