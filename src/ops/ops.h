/* What the ops, and the layers above them, share. These run inside a frame, on accepted tensors. */
#ifndef TN_OPS_OPS_H
#define TN_OPS_OPS_H

#include "core/map.h"
#include "grad/basic.h"

/* Enters a frame for the tensors listed, evaluates `body` if all is well, and returns its result.
 */
#define TN_RETURN_IN_FRAME(body, ...)                                      \
    do {                                                                   \
        const tn_tensor operands_[] = {__VA_ARGS__};                       \
        tn_frame frame_;                                                   \
        if (!tn_enter(&frame_, __func__, operands_, TN_LENGTH(operands_))) \
            return tn_leave(&frame_, TN_NONE);                             \
        TN_UNUSED tn_context *cx = frame_.cx;                              \
        return tn_leave(&frame_, body);                                    \
    } while (0)

/* The same for a function that is given the context `cx` itself. */
#define TN_RETURN_IN_CONTEXT(body)                                                            \
    do {                                                                                      \
        tn_frame frame_;                                                                      \
        return tn_leave(&frame_, tn_enter_context(&frame_, __func__, cx) ? (body) : TN_NONE); \
    } while (0)

/* The `check` of an op whose attributes start with the shape of its output. */
tn_status tn_check_given_shape(const tn_call *call, tn_array *output);

/* --- pointwise.c */

extern const tn_op tn_function_ops[TN_FN_TOTAL];

/* Checks the operands of a function and plans it. */
tn_status tn_plan_function(tn_context *cx, tn_stage *stage, const tn_step *step,
                           const tn_tensor *operands);

/* The `run` of an op that maps its inputs through the stages. */
TN_INLINE tn_status tn_run_stages(const tn_call *call, const tn_stage *stages, int count) {
    const tn_array *operands[TN_MAX_OPERANDS];
    for (size_t i = 0; i < call->count; i++)
        operands[i] = tn_array_of(call->inputs[i]);
    return tn_core_map_new(&call->cx->rt, &tn_node_of(call->output)->array, operands, stages,
                           count);
}

/* Any row of the function table, on as many operands as it takes. */
tn_tensor tn_pointwise(tn_context *cx, const tn_step *step, const tn_tensor *operands);

/* tn_pointwise for a derivative that is done with its gradient, the first operand, and so may get
 * the result in that memory. */
tn_tensor tn_pointwise_spending(tn_context *cx, const tn_step *step, const tn_tensor *operands);

/* t * factor, which is `t` itself for a factor of 1. */
tn_tensor tn_scaled(tn_tensor t, double factor);

/* t / divisor, rounded once. */
tn_tensor tn_divided(tn_tensor t, double divisor);

/* --- write.c */

/* The rules of tn_assign for writing something computed from `sources`. */
bool tn_check_write(tn_context *cx, tn_tensor destination, const tn_tensor *sources, size_t count);

/* The source's array, or that of a copy if writing the destination could disturb it. */
const tn_array *tn_safe_source(tn_context *cx, const tn_array *destination, tn_tensor source);

/* --- window.c */

/* Evenly spaced positions along every axis. */
typedef struct {
    tn_shape shape;
    int64_t starts[TN_MAX_RANK];
    int64_t steps[TN_MAX_RANK];
} tn_window;

/* The window that covers all of a shape. */
tn_window tn_whole_window(const tn_shape *shape);

tn_tensor tn_view_window(tn_context *cx, tn_tensor t, const tn_window *window);

/* --- reshape.c */

/* tn_reshape for a valid shape of as many elements; `t` itself if it has that shape. */
tn_tensor tn_reshaped(tn_context *cx, tn_tensor t, const tn_shape *shape);

/* --- broadcast.c */

/* Undoes a reduction's change of shape: repeats `t` along the axes, as a view. */
tn_tensor tn_spread(tn_context *cx, tn_tensor t, const tn_shape *shape, tn_axis_set axes);

/* --- reduce.c */

/* Undoes broadcasting: sums down to a shape that expands to that of `t`. */
tn_tensor tn_sum_to(tn_context *cx, tn_tensor t, const tn_shape *shape);

/* --- softmax.c */

/* The gradient of the input of a softmax along the axis, given its result and the result's. */
tn_tensor tn_softmax_slope(tn_context *cx, tn_tensor result, tn_tensor gradient, int axis);

/* --- checks.c */

/* Refuses a dtype that is not an integer; `what` names the tensor. */
bool tn_check_integers(tn_context *cx, tn_tensor t, const char *what);

/* Refuses complex numbers. */
bool tn_check_real(tn_context *cx, tn_tensor t);

#endif
