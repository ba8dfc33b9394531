#include "grad/plan.h"

#include "grad/basic.h"

#include <string.h>

static bool grow(tn_plan *plan) {
    size_t capacity = plan->capacity ? 2 * plan->capacity : 16;
    tn_entry *entries = tn_allocate_many(&plan->cx->rt, capacity, sizeof *entries);
    if (!entries)
        return false;
    if (plan->entries)
        memcpy(entries, plan->entries, plan->count * sizeof *entries);
    tn_release(&plan->cx->rt, plan->entries, plan->capacity * sizeof *entries);
    plan->entries = entries;
    plan->capacity = capacity;
    return true;
}

TN_INLINE tn_entry *entry_for(tn_plan *plan, tn_node *node) {
    tn_entry *entry = tn_plan_find(plan, node);
    if (entry)
        return entry;
    if (plan->count == plan->capacity && !grow(plan))
        return NULL;
    entry = &plan->entries[plan->count];
    *entry = (tn_entry){.node = node, .outer_slot = node->slot, .later = TN_NO_ENTRY};
    entry->target = plan->all_parameters && node->parameter && node->tracked;
    node->slot = plan->count++;
    return entry;
}

/* A callback may release any handle while the sweep runs, so the plan keeps its own references. */
static tn_entry *held_entry(tn_plan *plan, tn_node *node) {
    tn_entry *entry = plan->cx->rt.status ? NULL : entry_for(plan, node);
    if (entry && !entry->held) {
        entry->held = true;
        tn_hold(node);
    }
    return entry;
}

tn_entry *tn_plan_target(tn_plan *plan, tn_node *node) {
    tn_entry *entry = held_entry(plan, node);
    if (entry)
        entry->target = true;
    return entry;
}

/* Appends an entry whose inputs are all done, and returns the one that led to it. */
TN_INLINE size_t finish_entry(tn_plan *plan, size_t index) {
    tn_entry *entry = &plan->entries[index];
    size_t parent = entry->earlier;
    entry->needed |= entry->target;
    entry->earlier = plan->last;
    *(plan->last == TN_NO_ENTRY ? &plan->first : &plan->entries[plan->last].later) = index;
    plan->last = index;
    if (parent != TN_NO_ENTRY)
        plan->entries[parent].needed |= entry->needed;
    return parent;
}

/* Goes on through the inputs of an entry, and returns the first that is still to be searched, or
 * `index` if all are done. */
TN_INLINE size_t next_input(tn_plan *plan, size_t index) {
    const tn_entry *entry = &plan->entries[index];
    if (!tn_plan_enters(plan, entry))
        return index;
    const tn_record *record = entry->node->record;
    for (size_t i = entry->next_edge; i < record->count; i++) {
        tn_node *node = record->edges[i].node;
        if (!record->edges[i].tracked)
            continue;
        tn_entry *input = entry_for(plan, node);
        if (!input)
            return TN_NO_ENTRY;
        input->uses++;
        if (input->seen) {
            plan->entries[index].needed |= input->needed;
            continue;
        }
        input->seen = true;
        input->earlier = index;
        if (node->record) {
            plan->entries[index].next_edge = (uint32_t)i + 1;
            return node->slot;
        }
        finish_entry(plan, node->slot);
    }
    return index;
}

/* A depth-first search whose stack is threaded through the entries. */
tn_entry *tn_plan_root(tn_plan *plan, tn_node *node) {
    tn_entry *root = held_entry(plan, node);
    if (!root)
        return NULL;
    root->uses++;
    if (root->seen)
        return root;
    root->seen = true;
    root->earlier = TN_NO_ENTRY;
    for (size_t index = node->slot; index != TN_NO_ENTRY;) {
        size_t next = next_input(plan, index);
        index = next == index ? finish_entry(plan, index) : next;
    }
    return plan->cx->rt.status ? NULL : &plan->entries[node->slot];
}

static tn_tensor copy_of_value(tn_context *cx, const tn_entry *entry) {
    const tn_array *like = &entry->node->array;
    return tn_convert(
        cx, entry->value ? tn_handle(entry->value) : tn_constant(cx, like->dtype, &like->shape, 0),
        like->dtype);
}

void tn_plan_isolate(tn_plan *plan, tn_entry *entry) {
    tn_context *cx = plan->cx;
    if (entry->value && tn_is_exclusive(entry->value) && tn_is_dense(&entry->value->array))
        return;
    uint64_t mark = cx->serial;
    tn_tensor copy = copy_of_value(cx, entry);
    tn_drop(entry->value);
    entry->value = cx->rt.status ? NULL : tn_hold(copy.node);
    tn_release_since(cx, mark, NULL);
}

tn_tensor tn_plan_result(tn_plan *plan, const tn_node *node) {
    if (plan->cx->rt.status)
        return tn_failed(plan->cx);
    tn_entry *entry = tn_plan_find(plan, node);
    tn_plan_isolate(plan, entry);
    return entry->value ? tn_publish(tn_hold(entry->value)) : tn_failed(plan->cx);
}

void tn_plan_finish(tn_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        plan->entries[i].node->slot = plan->entries[i].outer_slot;
    for (size_t i = 0; i < plan->count; i++) {
        tn_drop(plan->entries[i].value);
        if (plan->entries[i].held)
            tn_drop(plan->entries[i].node);
    }
    tn_release(&plan->cx->rt, plan->entries, plan->capacity * sizeof *plan->entries);
}

bool tn_check_scalar(tn_context *cx, tn_tensor t) {
    const tn_array *array = tn_array_of(t);
    if (tn_count(&array->shape) != 1)
        tn_raise(&cx->rt, TN_ERROR_SHAPE, "shape %s is not a scalar; use tn_sum or tn_mean",
                 TN_TEXT(&array->shape));
    else if (!tn_is_float(array->dtype))
        tn_raise(&cx->rt, TN_ERROR_DTYPE, "the scalar is %s, not a real float",
                 tn_dtype_name(array->dtype));
    return cx->rt.status == TN_OK;
}
