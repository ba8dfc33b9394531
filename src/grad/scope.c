/* Scopes and ownership. A scope is only a serial: the temporaries newer than it are its own. */
#include "grad/frame.h"

tn_scope tn_scope_begin(tn_context *cx) {
    if (!cx || cx->depth == TN_MAX_SCOPE_DEPTH) {
        tn_fail(cx, TN_ERROR_ARGUMENT,
                "tn_scope_begin: scopes nest at most %d deep; was one left open in a loop?",
                TN_MAX_SCOPE_DEPTH);
        return (tn_scope){cx, 0};
    }
    cx->scopes[cx->depth++] = ++cx->serial;
    return (tn_scope){cx, cx->serial};
}

static void end_scope(tn_scope scope, const tn_node *survivor) {
    tn_context *cx = scope.cx;
    int depth = cx->depth;
    while (depth > 0 && cx->scopes[depth - 1] != scope.serial)
        depth--;
    if (depth == 0) {
        tn_raise(&cx->rt, TN_ERROR_STALE, "the scope has already ended");
        return;
    }
    cx->depth = depth - 1;
    tn_release_since(cx, scope.serial, survivor);
    tn_settle_loans(cx);
    tn_audit_scope_end(&cx->rt.audit);
}

tn_status tn_scope_end(tn_scope scope) {
    tn_frame frame;
    tn_enter_context(&frame, __func__, scope.cx);
    if (frame.cx)
        end_scope(scope, NULL);
    return tn_leave_status(&frame);
}

tn_tensor tn_scope_return(tn_scope scope, tn_tensor result) {
    tn_frame frame;
    bool survives = tn_enter_context(&frame, __func__, scope.cx) && tn_accept(scope.cx, &result, 1);
    if (frame.cx)
        end_scope(scope, survives ? result.node : NULL);
    return tn_leave(&frame, result);
}

static tn_tensor own_copy(tn_context *cx, tn_tensor t, bool parameter) {
    tn_dtype dtype = tn_array_of(t)->dtype;
    if (parameter && !tn_check_differentiable(cx, dtype))
        return TN_NONE;
    tn_tensor copy = tn_snapshot(cx, tn_array_of(t), dtype);
    if (cx->rt.status == TN_OK) {
        tn_node *node = copy.node;
        tn_own(node);
        node->tracked = node->parameter = parameter;
    }
    return copy;
}

tn_tensor tn_keep(tn_tensor t) {
    tn_frame frame;
    return tn_leave(&frame,
                    tn_enter(&frame, __func__, &t, 1) ? own_copy(frame.cx, t, false) : TN_NONE);
}

tn_tensor tn_param(tn_tensor t) {
    tn_frame frame;
    return tn_leave(&frame,
                    tn_enter(&frame, __func__, &t, 1) ? own_copy(frame.cx, t, true) : TN_NONE);
}

void tn_free(tn_tensor t) {
    tn_node *node = t.node;
    if (!node || !node->cx || node == &node->cx->failed)
        return;
    if (node->serial != t.serial || node->holder == TN_UNHELD) {
        tn_raise(&node->cx->rt, TN_ERROR_STALE,
                 "tn_free: stale handle: the tensor was already freed or its scope has ended");
        return;
    }
    if (!node->view && node->storage)
        node->storage->gone = true;
    tn_drop(node->gradient);
    node->gradient = NULL;
    tn_retire(node);
}

tn_context *tn_context_of(tn_tensor t) {
    return tn_find_context(&t, 1);
}

bool tn_is_valid(tn_tensor t) {
    return tn_is_usable(tn_context_of(t), t);
}
