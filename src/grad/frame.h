/* The way into and out of every public function. Entering checks the handles and names the call for
 * error messages; leaving releases whatever the call made on the way to its result.
 *
 *     tn_frame frame;
 *     return tn_leave(&frame, tn_enter(&frame, __func__, &t, 1) ? body(frame.cx, t) : TN_NONE);
 *
 * In between, calls nest without checks: after a failure they do nothing and return failed tensors.
 * Only code that touches elements itself has to look at the status first. */
#ifndef TN_GRAD_FRAME_H
#define TN_GRAD_FRAME_H

#include "grad/node.h"

typedef struct {
    tn_context *cx; /* NULL if the arguments name none */
    uint64_t mark;
    const char *caller;
} tn_frame;

/* Raises the error for a handle that tn_accept does not take. */
TN_COLD void tn_reject(tn_context *cx, tn_tensor t);

/* The tape may still use values whose tensor was freed, since it keeps their memory. */
TN_INLINE bool tn_is_usable(const tn_context *cx, tn_tensor t) {
    const tn_node *node = t.node;
    return node && node->cx == cx && node->serial == t.serial && node->storage &&
           (!node->storage->gone || (cx && cx->sweeps > 0 && !node->storage->borrowed));
}

TN_INLINE bool tn_accept(tn_context *cx, const tn_tensor *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (TN_UNLIKELY(!tensors || !tn_is_usable(cx, tensors[i]))) {
            tn_reject(cx, tensors ? tensors[i] : TN_NONE);
            return false;
        }
    }
    return true;
}

/* These return whether to go on. Either way, the frame must be left. */

TN_INLINE bool tn_enter_context(tn_frame *frame, const char *name, tn_context *cx) {
    *frame = (tn_frame){cx, 0, NULL};
    if (TN_UNLIKELY(!cx))
        return false;
    frame->mark = cx->serial;
    frame->caller = cx->rt.inner_call;
    if (!frame->caller)
        cx->rt.outer_call = name;
    cx->rt.inner_call = name;
    return cx->rt.status == TN_OK;
}

TN_INLINE tn_context *tn_find_context(const tn_tensor *tensors, size_t count) {
    for (size_t i = 0; tensors && i < count; i++)
        if (tensors[i].node && tn_node_of(tensors[i])->cx)
            return tn_node_of(tensors[i])->cx;
    return NULL;
}

bool tn_enter(tn_frame *frame, const char *name, const tn_tensor *tensors, size_t count);

/* For setters and queries, which work while an error is pending. */
TN_INLINE bool tn_enter_anyway(tn_frame *frame, const char *name, tn_tensor t) {
    tn_enter_context(frame, name, tn_find_context(&t, 1));
    return frame->cx && tn_accept(frame->cx, &t, 1);
}

tn_status tn_leave_status(const tn_frame *frame);

tn_tensor tn_leave(const tn_frame *frame, tn_tensor result);

/* Leaves with several results, all made in the frame. On failure they become failed tensors. */
tn_status tn_leave_many(const tn_frame *frame, tn_tensor *results, size_t count);

/* Refuses NULL for the argument with this name. */
TN_INLINE bool tn_require(tn_context *cx, const void *pointer, const char *name) {
    return pointer || TN_DENY(&cx->rt, TN_ERROR_ARGUMENT, "`%s` is NULL", name);
}

/* Refuses bool and the integers. */
TN_INLINE bool tn_check_differentiable(tn_context *cx, tn_dtype dtype) {
    return !tn_is_exact(dtype) || TN_DENY(&cx->rt, TN_ERROR_DTYPE,
                                          "%s has no gradient; use tn_cast", tn_dtype_name(dtype));
}

/* Makes sure that a callback's failure is on record, and returns the context's status. */
TN_INLINE tn_status tn_after_callback(tn_context *cx, tn_status returned, const char *name) {
    if (TN_UNLIKELY(returned != TN_OK))
        tn_raise(&cx->rt, returned, "%s returned status %d", name, (int)returned);
    return cx->rt.status;
}

#endif
