/* The one path by which every op is checked, allocated, run and recorded. */
#include "grad/tape.h"
#include "grad/watch.h"

TN_INLINE bool prepare_output(const tn_call *call, tn_node *node) {
    tn_context *cx = call->cx;
    const tn_node *first = tn_node_of(call->inputs[0]);
    if (call->op->run) {
        node->array.dtype = first->array.dtype;
        tn_copy_shape(&node->array.shape, &first->array.shape);
    } else {
        node->array = first->array;
        tn_node_share(node, first);
    }
    if (call->op->check && tn_after_callback(cx, call->op->check(call, &node->array), "check"))
        return false;
    return !call->op->run || tn_node_allocate(cx, node);
}

TN_INLINE tn_tensor run_op(tn_call *call, size_t size) {
    tn_context *cx = call->cx;
    tn_node *node = tn_node_new(cx);
    if (!node)
        return tn_failed(cx);
    tn_tensor output = tn_handle(node);
    bool recording = cx->recording;
    cx->recording = false;
    /* The extra reference keeps the header safe from a callback that ends a scope around it. */
    tn_hold(node);
    if (prepare_output(call, node) && call->op->run) {
        call->output = output;
        tn_after_callback(cx, call->op->run(call, &node->array), "run");
    }
    cx->recording = recording;
    call->output = output;
    if (TN_UNLIKELY(node->serial != output.serial)) {
        tn_drop(node);
        return tn_refuse(cx, TN_ERROR_STALE, "the op released its own output");
    }
    node->references--;
    node->readers--;
    if (cx->rt.status == TN_OK && tn_would_record(cx, call->inputs, call->count) &&
        !tn_is_exact(node->array.dtype))
        tn_record_op(call, size);
    return cx->rt.status ? tn_failed(cx) : output;
}

static TN_COLD tn_tensor run_watched(tn_call *call, size_t size) {
    tn_stopwatch stopwatch = tn_watch_start(call->cx);
    tn_tensor result = run_op(call, size);
    tn_watch_stop(call->cx, stopwatch, call->op->name, false);
    if (call->cx->anomaly_mode && call->op->run)
        tn_watch_values(call->cx, call->op->name, result);
    return call->cx->rt.status ? tn_failed(call->cx) : result;
}

tn_tensor tn_run_op(tn_context *cx, const tn_op *op, const tn_tensor *inputs, size_t count,
                    const void *attributes, size_t size) {
    tn_call call = {cx, op, inputs, count, attributes, TN_NONE};
    if (TN_UNLIKELY(cx->rt.status))
        return tn_failed(cx);
    return TN_UNLIKELY(cx->watching) ? run_watched(&call, size) : run_op(&call, size);
}

tn_tensor tn_apply(const tn_op *op, const tn_tensor *inputs, size_t count, const void *attributes,
                   size_t size) {
    tn_frame frame;
    bool ready = tn_enter(&frame, op && op->name ? op->name : __func__, inputs, count) &&
                 tn_require(frame.cx, op, "op") && tn_require(frame.cx, op->name, "op->name") &&
                 (size == 0 || tn_require(frame.cx, attributes, "attributes"));
    return tn_leave(&frame,
                    ready ? tn_run_op(frame.cx, op, inputs, count, attributes, size) : TN_NONE);
}
