/* An optimizer's step: one pass to check the gradients and one to update, each shared out so that a
 * thread always meets the same part of each parameter. */
#include "core/copy.h"
#include "grad/parameter.h"
#include "nn/optimizer.h"

#include <stdatomic.h>

/* In bytes: the least that is worth a hand-over, even if another thread has half of it at hand. */
enum { SMALLEST_SHARED = 16 << 10 };

typedef struct {
    const tn_kernels *kernels;
    const tn_optimizer *opt;
    /* Bit i % 64 is set if parameter i may be shared out. Workers go by this, so as not to pull the
     * other slots out of the caller's cache. */
    uint64_t shared;
    atomic_size_t culprit; /* a parameter whose gradient is not finite, or SIZE_MAX */
} step_job;

TN_INLINE int64_t bytes_of(const tn_slot *slot) {
    return slot->count * tn_element_size(slot->dtype);
}

/* Finds this part's share of a parameter; false if there is nothing for it to do. */
TN_INLINE bool find_share(const step_job *job, size_t index, int part, int parts, tn_range *share) {
    const tn_slot *slot = &job->opt->slots[index];
    if ((part > 0 && !(job->shared >> index % 64 & 1)) || !slot->gradient)
        return false;
    *share = slot->shared ? tn_share(slot->count, TN_ALIGNMENT / 2, part, parts)
                          : (tn_range){0, part == 0 ? slot->count : 0};
    return share->start < share->stop;
}

static void check_part(void *argument, int part, int parts) {
    step_job *job = argument;
    for (size_t i = 0; i < job->opt->count; i++) {
        const tn_slot *slot = &job->opt->slots[i];
        tn_range share;
        if (find_share(job, i, part, parts, &share) &&
            !tn_core_all_finite(job->kernels,
                                slot->gradient + share.start * tn_element_size(slot->stored),
                                slot->stored, share.stop - share.start))
            atomic_store(&job->culprit, i);
    }
}

TN_INLINE void update_run(const step_job *job, const tn_slot *slot, void *weights,
                          const void *gradient, int64_t start, int64_t count) {
    char *moments[TN_MAX_MOMENTS];
    for (int j = 0; j < TN_MAX_MOMENTS; j++)
        moments[j] =
            slot->moments[j] ? slot->moments[j] + start * tn_element_size(slot->dtype) : NULL;
    job->kernels->lanes[slot->dtype]->training->update[job->opt->method.kernel](
        weights, gradient, moments, count, &slot->coefficients);
}

static TN_NOINLINE void update_halves(const step_job *job, const tn_slot *slot, tn_range share) {
    const int64_t capacity = TN_BUFFER_BYTES / sizeof(float);
    tn_cast_kernel *widen = tn_caster(job->kernels, TN_F32, slot->stored);
    tn_cast_kernel *narrow = tn_caster(job->kernels, slot->stored, TN_F32);
    tn_buffer weights;
    tn_buffer gradient;
    for (int64_t i = share.start; i < share.stop; i += capacity) {
        int64_t count = tn_lesser(capacity, share.stop - i);
        int64_t offset = i * tn_element_size(slot->stored);
        widen(weights.bytes, slot->weights + offset, count);
        widen(gradient.bytes, slot->gradient + offset, count);
        update_run(job, slot, weights.bytes, gradient.bytes, i, count);
        narrow(slot->weights + offset, weights.bytes, count);
    }
}

static void update_part(void *argument, int part, int parts) {
    const step_job *job = argument;
    for (size_t i = 0; i < job->opt->count; i++) {
        const tn_slot *slot = &job->opt->slots[i];
        tn_range share;
        if (!find_share(job, i, part, parts, &share))
            continue;
        int64_t offset = share.start * tn_element_size(slot->stored);
        if (tn_is_half(slot->stored))
            update_halves(job, slot, share);
        else
            update_run(job, slot, slot->weights + offset, slot->gradient + offset, share.start,
                       share.stop - share.start);
    }
}

/* Points the slots at this step's arrays, and returns into how many parts to cut them. */
static int gather_arrays(tn_optimizer *opt, step_job *job) {
    int64_t resident = 0;
    int least_parts = 1;
    for (size_t i = 0; i < opt->count; i++) {
        tn_slot *slot = &opt->slots[i];
        const tn_node *param = opt->params[i].node;
        slot->stored = tn_real_dtype(param->array.dtype);
        slot->weights = param->array.data;
        slot->gradient = param->gradient ? param->gradient->array.data : NULL;
        bool large = slot->gradient && bytes_of(slot) >= TN_RESIDENT_BYTES;
        bool spread = slot->gradient && bytes_of(slot) >= SMALLEST_SHARED &&
                      param->gradient->storage->shared_rows;
        slot->shared = large || spread;
        job->shared |= (uint64_t)slot->shared << i % 64;
        resident += large ? bytes_of(slot) : 0;
        least_parts = spread ? 2 : least_parts;
    }
    tn_runtime *rt = &opt->cx->rt;
    return (int)tn_larger(tn_parts_for(rt, resident, TN_RESIDENT_BYTES / 2),
                          tn_lesser(least_parts, rt->threads));
}

static void step(tn_optimizer *opt) {
    tn_runtime *rt = &opt->cx->rt;
    if (!opt->method.prepare) {
        tn_raise(rt, TN_ERROR_ARGUMENT,
                 "this optimizer evaluates the loss itself; use tn_minimize_function");
        return;
    }
    step_job job = {rt->kernels, opt, 0, SIZE_MAX};
    int parts = gather_arrays(opt, &job);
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
    const tn_slot *prepared = NULL;
    for (size_t i = 0; i < opt->count; i++) {
        tn_slot *slot = &opt->slots[i];
        if (!slot->gradient)
            continue;
        slot->steps++;
        tn_node_of(opt->params[i])->storage->version++;
        if (prepared && prepared->steps == slot->steps) {
            slot->coefficients = prepared->coefficients;
        } else {
            opt->method.prepare(opt, slot);
            prepared = slot;
        }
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
