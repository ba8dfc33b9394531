#include "grad/parameter.h"

#include "grad/basic.h"
#include "grad/plan.h"

static bool collects(const tn_entry *entry) {
    return entry->target && entry->seen && entry->node->tracked;
}

/* Everything that can fail comes before the first parameter changes. A first contribution is not
 * copied: its buffer becomes the parameter's gradient. */
static void commit(tn_plan *plan) {
    tn_context *cx = plan->cx;
    for (size_t i = 0; i < plan->count && cx->rt.status == TN_OK; i++) {
        tn_entry *entry = &plan->entries[i];
        if (collects(entry) && entry->node->holder != TN_OWNED)
            tn_raise(&cx->rt, TN_ERROR_STALE,
                     "the loss depends on a parameter of shape %s that was freed",
                     TN_TEXT(&entry->node->array.shape));
        else if (collects(entry) && !entry->node->gradient)
            tn_plan_isolate(plan, entry);
    }
    for (size_t i = 0; i < plan->count && cx->rt.status == TN_OK; i++) {
        tn_entry *entry = &plan->entries[i];
        if (!collects(entry) || !entry->value)
            continue;
        if (entry->node->gradient) {
            tn_add_in_place(cx, entry->node->gradient, entry->value);
        } else {
            entry->node->gradient = entry->value;
            entry->value = NULL;
        }
    }
}

tn_status tn_collect_gradients(tn_context *cx, tn_tensor loss, const tn_tensor *params,
                               size_t count) {
    if (!tn_check_scalar(cx, loss))
        return cx->rt.status;
    tn_plan plan = tn_plan_start(cx, 0);
    plan.all_parameters = !params;
    for (size_t i = 0; params && i < count; i++)
        if (tn_node_of(params[i])->tracked)
            tn_plan_target(&plan, params[i].node);
    bool recording = cx->recording;
    cx->recording = false;
    tn_entry *root = tn_plan_root(&plan, loss.node);
    if (root && !root->needed)
        tn_raise(
            &cx->rt, TN_ERROR_GRADIENT,
            "the loss depends on no parameter%s; was it detached, or computed with recording off?",
            params ? " of this optimizer" : "");
    else if (root)
        tn_accumulate(cx, &root->value,
                      tn_constant(cx, tn_array_of(loss)->dtype, tn_dims_of(loss), 1));
    tn_sweep_backward(&plan);
    commit(&plan);
    cx->recording = recording;
    tn_plan_finish(&plan);
    return cx->rt.status;
}

tn_status tn_backward(tn_tensor loss) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, &loss, 1))
        tn_collect_gradients(frame.cx, loss, NULL, 0);
    return tn_leave_status(&frame);
}

bool tn_check_parameter(tn_context *cx, tn_tensor t) {
    if (!tn_node_of(t)->parameter)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT,
                 "the tensor of shape %s is not a parameter; use tn_param", TN_TEXT(tn_dims_of(t)));
    return tn_node_of(t)->parameter;
}

tn_tensor tn_grad(tn_tensor param) {
    tn_frame frame;
    if (!tn_enter(&frame, __func__, &param, 1) || !tn_check_parameter(frame.cx, param))
        return tn_leave(&frame, TN_NONE);
    const tn_node *node = param.node;
    tn_tensor gradient = node->gradient
                             ? tn_handle(node->gradient)
                             : tn_constant(frame.cx, node->array.dtype, &node->array.shape, 0);
    return tn_leave(&frame, tn_snapshot(frame.cx, tn_array_of(gradient), node->array.dtype));
}

bool tn_has_grad(tn_tensor param) {
    return tn_is_valid(param) && tn_node_of(param)->gradient;
}

tn_status tn_set_grad(tn_tensor param, tn_tensor gradient) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, (const tn_tensor[]){param, gradient}, 2) &&
        tn_check_parameter(frame.cx, param) &&
        tn_check_same_shape(&frame.cx->rt, tn_dims_of(param), tn_dims_of(gradient)) == TN_OK) {
        tn_tensor copy = tn_snapshot(frame.cx, tn_array_of(gradient), tn_array_of(param)->dtype);
        if (frame.cx->rt.status == TN_OK) {
            tn_clear_gradient(param.node);
            tn_node_of(param)->gradient = tn_hold(copy.node);
        }
    }
    return tn_leave_status(&frame);
}

tn_status tn_zero_grad(tn_tensor param) {
    tn_frame frame;
    if (tn_enter_anyway(&frame, __func__, param) && tn_check_parameter(frame.cx, param))
        tn_clear_gradient(param.node);
    return tn_leave_status(&frame);
}

tn_status tn_set_frozen(tn_tensor param, bool frozen) {
    tn_frame frame;
    if (tn_enter_anyway(&frame, __func__, param) && tn_check_parameter(frame.cx, param)) {
        tn_node_of(param)->tracked = !frozen;
        if (frozen)
            tn_clear_gradient(param.node);
    }
    return tn_leave_status(&frame);
}
