/* Clipping the gradients that parameters have collected, in place. */
#include "core/copy.h"
#include "nn/common.h"
#include "nn/optimizer.h"

#include <math.h>

/* The squares are added up in this many shares, whatever the number of threads. */
enum { SHARES = 16 };

typedef struct {
    const tn_kernels *kernels;
    const tn_tensor *params;
    size_t count;
    double squares[SHARES];
} norm_job;

/* Complex numbers count as pairs of reals, and half types are widened on the way. */
static double squares_in(const tn_kernels *kernels, const tn_array *gradient, int share) {
    tn_dtype dtype = tn_real_dtype(gradient->dtype);
    const tn_training_kernels *training = kernels->lanes[dtype]->training;
    int64_t count = tn_count(&gradient->shape) * (tn_is_complex(gradient->dtype) ? 2 : 1);
    const int64_t capacity = TN_BUFFER_BYTES / sizeof(float);
    tn_range range = tn_share(count, capacity, share, SHARES);
    double total = 0;
    for (int64_t i = range.start; i < range.stop; i += capacity) {
        const char *values = (const char *)gradient->data + i * tn_element_size(dtype);
        int64_t length = tn_lesser(capacity, range.stop - i);
        tn_buffer widened;
        if (tn_is_half(dtype)) {
            tn_caster(kernels, TN_F32, dtype)(widened.bytes, values, length);
            values = widened.bytes;
        }
        total += training->inner_product(values, values, length);
    }
    return total;
}

static void norm_part(void *argument, int part, int parts) {
    norm_job *job = argument;
    tn_range shares = tn_share(SHARES, 1, part, parts);
    for (int share = (int)shares.start; share < shares.stop; share++) {
        double total = 0;
        for (size_t i = 0; i < job->count; i++) {
            const tn_node *gradient = tn_node_of(job->params[i])->gradient;
            total += gradient ? squares_in(job->kernels, &gradient->array, share) : 0;
        }
        job->squares[share] = total;
    }
}

static double total_norm(tn_context *cx, const tn_tensor *params, size_t count) {
    norm_job job = {cx->rt.kernels, params, count, {0}};
    int64_t elements = 0;
    for (size_t i = 0; i < count; i++)
        elements += tn_count(tn_dims_of(params[i]));
    tn_parallel(norm_part, &job, (int)tn_lesser(tn_parts_for(&cx->rt, elements, 32768), SHARES));
    double total = 0;
    for (int share = 0; share < SHARES; share++)
        total += job.squares[share];
    return sqrt(total);
}

static void map_gradients(tn_context *cx, const tn_tensor *params, size_t count, tn_step step) {
    for (size_t i = 0; i < count; i++) {
        const tn_node *gradient = tn_node_of(params[i])->gradient;
        const tn_array *array = gradient ? &gradient->array : NULL;
        tn_stage stage;
        if (array && tn_plan_stage(&cx->rt, &stage, &step, &array->dtype) == TN_OK)
            tn_core_map(&cx->rt, array, &array, &stage, 1);
    }
}

/* An infinite limit clips nothing, which is the way to read the norm alone. */
static bool enter_clipping(tn_frame *frame, const char *name, const tn_tensor *params, size_t count,
                           double limit) {
    return tn_enter(frame, name, params, count) && tn_check_parameters(frame->cx, params, count) &&
           (limit == INFINITY || tn_check_setting(frame->cx, "limit", limit, TN_NOT_NEGATIVE));
}

double tn_clip_grad_norm(const tn_tensor *params, size_t count, double limit) {
    tn_frame frame;
    double norm = NAN;
    if (enter_clipping(&frame, __func__, params, count, limit)) {
        norm = total_norm(frame.cx, params, count);
        double factor = limit / (norm + 1e-6);
        if (isfinite(norm) && factor < 1)
            map_gradients(frame.cx, params, count, (tn_step){TN_FN_AFFINE, factor, 0});
    }
    return tn_leave_status(&frame) == TN_OK ? norm : NAN;
}

tn_status tn_clip_grad_value(const tn_tensor *params, size_t count, double limit) {
    tn_frame frame;
    bool ready = enter_clipping(&frame, __func__, params, count, limit);
    for (size_t i = 0; ready && i < count; i++)
        ready = tn_check_real(frame.cx, params[i]);
    if (ready)
        map_gradients(frame.cx, params, count, (tn_step){TN_FN_CLIP, -limit, limit});
    return tn_leave_status(&frame);
}
