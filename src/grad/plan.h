/* The part of the tape between some roots and some targets, in an order fit for a sweep. Sweeps may
 * run inside one another, so all that they know of a node is in their own plan. */
#ifndef TN_GRAD_PLAN_H
#define TN_GRAD_PLAN_H

#include "grad/tape.h"

#define TN_NO_ENTRY SIZE_MAX

typedef struct {
    tn_node *node;
    tn_node *value;    /* a reference to its gradient or tangent so far, or NULL for zero */
    size_t outer_slot; /* what node->slot was before this plan */
    size_t earlier;    /* the entry before it in order; during the search, the one that led here */
    size_t later;
    uint32_t next_edge;
    uint32_t uses; /* by other entries */
    bool target;
    bool held; /* the plan has a reference to the node */
    bool seen;
    bool needed; /* it is a target or depends on one */
} tn_entry;

typedef struct {
    tn_context *cx;
    tn_entry *entries;
    size_t count;
    size_t capacity;
    size_t first; /* in order: every node comes after its inputs */
    size_t last;
    uint64_t floor;      /* the search does not look behind nodes older than this */
    bool all_parameters; /* every parameter that is reached is a target */
} tn_plan;

TN_INLINE tn_plan tn_plan_start(tn_context *cx, uint64_t floor) {
    return (tn_plan){cx, NULL, 0, 0, TN_NO_ENTRY, TN_NO_ENTRY, floor, false};
}

/* Entries move when the plan grows. */
TN_INLINE tn_entry *tn_plan_find(const tn_plan *plan, const tn_node *node) {
    return node->slot < plan->count && plan->entries[node->slot].node == node
               ? &plan->entries[node->slot]
               : NULL;
}

/* Targets come first, then the roots. Both return NULL after an error. */
tn_entry *tn_plan_target(tn_plan *plan, tn_node *node);
tn_entry *tn_plan_root(tn_plan *plan, tn_node *node);

/* Whether the sweeps go through the entry's record. */
TN_INLINE bool tn_plan_enters(const tn_plan *plan, const tn_entry *entry) {
    return entry->node->record && entry->node->order >= plan->floor;
}

/* Passes values from the last entry to the first. Only the targets keep theirs. */
tn_status tn_sweep_backward(tn_plan *plan);

/* Passes values from the first entry to the last. Only the roots keep theirs. */
tn_status tn_sweep_forward(tn_plan *plan);

/* Makes the entry's value a dense one that nothing else refers to, with zeros for none. */
void tn_plan_isolate(tn_plan *plan, tn_entry *entry);

/* The same as a new temporary. It can be asked for more than once. */
tn_tensor tn_plan_result(tn_plan *plan, const tn_node *node);

void tn_plan_finish(tn_plan *plan);

/* A real tensor of one element. */
bool tn_check_scalar(tn_context *cx, tn_tensor t);

#endif
