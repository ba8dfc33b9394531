/* An optimizer's step: one pass to check the gradients and one to update, each shared out so that a
 * thread always meets the same part of each parameter. */
#include "core/copy.h"
#include "grad/parameter.h"
#include "nn/optimizer.h"

#include <stdatomic.h>

typedef struct {
    const tn_optimizer *opt;
    /* Bit i % 64 is set if parameter i may be shared out. Workers go by this, so as not to pull the
     * other parameters' headers out of the caller's cache. */
    uint64_t shared;
    atomic_size_t culprit; /* a parameter whose gradient is not finite, or SIZE_MAX */
} step_job;

static bool is_resident(const tn_slot *slot) {
    return slot->count * tn_element_size(slot->dtype) >= TN_RESIDENT_BYTES;
}

/* Finds this part's share of a parameter; false if there is nothing for it to do. */
static bool find_share(const step_job *job, size_t index, int part, int parts, tn_range *share) {
    if (part > 0 && !(job->shared >> index % 64 & 1))
        return false;
    const tn_slot *slot = &job->opt->slots[index];
    *share = is_resident(slot) ? tn_share(slot->count, TN_ALIGNMENT / 2, part, parts)
                               : (tn_range){0, part == 0 ? slot->count : 0};
    return share->start < share->stop && tn_node_of(job->opt->params[index])->gradient;
}

static char *element(const tn_node *node, int64_t index) {
    return (char *)node->array.data + index * tn_element_size(tn_real_dtype(node->array.dtype));
}

static void check_part(void *argument, int part, int parts) {
    step_job *job = argument;
    for (size_t i = 0; i < job->opt->count; i++) {
        tn_range share;
        if (!find_share(job, i, part, parts, &share))
            continue;
        const tn_node *gradient = tn_node_of(job->opt->params[i])->gradient;
        if (!tn_core_all_finite(job->opt->cx->rt.kernels, element(gradient, share.start),
                                tn_real_dtype(gradient->array.dtype), share.stop - share.start))
            atomic_store(&job->culprit, i);
    }
}

static void update_run(const tn_optimizer *opt, const tn_slot *slot, void *weights,
                       const void *gradient, int64_t start, int64_t count) {
    char *moments[TN_MAX_MOMENTS];
    for (int j = 0; j < opt->method.moments; j++)
        moments[j] = slot->moments[j] + start * tn_element_size(slot->dtype);
    opt->cx->rt.kernels->lanes[slot->dtype]->training->update[opt->method.kernel](
        weights, gradient, moments, count, &slot->coefficients);
}

static void update_halves(const tn_optimizer *opt, const tn_slot *slot, const tn_node *param,
                          tn_range share) {
    const int64_t capacity = TN_BUFFER_BYTES / sizeof(float);
    tn_cast_kernel *widen = tn_caster(opt->cx->rt.kernels, TN_F32, param->array.dtype);
    tn_cast_kernel *narrow = tn_caster(opt->cx->rt.kernels, param->array.dtype, TN_F32);
    tn_buffer weights;
    tn_buffer gradient;
    for (int64_t i = share.start; i < share.stop; i += capacity) {
        int64_t count = tn_lesser(capacity, share.stop - i);
        widen(weights.bytes, element(param, i), count);
        widen(gradient.bytes, element(param->gradient, i), count);
        update_run(opt, slot, weights.bytes, gradient.bytes, i, count);
        narrow(element(param, i), weights.bytes, count);
    }
}

static void update_part(void *argument, int part, int parts) {
    const tn_optimizer *opt = ((const step_job *)argument)->opt;
    for (size_t i = 0; i < opt->count; i++) {
        tn_range share;
        if (!find_share(argument, i, part, parts, &share))
            continue;
        const tn_node *param = opt->params[i].node;
        const tn_slot *slot = &opt->slots[i];
        if (tn_is_half(param->array.dtype))
            update_halves(opt, slot, param, share);
        else
            update_run(opt, slot, element(param, share.start),
                       element(param->gradient, share.start), share.start,
                       share.stop - share.start);
    }
}

static void step(tn_optimizer *opt) {
    tn_runtime *rt = &opt->cx->rt;
    if (!opt->method.prepare) {
        tn_raise(rt, TN_ERROR_ARGUMENT,
                 "this optimizer evaluates the loss itself; use tn_minimize_function");
        return;
    }
    step_job job = {opt, 0, SIZE_MAX};
    int64_t bytes = 0;
    for (size_t i = 0; i < opt->count; i++) {
        if (is_resident(&opt->slots[i]) && tn_node_of(opt->params[i])->gradient) {
            job.shared |= UINT64_C(1) << i % 64;
            bytes += opt->slots[i].count * tn_element_size(opt->slots[i].dtype);
        }
    }
    int parts = tn_parts_for(rt, bytes, TN_RESIDENT_BYTES / 2);
    if (opt->checks_finite)
        tn_parallel(check_part, &job, parts);
    size_t culprit = atomic_load(&job.culprit);
    if (culprit != SIZE_MAX) {
        tn_raise(rt, TN_ERROR_NOT_FINITE,
                 "the gradient of parameter %zu, of shape %s, holds NaN or infinity, so no weight "
                 "was changed; tn_set_anomaly_mode finds the cause",
                 culprit, TN_TEXT(tn_dims_of(opt->params[culprit])));
        return;
    }
    for (size_t i = 0; i < opt->count; i++) {
        tn_slot *slot = &opt->slots[i];
        if (!tn_node_of(opt->params[i])->gradient)
            continue;
        slot->steps++;
        tn_node_of(opt->params[i])->storage->version++;
        if (i > 0 && slot[-1].steps == slot->steps && tn_node_of(opt->params[i - 1])->gradient)
            slot->coefficients = slot[-1].coefficients;
        else
            opt->method.prepare(opt, slot);
    }
    tn_parallel(update_part, &job, parts);
    opt->steps++;
}

static tn_status finish_step(const tn_frame *frame, tn_optimizer *opt) {
    if (opt && opt->cx->rt.status == TN_OK && tn_accept(opt->cx, opt->params, opt->count))
        step(opt);
    for (size_t i = 0; opt && i < opt->count; i++)
        if (tn_is_usable(opt->cx, opt->params[i]))
            tn_clear_gradient(opt->params[i].node);
    return tn_leave_status(frame);
}

tn_status tn_optimizer_step(tn_optimizer *opt) {
    tn_frame frame;
    tn_enter_context(&frame, __func__, opt ? opt->cx : NULL);
    return finish_step(&frame, opt);
}

tn_status tn_minimize(tn_optimizer *opt, tn_tensor loss) {
    tn_frame frame;
    tn_context *cx = opt ? opt->cx : tn_context_of(loss);
    if (tn_enter_context(&frame, __func__, cx) && tn_require(cx, opt, "opt") &&
        tn_accept(cx, &loss, 1) && tn_accept(cx, opt->params, opt->count)) {
        bool busy = opt->busy;
        opt->busy = true;
        tn_collect_gradients(cx, loss, opt->params, opt->count);
        opt->busy = busy;
    }
    return finish_step(&frame, opt);
}
