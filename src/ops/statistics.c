/* The reductions that take two passes. They are made of other ops, derivatives and all. */
#include "ops/ops.h"

#include <math.h>

/* Integers are worked on in f64, where they are exact or nearly so, and half types in f32. */
static tn_tensor widened(tn_context *cx, tn_tensor t) {
    tn_dtype dtype = tn_array_of(t)->dtype;
    return tn_as_dtype(cx, t, tn_is_exact(dtype) ? TN_F64 : tn_working_dtype(dtype));
}

static tn_tensor narrowed(tn_context *cx, tn_tensor result, tn_tensor operand) {
    return tn_as_dtype(cx, result, tn_real_dtype(tn_inexact_dtype(tn_array_of(operand)->dtype)));
}

/* function(x - centre), in one pass where nothing is recorded. */
static tn_tensor about(tn_context *cx, tn_tensor x, tn_tensor centre, tn_axis_set axes,
                       tn_function function) {
    const tn_tensor operands[] = {x, tn_spread(cx, centre, tn_dims_of(x), axes)};
    return tn_map(operands, 2, (const tn_step[]){{TN_FN_SUB, 0, 0}, {function, 0, 0}}, 2);
}

static tn_tensor variance(tn_context *cx, tn_tensor t, tn_axes axes, double correction) {
    tn_axis_set set = 0;
    if (tn_resolve_axes(&cx->rt, tn_dims_of(t), &axes, &set, NULL))
        return tn_failed(cx);
    if (!isfinite(correction))
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "the correction is %g", correction);
    tn_tensor x = widened(cx, t);
    bool is_complex = tn_is_complex(tn_array_of(x)->dtype);
    tn_tensor squares =
        about(cx, x, tn_mean(x, axes), set, is_complex ? TN_FN_POSITIVE : TN_FN_SQUARE);
    if (is_complex)
        squares = tn_add(tn_square(tn_real(squares)), tn_square(tn_imag(squares)));
    return tn_divided(tn_sum(squares, axes),
                      fmax((double)tn_reduced_count(tn_dims_of(t), set) - correction, 0));
}

tn_tensor tn_var(tn_tensor t, tn_axes axes, double correction) {
    TN_RETURN_IN_FRAME(narrowed(cx, variance(cx, t, axes, correction), t), t);
}

/* The root of a variance of 0 would have an infinite slope. */
static tn_tensor flat_at_zero_root(tn_tensor t) {
    if (!tn_node_of(t)->tracked)
        return tn_sqrt(t);
    tn_tensor zero = tn_logical_not(t);
    return tn_where(zero, tn_like(t, 0), tn_sqrt(tn_where(zero, tn_like(t, 1), t)));
}

tn_tensor tn_std(tn_tensor t, tn_axes axes, double correction) {
    TN_RETURN_IN_FRAME(narrowed(cx, flat_at_zero_root(variance(cx, t, axes, correction)), t), t);
}

/* Any shift gives the same function, so the shift needs no gradient. */
static tn_tensor log_sum_exp(tn_context *cx, tn_tensor t, tn_axes axes) {
    tn_axis_set set = 0;
    if (!tn_check_real(cx, t) || tn_resolve_axes(&cx->rt, tn_dims_of(t), &axes, &set, NULL))
        return tn_failed(cx);
    tn_tensor x = widened(cx, t);
    if (tn_reduced_count(tn_dims_of(t), set) == 0)
        return tn_log(tn_sum(x, axes));
    tn_tensor peak = tn_max(tn_detach(x), axes);
    tn_tensor shift = tn_where(tn_isfinite(peak), peak, tn_like(peak, 0));
    return tn_add(tn_log(tn_sum(about(cx, x, shift, set, TN_FN_EXP), axes)), shift);
}

tn_tensor tn_logsumexp(tn_tensor t, tn_axes axes) {
    TN_RETURN_IN_FRAME(narrowed(cx, log_sum_exp(cx, t, axes), t), t);
}
