/* Reverse mode. */
#include "grad/basic.h"
#include "grad/plan.h"

static void run_hook(tn_context *cx, tn_entry *entry) {
    const tn_array *like = &entry->node->array;
    /* The hook gets a copy that it may write to, since one gradient can serve several inputs. */
    tn_tensor gradient = tn_convert(cx, tn_handle(entry->value), like->dtype);
    if (cx->rt.status ||
        tn_after_callback(cx, entry->node->hook(entry->node->hook_user, &gradient), "a hook") ||
        !tn_accept(cx, &gradient, 1))
        return;
    if (!tn_same_shape(tn_dims_of(gradient), &like->shape))
        tn_raise(&cx->rt, TN_ERROR_SHAPE,
                 "a hook replaced a gradient of shape %s by one of shape %s", TN_TEXT(&like->shape),
                 TN_TEXT(tn_dims_of(gradient)));
    tn_drop(entry->value);
    entry->value = NULL;
    tn_accumulate(cx, &entry->value, tn_convert(cx, gradient, like->dtype));
}

static void pass_to_inputs(tn_plan *plan, const tn_entry *entry) {
    const tn_record *record = entry->node->record;
    tn_replay replay;
    if (!tn_replay_start(&replay, entry->node))
        return;
    bool any = false;
    for (size_t i = 0; i < record->count; i++) {
        replay.needed[i] =
            record->edges[i].tracked && tn_plan_find(plan, record->edges[i].node)->needed;
        any |= replay.needed[i];
    }
    plan->cx->spent = entry->target ? NULL : entry->value;
    if (any && tn_replay_check(&replay) &&
        tn_replay_derive(&replay, tn_handle(entry->value)) == TN_OK)
        for (size_t i = 0; i < record->count; i++)
            if (!tn_is_none(replay.results[i]))
                tn_accumulate(plan->cx, &tn_plan_find(plan, record->edges[i].node)->value,
                              replay.results[i]);
    plan->cx->spent = NULL;
    tn_replay_finish(&replay);
}

tn_status tn_sweep_backward(tn_plan *plan) {
    tn_context *cx = plan->cx;
    cx->sweeps++;
    for (size_t i = plan->last; i != TN_NO_ENTRY && cx->rt.status == TN_OK;
         i = plan->entries[i].earlier) {
        tn_entry *entry = &plan->entries[i];
        if (!entry->value || !entry->needed || entry->node->order < plan->floor ||
            (entry->target && !entry->node->record && !entry->node->hook))
            continue;
        uint64_t mark = cx->serial;
        if (entry->node->hook)
            run_hook(cx, entry);
        if (entry->node->record && cx->rt.status == TN_OK)
            pass_to_inputs(plan, entry);
        tn_release_since(cx, mark, NULL);
        if (!entry->target) {
            tn_drop(entry->value);
            entry->value = NULL;
        }
    }
    cx->sweeps--;
    return cx->rt.status;
}
