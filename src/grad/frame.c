#include "grad/frame.h"

const tn_node tn_orphan = {.array = {.dtype = TN_F32}};

tn_tensor tn_failed(tn_context *cx) {
    return (tn_tensor){cx ? &cx->failed : (void *)&tn_orphan, UINT64_MAX};
}

tn_tensor tn_refuse(tn_context *cx, tn_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    tn_raise_list(&cx->rt, status, format, values);
    va_end(values);
    return tn_failed(cx);
}

void tn_reject(tn_context *cx, tn_tensor t) {
    const tn_node *node = t.node;
    if (!node)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "a tensor is missing (TN_NONE)");
    else if (node == &cx->failed || node == &tn_orphan)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "a tensor is the result of a call that failed");
    else if (node->cx != cx)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "the tensors belong to different contexts");
    else if (node->serial != t.serial)
        tn_raise(&cx->rt, TN_ERROR_STALE,
                 "stale handle: the tensor was freed or its scope has ended; tn_keep makes a "
                 "lasting copy");
    else if (node->storage)
        tn_raise(&cx->rt, TN_ERROR_STALE, "stale handle: the tensor that this one views was freed");
    else
        tn_raise(&cx->rt, TN_ERROR_STALE,
                 "the tape did not keep these values; see `reads` in tn_op");
}

bool tn_enter(tn_frame *frame, const char *name, const tn_tensor *tensors, size_t count) {
    tn_context *cx = tn_find_context(tensors, count);
    return tn_enter_context(frame, name, cx) && tn_accept(cx, tensors, count);
}

tn_status tn_leave_status(const tn_frame *frame) {
    tn_context *cx = frame->cx;
    if (TN_UNLIKELY(!cx))
        return TN_ERROR_ARGUMENT;
    tn_release_since(cx, frame->mark, NULL);
    cx->rt.inner_call = frame->caller;
    return cx->rt.status;
}

tn_tensor tn_leave(const tn_frame *frame, tn_tensor result) {
    tn_context *cx = frame->cx;
    if (TN_UNLIKELY(!cx || cx->rt.status)) {
        tn_leave_status(frame);
        return tn_failed(cx);
    }
    /* Most calls have made nothing but their result. */
    const tn_node *newest = cx->temporaries.previous;
    if (newest != result.node || newest->previous->serial > frame->mark)
        tn_release_since(cx, frame->mark, result.node);
    cx->rt.inner_call = frame->caller;
    return result;
}

tn_status tn_leave_many(const tn_frame *frame, tn_tensor *results, size_t count) {
    bool succeeded = frame->cx && frame->cx->rt.status == TN_OK;
    for (size_t i = 0; succeeded && i < count; i++)
        tn_hold(results[i].node);
    tn_status status = tn_leave_status(frame);
    for (size_t i = 0; results && i < count; i++)
        results[i] = succeeded ? tn_publish(results[i].node) : tn_failed(frame->cx);
    return status;
}
