/* Forward mode, from the reverse-mode rules: no op has a second one. */
#include "grad/basic.h"
#include "grad/plan.h"

/* An op on the tape, with replay.needed marking the inputs that have a tangent. */
typedef struct {
    tn_plan *plan;
    tn_replay replay;
    tn_node **sum; /* the output's tangent */
} forward_step;

static tn_tensor tangent_of(const forward_step *step, size_t input) {
    return tn_handle(tn_plan_find(step->plan, step->replay.call.inputs[input].node)->value);
}

static void add_term(const forward_step *step, tn_tensor term) {
    const tn_call *call = &step->replay.call;
    tn_accumulate(call->cx, step->sum,
                  tn_as_dtype(call->cx, term, tn_array_of(call->output)->dtype));
}

static void reapply(const forward_step *step, const tn_tensor *inputs, size_t count) {
    const tn_call *call = &step->replay.call;
    size_t size = tn_node_of(call->output)->record->attribute_bytes;
    if (call->cx->rt.status == TN_OK && tn_accept(call->cx, inputs, count))
        add_term(step, tn_run_op(call->cx, call->op, inputs, count, call->attributes, size));
}

static void through_linear(forward_step *step) {
    const tn_call *call = &step->replay.call;
    tn_tensor *inputs = step->replay.results;
    for (size_t i = 0; i < call->count; i++) {
        /* Integers that the derivative reads are indices; any others are constant terms. */
        bool fixed = tn_is_exact(tn_array_of(call->inputs[i])->dtype) &&
                     tn_node_of(call->output)->record->edges[i].saved;
        inputs[i] = step->replay.needed[i] ? tangent_of(step, i)
                    : fixed                ? call->inputs[i]
                                           : tn_like(call->inputs[i], 0);
    }
    /* What a view can be depends on the strides, so it gets a tangent that allows every view. */
    if (!call->op->run && !tn_is_dense(tn_array_of(inputs[0])))
        inputs[0] = tn_convert(call->cx, inputs[0], tn_array_of(inputs[0])->dtype);
    reapply(step, inputs, call->count);
}

/* d(a b + c) = (da b + dc) + a db */
static void through_bilinear(const forward_step *step) {
    const tn_call *call = &step->replay.call;
    const bool *moves = step->replay.needed;
    bool adds = call->count > 2 && moves[2];
    tn_tensor addend = adds ? tangent_of(step, 2) : TN_NONE;
    if (moves[0])
        reapply(step, (const tn_tensor[]){tangent_of(step, 0), call->inputs[1], addend},
                adds ? 3 : 2);
    if (moves[1])
        reapply(step, (const tn_tensor[]){call->inputs[0], tangent_of(step, 1), addend},
                adds && !moves[0] ? 3 : 2);
    if (!moves[0] && !moves[1])
        reapply(
            step,
            (const tn_tensor[]){tn_like(call->inputs[0], 0), tn_like(call->inputs[1], 0), addend},
            3);
}

/* A diagonal, real Jacobian is its own transpose. */
static void through_pointwise(forward_step *step) {
    tn_replay *replay = &step->replay;
    tn_replay single;
    if (!tn_replay_start(&single, replay->call.output.node))
        return;
    for (size_t i = 0; i < replay->call.count && replay->call.cx->rt.status == TN_OK; i++) {
        single.needed[i] = replay->needed[i];
        single.results[i] = TN_NONE;
        if (single.needed[i] && tn_replay_derive(&single, tangent_of(step, i)) == TN_OK &&
            !tn_is_none(single.results[i]))
            add_term(step, single.results[i]);
        single.needed[i] = false;
    }
    tn_replay_finish(&single);
}

/* The rule maps u to J^T u, linearly, so its own reverse sweep maps the tangents to J t. */
static void through_transpose(forward_step *step) {
    tn_replay *replay = &step->replay;
    tn_context *cx = replay->call.cx;
    tn_plan plan = tn_plan_start(cx, cx->serial + 1);
    tn_tensor probe = tn_like(replay->call.output, 0);
    if (cx->rt.status)
        return;
    tn_node_of(probe)->tracked = true;
    tn_plan_target(&plan, probe.node);
    bool recording = cx->recording;
    cx->recording = true;
    if (cx->rt.status == TN_OK)
        tn_replay_derive(replay, probe);
    cx->recording = recording;
    /* The inner plan takes over the nodes' slots, so the tangents are looked up first. */
    tn_tensor *tangents = replay->inputs;
    for (size_t i = 0; i < replay->call.count; i++)
        tangents[i] = replay->needed[i] ? tangent_of(step, i) : TN_NONE;
    for (size_t i = 0; i < replay->call.count; i++) {
        tn_entry *root =
            tn_is_none(replay->results[i]) ? NULL : tn_plan_root(&plan, replay->results[i].node);
        if (root && !tn_is_none(tangents[i]))
            tn_accumulate(cx, &root->value, tangents[i]);
    }
    if (tn_sweep_backward(&plan) == TN_OK && plan.entries[0].value)
        add_term(step, tn_handle(plan.entries[0].value));
    tn_plan_finish(&plan);
}

static bool is_real_throughout(const tn_call *call) {
    tn_dtype dtype = tn_array_of(call->output)->dtype;
    for (size_t i = 0; i < call->count; i++)
        if (tn_array_of(call->inputs[i])->dtype != dtype &&
            !tn_is_exact(tn_array_of(call->inputs[i])->dtype))
            return false;
    return !tn_is_complex(dtype);
}

static void take_from_inputs(tn_plan *plan, tn_entry *entry) {
    const tn_record *record = entry->node->record;
    forward_step step = {.plan = plan, .sum = &entry->value};
    if (!tn_replay_start(&step.replay, entry->node))
        return;
    bool any = false;
    for (size_t i = 0; i < record->count; i++) {
        step.replay.needed[i] =
            record->edges[i].tracked && tn_plan_find(plan, record->edges[i].node)->value;
        any |= step.replay.needed[i];
    }
    if (any && tn_replay_check(&step.replay)) {
        if (record->op->kind == TN_OP_LINEAR)
            through_linear(&step);
        else if (record->op->kind == TN_OP_BILINEAR && (record->count == 2 || record->count == 3))
            through_bilinear(&step);
        else if (record->op->kind == TN_OP_POINTWISE && is_real_throughout(&step.replay.call))
            through_pointwise(&step);
        else
            through_transpose(&step);
    }
    tn_replay_finish(&step.replay);
}

tn_status tn_sweep_forward(tn_plan *plan) {
    tn_context *cx = plan->cx;
    cx->sweeps++;
    for (size_t i = plan->first; i != TN_NO_ENTRY && cx->rt.status == TN_OK;
         i = plan->entries[i].later) {
        tn_entry *entry = &plan->entries[i];
        if (!entry->needed || !tn_plan_enters(plan, entry))
            continue;
        uint64_t mark = cx->serial;
        take_from_inputs(plan, entry);
        tn_release_since(cx, mark, NULL);
        const tn_record *record = entry->node->record;
        for (size_t j = 0; j < record->count; j++) {
            tn_entry *input =
                record->edges[j].tracked ? tn_plan_find(plan, record->edges[j].node) : NULL;
            if (input && --input->uses == 0) {
                tn_drop(input->value);
                input->value = NULL;
            }
        }
    }
    cx->sweeps--;
    return cx->rt.status;
}
