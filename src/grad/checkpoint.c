/* Checkpointing: one record stands for all that a function computed, and its derivative runs the
 * function again. */
#include "core/copy.h"
#include "grad/basic.h"
#include "grad/plan.h"

#include <string.h>

/* The op's inputs are the function's `count` arguments, and then the tracked tensors that it
 * reached by other ways. */
typedef struct {
    tn_callback *function;
    void *user;
    size_t count;
    tn_generator generator;
} segment;

static tn_tensor call_function(tn_context *cx, const segment *s, const tn_tensor *inputs) {
    tn_tensor output = TN_NONE;
    if (tn_after_callback(cx, s->function(s->user, inputs, s->count, &output),
                          "the checkpointed function") ||
        !tn_accept(cx, &output, 1))
        return tn_failed(cx);
    return output;
}

static tn_tensor recompute(const tn_call *call) {
    tn_context *cx = call->cx;
    const segment *s = call->attributes;
    tn_generator generator = cx->generator;
    bool recording = tn_set_recording(cx, true);
    cx->generator = s->generator;
    tn_tensor again = call_function(cx, s, call->inputs);
    cx->generator = generator;
    cx->recording = recording;

    const tn_array *first = tn_array_of(call->output);
    const tn_array *second = tn_array_of(again);
    if (cx->rt.status == TN_OK && !tn_is_dense(second))
        second = tn_array_of(tn_snapshot(cx, second, second->dtype));
    if (cx->rt.status == TN_OK &&
        (first->dtype != second->dtype || !tn_same_shape(&first->shape, &second->shape) ||
         memcmp(first->data, second->data, tn_node_of(call->output)->storage->bytes) != 0))
        tn_raise(&cx->rt, TN_ERROR_GRADIENT,
                 "a checkpointed function gave another result the second time; something that it "
                 "reads has changed");
    return again;
}

/* The function gets the tape's copy of a wrapped argument, but finds other tensors themselves. */
static tn_node *as_reached(const tn_call *call, size_t input) {
    tn_node *node = call->inputs[input].node;
    bool replaced = input >= ((const segment *)call->attributes)->count && node->record &&
                    node->record->op == &tn_saved_copy_op;
    return replaced ? node->record->edges[0].node : node;
}

static tn_status derive(const tn_call *call, tn_tensor gradient, const bool *needed,
                        tn_tensor *results) {
    tn_context *cx = call->cx;
    tn_plan plan = tn_plan_start(cx, cx->serial + 1);
    tn_tensor again = recompute(call);
    for (size_t i = 0; i < call->count; i++)
        if (needed[i])
            tn_plan_target(&plan, as_reached(call, i));
    tn_entry *root = tn_plan_root(&plan, again.node);
    if (root)
        tn_accumulate(cx, &root->value, gradient);
    tn_sweep_backward(&plan);
    for (size_t i = 0; i < call->count && cx->rt.status == TN_OK; i++) {
        tn_entry *entry = needed[i] ? tn_plan_find(&plan, as_reached(call, i)) : NULL;
        if (!entry || !entry->value)
            continue;
        /* A tensor that is passed twice gets its whole gradient the first time. */
        results[i] = tn_plan_result(&plan, entry->node);
        tn_drop(entry->value);
        entry->value = NULL;
    }
    tn_plan_finish(&plan);
    return cx->rt.status;
}

static const tn_op checkpoint_op = {
    .name = "tn_checkpoint", .derive = derive, .kind = TN_OP_GENERAL};

/* Records `output` as coming from the arguments and from the older nodes in the plan. */
static void record_segment(const tn_plan *plan, const segment *s, const tn_tensor *arguments,
                           tn_tensor output) {
    tn_context *cx = plan->cx;
    size_t capacity = s->count + plan->count;
    tn_tensor *inputs = tn_allocate_many(&cx->rt, capacity, sizeof *inputs);
    if (!inputs)
        return;
    size_t count = s->count;
    memcpy(inputs, arguments, count * sizeof *inputs);
    for (size_t i = 0; i < plan->count; i++) {
        tn_node *node = plan->entries[i].node;
        if (node->order >= plan->floor && node->parameter)
            tn_raise(&cx->rt, TN_ERROR_GRADIENT,
                     "a checkpointed function must not make parameters");
        else if (node->order < plan->floor && !plan->entries[i].target)
            inputs[count++] = tn_handle(node);
    }
    if (cx->rt.status == TN_OK && tn_accept(cx, inputs, count) &&
        tn_would_record(cx, inputs, count))
        tn_record_op(&(tn_call){cx, &checkpoint_op, inputs, count, s, output}, sizeof *s);
    tn_release(&cx->rt, inputs, capacity * sizeof *inputs);
}

static tn_tensor checkpoint(tn_context *cx, const segment *s, const tn_tensor *inputs) {
    tn_plan plan = tn_plan_start(cx, cx->serial + 1);
    tn_tensor result = call_function(cx, s, inputs);
    tn_tensor output = tn_snapshot(cx, tn_array_of(result), tn_array_of(result)->dtype);
    if (cx->rt.status || !tn_would_record(cx, &result, 1) || !tn_accept(cx, inputs, s->count))
        return output;
    for (size_t i = 0; i < s->count; i++)
        tn_plan_target(&plan, inputs[i].node);
    if (tn_plan_root(&plan, result.node))
        record_segment(&plan, s, inputs, output);
    tn_plan_finish(&plan);
    return output;
}

tn_tensor tn_checkpoint(tn_callback *function, void *user, const tn_tensor *inputs, size_t count) {
    tn_frame frame;
    if (!tn_enter(&frame, __func__, inputs, count))
        return tn_leave(&frame, TN_NONE);
    if (!function)
        return tn_leave(&frame, tn_refuse(frame.cx, TN_ERROR_ARGUMENT, "`function` is NULL"));
    return tn_leave(
        &frame,
        checkpoint(frame.cx, &(segment){function, user, count, frame.cx->generator}, inputs));
}
