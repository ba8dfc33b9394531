/* Writing into an existing tensor. */
#include "core/copy.h"
#include "ops/ops.h"

static const char *obstacle(const tn_context *cx, const tn_node *node, const tn_tensor *sources,
                            size_t count) {
    if (node->access == TN_CONSTANT)
        return "it is read-only (tn_wrap_const)";
    if (node->access == TN_EXPANDED)
        return "it is a read-only view (tn_expand); tn_broadcast_to makes a copy";
    if (node->access == TN_RESHAPED_COPY)
        return "it is a reshape that had to copy, so the write would be lost";
    if (node->storage->borrowed && tn_may_repeat(&node->array))
        return "its strides may lead to one element twice";
    if (node->holder == TN_OWNED)
        return NULL;
    if (node->tracked || node->storage->tracked)
        return "it is a tracked temporary, whose gradient would be lost; for part of a parameter, "
               "take the view of tn_detach";
    if (tn_would_record(cx, sources, count))
        return "it is a temporary and the value is tracked, so its gradient would be lost; use "
               "tn_detach if that is meant";
    return NULL;
}

bool tn_check_write(tn_context *cx, tn_tensor destination, const tn_tensor *sources, size_t count) {
    const char *reason = obstacle(cx, destination.node, sources, count);
    if (reason)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "cannot write into the tensor of shape %s: %s",
                 TN_TEXT(tn_dims_of(destination)), reason);
    return !reason;
}

const tn_array *tn_safe_source(tn_context *cx, const tn_array *destination, tn_tensor source) {
    const tn_array *array = tn_array_of(source);
    return tn_may_clash(destination, array) ? tn_array_of(tn_snapshot(cx, array, array->dtype))
                                            : array;
}

static void assign(tn_context *cx, tn_tensor destination, tn_tensor source) {
    const tn_array *to = tn_array_of(destination);
    if (tn_check_same_shape(&cx->rt, &to->shape, tn_dims_of(source)) ||
        !tn_check_write(cx, destination, &source, 1))
        return;
    const tn_array *from = tn_safe_source(cx, to, source);
    if (cx->rt.status || from->data == to->data)
        return;
    tn_core_copy(&cx->rt, to, from);
    tn_node_of(destination)->storage->version++;
}

tn_status tn_assign(tn_tensor destination, tn_tensor source) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, (const tn_tensor[]){destination, source}, 2))
        assign(frame.cx, destination, source);
    return tn_leave_status(&frame);
}

tn_status tn_mutable_data(tn_tensor t, tn_array *array) {
    tn_frame frame;
    if (tn_enter(&frame, __func__, &t, 1) && tn_require(frame.cx, array, "array") &&
        tn_check_write(frame.cx, t, NULL, 0)) {
        tn_node_of(t)->storage->version++;
        tn_node_of(t)->storage->exposed = true;
    }
    tn_data(t, array);
    return tn_leave_status(&frame);
}

tn_loan *tn_lend(tn_tensor t, tn_array *array, bool *writable) {
    tn_frame frame;
    tn_loan *loan = NULL;
    if (tn_enter(&frame, __func__, &t, 1) && tn_require(frame.cx, array, "array") &&
        tn_require(frame.cx, writable, "writable"))
        loan = tn_loan_start(frame.cx, t.node);
    if (loan) {
        *writable = !obstacle(frame.cx, t.node, NULL, 0);
        (*writable ? tn_mutable_data : tn_data)(t, array);
    }
    tn_leave_status(&frame);
    return loan;
}
