/* Making, setting up and freeing an optimizer. */
#include "nn/optimizer.h"

#include "grad/parameter.h"
#include "grad/plan.h"
#include "nn/common.h"

#include <math.h>
#include <string.h>

static size_t optimizer_bytes(size_t count) {
    return sizeof(tn_optimizer) + count * (sizeof(tn_slot) + sizeof(tn_tensor));
}

static size_t moment_bytes(const tn_slot *slot) {
    return (size_t)(slot->count * tn_element_size(slot->dtype));
}

static void destroy(tn_attachment *attachment) {
    tn_optimizer *opt = (tn_optimizer *)attachment;
    tn_context *cx = opt->cx;
    tn_detach_from(cx, attachment);
    tn_fields_free(cx, &opt->fields);
    tn_release(&cx->rt, opt->extra, opt->extra_bytes);
    for (size_t i = 0; i < opt->count; i++)
        for (int j = 0; j < TN_MAX_MOMENTS; j++)
            tn_release(&cx->rt, opt->slots[i].moments[j], moment_bytes(&opt->slots[i]));
    tn_release(&cx->rt, opt, optimizer_bytes(opt->count));
}

static bool check_rate(tn_context *cx, double rate) {
    bool valid = isfinite(rate) && rate >= 0;
    if (!valid)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "%g is not a learning rate", rate);
    return valid;
}

bool tn_check_parameters(tn_context *cx, const tn_tensor *params, size_t count) {
    tn_plan distinct = tn_plan_start(cx, 0);
    for (size_t i = 0; i < count && tn_check_parameter(cx, params[i]) &&
                       tn_plan_target(&distinct, params[i].node);
         i++)
        if (distinct.count != i + 1)
            tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "parameter %zu is in the list twice", i);
    tn_plan_finish(&distinct);
    return cx->rt.status == TN_OK;
}

/* All the state is made here, so that a step needs no memory. */
static tn_optimizer *create(tn_context *cx, const tn_method *method, const tn_tensor *params,
                            size_t count, double rate) {
    tn_optimizer *opt = tn_allocate(&cx->rt, optimizer_bytes(count));
    if (!opt)
        return NULL;
    *opt = (tn_optimizer){.attachment = {cx->attachments, destroy},
                          .cx = cx,
                          .method = *method,
                          .rate = rate,
                          .checks_finite = true,
                          .count = count,
                          .params = (tn_tensor *)(opt->slots + count)};
    cx->attachments = &opt->attachment;
    for (size_t i = 0; i < count; i++) {
        const tn_array *array = tn_array_of(params[i]);
        tn_slot *slot = &opt->slots[i];
        opt->params[i] = params[i];
        *slot = (tn_slot){.dtype = tn_working_dtype(tn_real_dtype(array->dtype)),
                          .count = tn_count(&array->shape) * (tn_is_complex(array->dtype) ? 2 : 1)};
        for (int j = 0; j < method->moments && cx->rt.status == TN_OK; j++) {
            slot->moments[j] = tn_allocate(&cx->rt, moment_bytes(slot));
            if (slot->moments[j])
                memset(slot->moments[j], 0, moment_bytes(slot));
        }
    }
    if (cx->rt.status == TN_OK)
        return opt;
    destroy(&opt->attachment);
    return NULL;
}

tn_optimizer *tn_optimizer_new(const char *name, const tn_method *method, const tn_tensor *params,
                               size_t count, double rate) {
    tn_frame frame;
    tn_optimizer *opt = NULL;
    if (tn_enter(&frame, name, params, count) && check_rate(frame.cx, rate) &&
        method->check(frame.cx, method) && tn_check_parameters(frame.cx, params, count))
        opt = create(frame.cx, method, params, count, rate);
    tn_leave_status(&frame);
    return opt;
}

void tn_optimizer_free(tn_optimizer *opt) {
    if (opt && opt->busy)
        tn_raise(&opt->cx->rt, TN_ERROR_ARGUMENT,
                 "an optimizer cannot be freed during its own step");
    else if (opt)
        destroy(&opt->attachment);
}

void tn_set_rate(tn_optimizer *opt, double rate) {
    tn_frame frame;
    tn_enter_context(&frame, __func__, opt ? opt->cx : NULL);
    if (opt && check_rate(opt->cx, rate))
        opt->rate = rate;
    tn_leave_status(&frame);
}

void tn_set_finite_check(tn_optimizer *opt, bool on) {
    if (opt)
        opt->checks_finite = on;
}

tn_context *tn_optimizer_context(const tn_optimizer *opt) {
    return opt ? opt->cx : NULL;
}

double tn_rate(const tn_optimizer *opt) {
    return opt ? opt->rate : NAN;
}

int64_t tn_optimizer_steps(const tn_optimizer *opt) {
    return opt ? opt->steps : 0;
}

double tn_evaluate(tn_optimizer *opt, tn_objective *objective, void *user) {
    tn_context *cx = opt->cx;
    uint64_t mark = cx->serial;
    tn_tensor loss = TN_NONE;
    double value = NAN;
    if (cx->rt.status == TN_OK &&
        tn_after_callback(cx, objective(user, &loss), "the objective") == TN_OK &&
        tn_accept(cx, &loss, 1) && tn_accept(cx, opt->params, opt->count) &&
        tn_check_scalar(cx, loss)) {
        value = tn_item(loss);
        tn_collect_gradients(cx, loss, opt->params, opt->count);
    }
    tn_release_since(cx, mark, NULL);
    return value;
}

tn_status tn_minimize_function(tn_optimizer *opt, tn_objective *objective, void *user,
                               double *loss) {
    tn_frame frame;
    double value = NAN;
    if (tn_enter_context(&frame, __func__, opt ? opt->cx : NULL) && opt) {
        if (!objective || opt->busy) {
            tn_raise(&opt->cx->rt, TN_ERROR_ARGUMENT,
                     objective ? "the optimizer is in the middle of a step"
                               : "`objective` is NULL");
        } else if (tn_accept(opt->cx, opt->params, opt->count)) {
            opt->busy = true;
            value =
                (opt->method.minimize ? opt->method.minimize : tn_evaluate)(opt, objective, user);
            opt->busy = false;
        }
    }
    /* After a failure, a step only clears the gradients. */
    if (opt && (!opt->method.minimize || opt->cx->rt.status))
        tn_optimizer_step(opt);
    tn_status status = tn_leave_status(&frame);
    if (loss)
        *loss = status == TN_OK ? value : NAN;
    return status;
}
