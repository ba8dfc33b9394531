#include "grad/tape.h"

#include "grad/basic.h"
#include "grad/watch.h"

#include <string.h>

/* Memory that can change unseen is replaced by a copy, which is on the tape if the original is. */
static tn_node *stable(tn_context *cx, tn_tensor input) {
    if (!tn_node_of(input)->storage->exposed)
        return input.node;
    tn_tensor copy = tn_run_op(cx, &tn_saved_copy_op, &input, 1, NULL, 0);
    return cx->rt.status ? NULL : copy.node;
}

void tn_record_op(const tn_call *call, size_t size) {
    tn_context *cx = call->cx;
    tn_node *output = call->output.node;
    uint32_t reads = 0;
    for (size_t i = 0; i < call->count; i++) {
        const tn_node *input = call->inputs[i].node;
        if (TN_UNLIKELY(input->serial != call->inputs[i].serial)) {
            tn_reject(cx, call->inputs[i]);
            return;
        }
        reads |= input->tracked && call->op->derive ? tn_reads_of(call->op, i) : 0;
    }
    size_t header = (sizeof(tn_record) + call->count * sizeof(tn_edge) + 15) & ~(size_t)15;
    tn_record *record = tn_allocate(&cx->rt, size > TN_LARGEST_BLOCK ? SIZE_MAX : header + size);
    if (!record)
        return;
    *record = (tn_record){call->op,
                          0,
                          header + size,
                          size,
                          output->storage->version,
                          size ? (char *)record + header : call->attributes};
    if (size)
        memcpy((char *)record + header, call->attributes, size);
    output->record = record;
    output->tracked = true;
    output->readers += (reads & TN_READS_OUTPUT) != 0;
    output->storage->tracked |= !output->view;
    for (; record->count < call->count; record->count++) {
        bool saved = tn_reads_input(reads, record->count);
        tn_node *node =
            saved ? stable(cx, call->inputs[record->count]) : call->inputs[record->count].node;
        if (!node)
            return;
        node->references++;
        node->readers += saved;
        record->edges[record->count] =
            (tn_edge){node, saved ? node->storage->version : 0, saved, node->tracked};
    }
}

bool tn_replay_start(tn_replay *replay, tn_node *node) {
    const tn_record *record = node->record;
    size_t count = record->count;
    tn_tensor *inputs = replay->few_tensors;
    replay->needed = replay->few_needed;
    replay->heap_bytes = 0;
    if (count > TN_LENGTH(replay->few_needed)) {
        replay->heap_bytes = count * (2 * sizeof(tn_tensor) + sizeof(bool));
        inputs = tn_allocate(&node->cx->rt, replay->heap_bytes);
        if (!inputs)
            return false;
        replay->needed = (bool *)(inputs + 2 * count);
    }
    replay->inputs = inputs;
    replay->results = inputs + count;
    replay->call =
        (tn_call){node->cx, record->op, inputs, count, record->attributes, tn_handle(node)};
    for (size_t i = 0; i < count; i++) {
        inputs[i] = tn_handle(record->edges[i].node);
        replay->results[i] = TN_NONE;
        replay->needed[i] = false;
    }
    return true;
}

void tn_replay_finish(tn_replay *replay) {
    if (replay->heap_bytes)
        tn_release(&replay->call.cx->rt, replay->inputs, replay->heap_bytes);
}

bool tn_replay_check(const tn_replay *replay) {
    tn_runtime *rt = &replay->call.cx->rt;
    const tn_node *output = replay->call.output.node;
    const tn_record *record = output->record;
    const char *name = record->op->name;
    if (!record->op->derive)
        return TN_DENY(rt, TN_ERROR_GRADIENT, "%s has no derivative", name);
    uint32_t reads = 0;
    for (size_t i = 0; i < record->count; i++)
        reads |= replay->needed[i] ? tn_reads_of(record->op, i) : 0;
    for (size_t i = 0; i < record->count; i++) {
        const tn_edge *edge = &record->edges[i];
        if (tn_reads_input(reads, i) && edge->node->storage->version != edge->version)
            return TN_DENY(rt, TN_ERROR_GRADIENT,
                           "input %zu of %s, of shape %s, was changed after the op ran, and the "
                           "derivative needs it",
                           i, name, TN_TEXT(&edge->node->array.shape));
    }
    if ((reads & TN_READS_OUTPUT) && output->storage->version != record->version)
        return TN_DENY(rt, TN_ERROR_GRADIENT,
                       "the result of %s was changed after the op ran, and the derivative needs it",
                       name);
    return true;
}

TN_INLINE tn_tensor conform(const tn_replay *replay, size_t input, tn_tensor gradient) {
    const tn_call *call = &replay->call;
    tn_tensor result = replay->results[input];
    const tn_array *wanted = tn_array_of(call->inputs[input]);
    if (!tn_accept(call->cx, &result, 1))
        return result;
    if (!tn_same_shape(tn_dims_of(result), &wanted->shape))
        return tn_refuse(call->cx, TN_ERROR_SHAPE,
                         "the derivative of %s gave shape %s for input %zu, which has shape %s",
                         call->op->name, TN_TEXT(tn_dims_of(result)), input,
                         TN_TEXT(&wanted->shape));
    result = tn_as_dtype(call->cx, result, wanted->dtype);
    if (call->op->kind == TN_OP_FIRST_ORDER && call->cx->recording)
        return tn_end_of_orders(call, result, gradient);
    return result;
}

tn_status tn_replay_derive(tn_replay *replay, tn_tensor gradient) {
    const tn_call *call = &replay->call;
    tn_context *cx = call->cx;
    const char *outer = cx->deriving;
    tn_stopwatch stopwatch = {0};
    if (TN_UNLIKELY(cx->watching))
        stopwatch = tn_watch_start(cx);
    cx->deriving = call->op->name;
    tn_after_callback(cx, call->op->derive(call, gradient, replay->needed, replay->results),
                      call->op->name);
    for (size_t i = 0; i < call->count && cx->rt.status == TN_OK; i++) {
        if (!replay->needed[i])
            replay->results[i] = TN_NONE;
        else if (!tn_is_none(replay->results[i]))
            replay->results[i] = conform(replay, i, gradient);
    }
    for (size_t i = 0; TN_UNLIKELY(cx->anomaly_mode) && i < call->count; i++)
        if (!tn_is_none(replay->results[i]))
            tn_watch_values(cx, call->op->name, replay->results[i]);
    cx->deriving = outer;
    if (TN_UNLIKELY(stopwatch.running))
        tn_watch_stop(cx, stopwatch, call->op->name, true);
    return cx->rt.status;
}
