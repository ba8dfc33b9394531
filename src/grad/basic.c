#include "grad/basic.h"

#include "core/copy.h"
#include "core/map.h"

tn_status tn_pass_gradient(const tn_call *call, tn_tensor gradient, const bool *needed,
                           tn_tensor *results) {
    (void)needed;
    for (size_t i = 0; i < call->count; i++)
        results[i] = gradient;
    return TN_OK;
}

static tn_status check_cast(const tn_call *call, tn_array *output) {
    output->dtype = *(const tn_dtype *)call->attributes;
    return TN_OK;
}

static tn_status run_copy(const tn_call *call, const tn_array *output) {
    tn_core_copy(&call->cx->rt, output, tn_array_of(call->inputs[0]));
    return TN_OK;
}

/* The sweep casts every gradient to the dtype of its input, which is all that a cast needs. */
static const tn_op cast_op = {"tn_cast",        check_cast,   run_copy,
                              tn_pass_gradient, TN_OP_LINEAR, TN_READS_NONE_AT_ALL};
const tn_op tn_saved_copy_op = {"tn_copy",        NULL,         run_copy,
                                tn_pass_gradient, TN_OP_LINEAR, TN_READS_NONE_AT_ALL};

tn_tensor tn_convert(tn_context *cx, tn_tensor t, tn_dtype dtype) {
    return tn_run_op(cx, &cast_op, &t, 1, &dtype, sizeof dtype);
}

static void add(tn_context *cx, const tn_array *out, const tn_array *a, const tn_array *b) {
    tn_stage stage;
    tn_plan_stage(&cx->rt, &stage, &(tn_step){TN_FN_ADD, 0, 0},
                  (const tn_dtype[]){a->dtype, b->dtype});
    tn_core_map(&cx->rt, out, (const tn_array *[]){a, b}, &stage, 1);
}

void tn_add_in_place(tn_context *cx, const tn_node *total, const tn_node *term) {
    add(cx, &total->array, &total->array, &term->array);
}

static tn_status run_sum(const tn_call *call, const tn_array *output) {
    const tn_array *terms[] = {tn_array_of(call->inputs[0]), tn_array_of(call->inputs[1])};
    tn_follow_order(&tn_node_of(call->output)->array, terms, 2);
    add(call->cx, output, terms[0], terms[1]);
    return TN_OK;
}

static const tn_op sum_op = {"tn_add",         NULL,         run_sum,
                             tn_pass_gradient, TN_OP_LINEAR, TN_READS_NONE_AT_ALL};

void tn_add_to_sum(tn_context *cx, tn_node **sum, tn_tensor term) {
    if (!cx->recording && !cx->anomaly_mode && *sum != term.node && tn_is_exclusive(*sum)) {
        tn_add_in_place(cx, *sum, term.node);
    } else {
        tn_tensor total =
            tn_run_op(cx, &sum_op, (const tn_tensor[]){tn_handle(*sum), term}, 2, NULL, 0);
        tn_drop(*sum);
        *sum = cx->rt.status ? NULL : tn_hold(total.node);
    }
}

static tn_status refuse_next_order(const tn_call *call, tn_tensor gradient, const bool *needed,
                                   tn_tensor *results) {
    (void)gradient;
    (void)needed;
    (void)results;
    const tn_op *op = *(const tn_op *const *)call->attributes;
    return tn_raise(&call->cx->rt, TN_ERROR_GRADIENT,
                    "%s has first derivatives in reverse mode only; if its `derive` computes with "
                    "ops alone, set its kind to TN_OP_GENERAL",
                    op->name);
}

static const tn_op end_op = {"first-order derivative", NULL,          run_copy,
                             refuse_next_order,        TN_OP_GENERAL, TN_READS_NONE_AT_ALL};

/* However it was computed, the derivative depends on the gradient and on the op's inputs, for which
 * the op's output stands in. */
tn_tensor tn_end_of_orders(const tn_call *call, tn_tensor derivative, tn_tensor gradient) {
    const tn_tensor inputs[] = {derivative, gradient, call->output};
    return tn_run_op(call->cx, &end_op, inputs, 3, &call->op, sizeof(const tn_op *));
}
