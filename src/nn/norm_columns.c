#include "nn/norm_columns.h"

#include "core/copy.h"
#include "nn/images.h"

enum { X, WEIGHT, BIAS, MOMENTS };

/* Rows whose sums are taken together, at most. */
enum { MOST_ROWS = 128 };

typedef struct {
    tn_columns columns;
    tn_columns_kernel *kernel;
    int64_t rows;
    int64_t chunk;
    char *out;
    int64_t chunk_bytes; /* from one chunk's `out` to the next */
} columns_job;

static void columns_part(void *argument, int part, int parts) {
    const columns_job *job = argument;
    tn_range share = tn_share(job->rows, job->chunk, part, parts);
    for (int64_t first = share.start; first < share.stop; first += job->chunk)
        job->kernel(&job->columns, (tn_range){first, tn_lesser(first + job->chunk, share.stop)},
                    job->out + first / job->chunk * job->chunk_bytes);
}

static int64_t rows_of(const tn_call *call) {
    return tn_reduced_count(tn_dims_of(call->inputs[X]), ~2U);
}

static int64_t chunk_of(const tn_call *call) {
    return tn_chunk_rows(tn_array_of(call->inputs[X]), rows_of(call), MOST_ROWS);
}

static void run_pass(const tn_call *call, tn_columns columns, bool sums, tn_tensor out) {
    const tn_array *x = tn_array_of(call->inputs[X]);
    const tn_training_kernels *kernels = tn_training(call->cx, x->dtype);
    int64_t row_bytes = x->shape.dims[1] * tn_element_size(x->dtype);
    columns.count = x->shape.dims[1];
    columns.in = x->data;
    columns_job job = {columns,          sums ? kernels->column_sums : kernels->column_affine,
                       rows_of(call),    chunk_of(call),
                       tn_elements(out), sums ? 2 * row_bytes : 0};
    if (call->cx->rt.status == TN_OK)
        tn_parallel(columns_part, &job, tn_parts_over(&call->cx->rt, x));
}

/* Per channel, the sums of u and of u * (x - center), where u is the gradient or else x - center.
 */
static void sum_columns(const tn_call *call, tn_tensor center, tn_tensor gradient,
                        tn_tensor *sums) {
    tn_tensor chunks = tn_new(call->cx, tn_array_of(call->output)->dtype,
                              &TN_SHAPE(tn_divide_up(rows_of(call), chunk_of(call)), 2,
                                        tn_dims_of(call->output)->dims[1]));
    run_pass(call, (tn_columns){.center = tn_elements(center), .gradient = tn_elements(gradient)},
             true, chunks);
    tn_split(tn_reshape(tn_sum(chunks, TN_AXES(0)), TN_SHAPE(-1)), 0, NULL, 2, sums);
}

static tn_tensor inverse_deviation(tn_tensor variance, double epsilon) {
    return tn_rsqrt(tn_affine(variance, 1, epsilon));
}

/* The second pass also finds the rounding error of the first, which gives a constant channel its
 * exact mean. */
tn_status tn_normalize_columns(const tn_call *call, double epsilon) {
    const tn_tensor *in = call->inputs;
    double rows = (double)rows_of(call);
    tn_tensor by_row =
        tn_reshape(tn_moveaxis(tn_detach(in[X]), 1, -1), TN_SHAPE(rows_of(call), -1));
    tn_tensor mean = tn_mean(by_row, TN_AXES(0));
    tn_tensor sums[2];
    sum_columns(call, mean, TN_NONE, sums);
    tn_tensor error = tn_divided(sums[0], rows);
    tn_tensor variance = tn_relu(tn_sub(tn_divided(sums[1], rows), tn_square(error)));
    mean = tn_add(mean, error);
    tn_assign(tn_select(in[MOMENTS], 1, 0), mean);
    tn_assign(tn_select(in[MOMENTS], 1, 1), variance);
    tn_put_channels_last(&tn_node_of(call->output)->array, 1);
    tn_tensor scale = tn_mul(inverse_deviation(variance, epsilon), in[WEIGHT]);
    run_pass(call,
             (tn_columns){.center = tn_elements(mean),
                          .scale = tn_elements(scale),
                          .shift = tn_elements(in[BIAS])},
             false, call->output);
    return call->cx->rt.status;
}

/* With z the standardized input, its gradient is (g - mean(g) - z mean(g z)) * weight / deviation.
 */
tn_status tn_derive_columns(const tn_call *call, double epsilon, tn_tensor gradient,
                            tn_tensor *results) {
    tn_context *cx = call->cx;
    const tn_array *x = tn_array_of(call->inputs[X]);
    double rows = (double)rows_of(call);
    tn_tensor mean = tn_copy(tn_select(call->inputs[MOMENTS], 1, 0));
    tn_tensor inverse = inverse_deviation(tn_select(call->inputs[MOMENTS], 1, 1), epsilon);
    tn_tensor sums[2];
    gradient = tn_images_for_kernel(cx, gradient, x->dtype, 1, true);
    sum_columns(call, mean, gradient, sums);
    results[BIAS] = sums[0];
    results[WEIGHT] = tn_mul(sums[1], inverse);
    results[X] =
        tn_is_spent(cx, gradient) ? gradient : tn_new_images(cx, x->dtype, &x->shape, 1, true);
    run_pass(call,
             (tn_columns){.center = tn_elements(mean),
                          .scale = tn_elements(tn_divided(tn_mul(results[WEIGHT], inverse), -rows)),
                          .shift = tn_elements(tn_divided(results[BIAS], -rows)),
                          .gradient = tn_elements(gradient),
                          .gain = tn_elements(tn_mul(inverse, call->inputs[WEIGHT]))},
             false, results[X]);
    return cx->rt.status;
}
