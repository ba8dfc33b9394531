/* Several element-wise functions in one pass, into a new tensor or an existing one. */
#include "ops/ops.h"

typedef struct {
    tn_stage stages[TN_MAX_STEPS];
    int count;
} chain;

static bool plan_chain(tn_context *cx, chain *plan, const tn_tensor *operands, size_t operand_count,
                       const tn_step *steps, size_t count) {
    if (count < 1 || count > TN_MAX_STEPS)
        return TN_DENY(&cx->rt, TN_ERROR_ARGUMENT, "%zu steps are not between 1 and %d", count,
                       TN_MAX_STEPS);
    if (!tn_require(cx, steps, "steps"))
        return false;
    plan->count = (int)count;
    for (size_t i = 0; i < count; i++) {
        size_t given = i == 0 ? operand_count : 1;
        if ((unsigned)steps[i].function >= TN_FN_COUNT)
            return TN_DENY(&cx->rt, TN_ERROR_ARGUMENT, "step %zu: %d is not a function", i,
                           (int)steps[i].function);
        const tn_signature *signature = &tn_signatures[steps[i].function];
        if (signature->operands != given)
            return TN_DENY(&cx->rt, TN_ERROR_ARGUMENT, "step %zu: %s takes %d operands, not %zu", i,
                           signature->name, signature->operands, given);
        if (i == 0 ? tn_plan_function(cx, plan->stages, steps, operands)
                   : tn_plan_stage(&cx->rt, &plan->stages[i], &steps[i],
                                   &(tn_dtype){plan->stages[i - 1].result}))
            return false;
    }
    return true;
}

static tn_status check_chain(const tn_call *call, tn_array *output) {
    const chain *plan = call->attributes;
    output->dtype = plan->stages[plan->count - 1].result;
    return TN_OK;
}

static tn_status run_chain(const tn_call *call, const tn_array *output) {
    const chain *plan = call->attributes;
    (void)output;
    return tn_run_stages(call, plan->stages, plan->count);
}

/* Never recorded, so it needs no derivative. */
static const tn_op chain_op = {.name = "tn_chain", .check = check_chain, .run = run_chain};

static tn_tensor map(const char *name, const tn_tensor *operands, size_t operand_count,
                     const tn_step *steps, size_t count) {
    tn_frame frame;
    chain plan;
    if (!tn_enter(&frame, name, operands, operand_count) ||
        !plan_chain(frame.cx, &plan, operands, operand_count, steps, count))
        return tn_leave(&frame, TN_NONE);
    if (!tn_would_record(frame.cx, operands, operand_count))
        return tn_leave(&frame, tn_run_op(frame.cx, &chain_op, operands, operand_count, &plan, 0));
    tn_tensor result = tn_pointwise(frame.cx, steps, operands);
    for (size_t i = 1; i < count; i++) {
        result = tn_pointwise(frame.cx, &steps[i], &result);
        tn_release_since(frame.cx, frame.mark, result.node);
    }
    return tn_leave(&frame, result);
}

tn_tensor tn_map(const tn_tensor *operands, size_t operand_count, const tn_step *steps,
                 size_t count) {
    return map(__func__, operands, operand_count, steps, count);
}

tn_tensor tn_chain(tn_tensor t, const tn_step *steps, size_t count) {
    return map(__func__, &t, 1, steps, count);
}

static void overwrite(tn_context *cx, tn_tensor destination, const tn_tensor *operands,
                      const chain *plan) {
    const tn_array *sources[TN_MAX_OPERANDS];
    for (int i = 0; i < plan->stages->operands; i++)
        sources[i] = tn_safe_source(cx, tn_array_of(destination), operands[i]);
    if (cx->rt.status == TN_OK &&
        tn_core_map(&cx->rt, tn_array_of(destination), sources, plan->stages, plan->count) == TN_OK)
        tn_node_of(destination)->storage->version++;
}

static tn_status map_into(const char *name, tn_tensor destination, const tn_tensor *operands,
                          size_t operand_count, const tn_step *steps, size_t count) {
    tn_frame frame;
    chain plan;
    tn_context *cx = tn_find_context(&destination, 1);
    cx = cx ? cx : tn_find_context(operands, operand_count);
    if (tn_enter_context(&frame, name, cx) && tn_accept(cx, &destination, 1) &&
        tn_accept(cx, operands, operand_count) &&
        plan_chain(cx, &plan, operands, operand_count, steps, count) &&
        !tn_check_same_shape(&cx->rt, tn_dims_of(destination), tn_dims_of(operands[0])) &&
        tn_check_write(cx, destination, operands, operand_count))
        overwrite(cx, destination, operands, &plan);
    return tn_leave_status(&frame);
}

tn_status tn_map_into(tn_tensor destination, const tn_tensor *operands, size_t operand_count,
                      const tn_step *steps, size_t count) {
    return map_into(__func__, destination, operands, operand_count, steps, count);
}

tn_status tn_update(tn_tensor t, tn_function function, tn_tensor other) {
    if ((unsigned)function < TN_FN_COUNT && tn_signatures[function].scalars > 0)
        return tn_fail(tn_context_of(t), TN_ERROR_ARGUMENT,
                       "tn_update: %s takes C scalars; use tn_map_into",
                       tn_signatures[function].name);
    return map_into(__func__, t, (const tn_tensor[]){t, other}, tn_is_none(other) ? 1 : 2,
                    &(tn_step){function, 0, 0}, 1);
}
