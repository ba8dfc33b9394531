/* Choosing what is on the tape. */
#include "grad/basic.h"

static tn_tensor track(tn_context *cx, tn_tensor t) {
    tn_dtype dtype = tn_array_of(t)->dtype;
    if (!tn_check_differentiable(cx, dtype))
        return TN_NONE;
    tn_tensor copy = tn_convert(cx, t, dtype);
    if (cx->rt.status == TN_OK)
        tn_node_of(copy)->tracked = tn_node_of(copy)->storage->tracked = true;
    return copy;
}

tn_tensor tn_track(tn_tensor t) {
    tn_frame frame;
    return tn_leave(&frame, tn_enter(&frame, __func__, &t, 1) ? track(frame.cx, t) : TN_NONE);
}

tn_tensor tn_detach(tn_tensor t) {
    tn_frame frame;
    tn_node *view = tn_enter(&frame, __func__, &t, 1) ? tn_node_new(frame.cx) : NULL;
    if (view) {
        view->array = *tn_array_of(t);
        tn_node_share(view, t.node);
    }
    return tn_leave(&frame, view ? tn_handle(view) : TN_NONE);
}

bool tn_is_tracked(tn_tensor t) {
    return tn_is_valid(t) && tn_node_of(t)->tracked;
}

bool tn_set_recording(tn_context *cx, bool recording) {
    if (!cx)
        return false;
    bool before = cx->recording;
    cx->recording = recording;
    return before;
}

tn_status tn_set_hook(tn_tensor t, tn_hook *hook, void *user) {
    tn_frame frame;
    if (tn_enter_anyway(&frame, __func__, t)) {
        tn_node *node = t.node;
        if (!node->tracked && !node->parameter) {
            tn_raise(&frame.cx->rt, TN_ERROR_GRADIENT,
                     "the tensor is not tracked, so it gets no gradient");
        } else {
            node->hook = hook;
            node->hook_user = user;
        }
    }
    return tn_leave_status(&frame);
}
