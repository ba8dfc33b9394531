/* Derivatives as values: products of the Jacobian with vectors, in both modes. */
#include "grad/basic.h"
#include "grad/plan.h"

typedef struct {
    const tn_tensor *tensors;
    size_t count;
} tensor_list;

/* Nothing older than the oldest input can depend on one, so the search stops there. */
static tn_plan plan_between(tn_context *cx, tensor_list outputs, tensor_list inputs) {
    tn_plan plan = tn_plan_start(cx, UINT64_MAX);
    for (size_t i = 0; i < inputs.count; i++) {
        tn_node *node = inputs.tensors[i].node;
        if (!node->tracked)
            tn_raise(&cx->rt, TN_ERROR_GRADIENT,
                     "the tensor of shape %s to differentiate with respect to is not tracked; use "
                     "tn_track or tn_param",
                     TN_TEXT(&node->array.shape));
        if (node->order < plan.floor)
            plan.floor = node->order;
        tn_plan_target(&plan, node);
    }
    for (size_t i = 0; i < outputs.count; i++) {
        tn_dtype dtype = tn_array_of(outputs.tensors[i])->dtype;
        if (tn_is_exact(dtype))
            tn_raise(&cx->rt, TN_ERROR_DTYPE, "output %zu is %s, which has no derivative", i,
                     tn_dtype_name(dtype));
        tn_plan_root(&plan, outputs.tensors[i].node);
    }
    return plan;
}

static void seed(tn_plan *plan, tensor_list places, const tn_tensor *values) {
    tn_context *cx = plan->cx;
    for (size_t i = 0; i < places.count && cx->rt.status == TN_OK; i++) {
        const tn_node *node = places.tensors[i].node;
        if (tn_check_same_shape(&cx->rt, &node->array.shape, tn_dims_of(values[i])) == TN_OK)
            tn_accumulate(cx, &tn_plan_find(plan, node)->value,
                          tn_as_dtype(cx, values[i], node->array.dtype));
    }
}

/* Seeds `from` with `seeds`, sweeps, and reads `to`. */
static tn_status sweep_product(const char *name, bool reverse, tensor_list from,
                               const tn_tensor *seeds, tensor_list to, tn_tensor *results) {
    tn_frame frame;
    tn_context *cx = tn_find_context(from.tensors, from.count);
    cx = cx ? cx : tn_find_context(to.tensors, to.count);
    if (tn_enter_context(&frame, name, cx) && tn_accept(cx, from.tensors, from.count) &&
        tn_accept(cx, seeds, from.count) && tn_accept(cx, to.tensors, to.count) &&
        (to.count == 0 || tn_require(cx, results, "results"))) {
        tn_plan plan = reverse ? plan_between(cx, from, to) : plan_between(cx, to, from);
        seed(&plan, from, seeds);
        (reverse ? tn_sweep_backward : tn_sweep_forward)(&plan);
        for (size_t i = 0; i < to.count; i++)
            results[i] = tn_plan_result(&plan, to.tensors[i].node);
        tn_plan_finish(&plan);
    }
    return tn_leave_many(&frame, results, to.count);
}

tn_status tn_vjp(const tn_tensor *outputs, const tn_tensor *cotangents, size_t output_count,
                 const tn_tensor *inputs, size_t input_count, tn_tensor *results) {
    return sweep_product(__func__, true, (tensor_list){outputs, output_count}, cotangents,
                         (tensor_list){inputs, input_count}, results);
}

tn_status tn_jvp(const tn_tensor *inputs, const tn_tensor *tangents, size_t input_count,
                 const tn_tensor *outputs, size_t output_count, tn_tensor *results) {
    return sweep_product(__func__, false, (tensor_list){inputs, input_count}, tangents,
                         (tensor_list){outputs, output_count}, results);
}

tn_tensor tn_gradient(tn_tensor scalar, tn_tensor x) {
    tn_frame frame;
    tn_tensor result = TN_NONE;
    if (tn_enter(&frame, __func__, (const tn_tensor[]){scalar, x}, 2) &&
        tn_check_scalar(frame.cx, scalar)) {
        tn_tensor one = tn_constant(frame.cx, tn_array_of(scalar)->dtype, tn_dims_of(scalar), 1);
        sweep_product(__func__, true, (tensor_list){&scalar, 1}, &one, (tensor_list){&x, 1},
                      &result);
    }
    return tn_leave(&frame, result);
}
