/* The helpers in which the derivative column of kernels/functions.h is written. All of them compute
 * with ops, so that each can be differentiated in turn. */
#ifndef TN_OPS_SLOPES_H
#define TN_OPS_SLOPES_H

#include "ops/ops.h"

#include <math.h>

#define scaled tn_scaled
#define like tn_like

/* A private row of the table, with the C scalars of the function being differentiated. It is the
 * whole of a rule, so that of a unary function has no further use for g. */
static inline tn_tensor fused(const tn_call *call, const tn_step *step, const tn_tensor *operands) {
    return (call->count == 1 ? tn_pointwise_spending : tn_pointwise)(call->cx, step, operands);
}

#define FUSED(id, ...) \
    fused(call, &(tn_step){(tn_function)TN_FN_##id, alpha, beta}, (const tn_tensor[]){__VA_ARGS__})

static inline tn_tensor is_zero(tn_tensor t) {
    return tn_logical_not(t);
}

/* 1 in place of 0, to divide by where the numerator vanishes too. */
static inline tn_tensor nonzero(tn_tensor t) {
    return tn_where(is_zero(t), like(t, 1), t);
}

/* (1 - t) (1 + t), which is accurate near 1. */
static inline tn_tensor one_less_square(tn_tensor t) {
    return tn_mul(tn_affine(t, -1, 1), tn_affine(t, 1, 1));
}

/* height * exp(rate * t^2) */
static inline tn_tensor bell(tn_tensor t, double rate, double height) {
    const tn_step steps[] = {{TN_FN_SQUARE, 0, 0},
                             {TN_FN_AFFINE, rate, 0},
                             {TN_FN_EXP, 0, 0},
                             {TN_FN_AFFINE, height, 0}};
    return tn_chain(t, steps, TN_LENGTH(steps));
}

/* b a^(b - 1), and 0 for the constant 0^0. */
static inline tn_tensor base_slope(tn_tensor g, tn_tensor a, tn_tensor b) {
    tn_tensor base = tn_where(tn_logical_or(a, b), a, like(a, 1));
    return tn_mul(g, tn_mul(b, tn_pow(base, tn_affine(b, 1, -1))));
}

/* a^b log(a), and 0 where a is 0 and b is not negative. */
static inline tn_tensor exponent_slope(tn_tensor g, tn_tensor a, tn_tensor b, tn_tensor y) {
    tn_tensor real = tn_real(tn_detach(b));
    tn_tensor flat = tn_logical_and(is_zero(a), tn_greater_equal(real, like(real, 0)));
    return tn_mul(g, tn_mul(y, tn_log(tn_where(flat, like(a, 1), a))));
}

/* For y = a / |a|, only the part of g at right angles to y counts. A real sign is flat. */
static inline tn_tensor direction_slope(tn_tensor g, tn_tensor a, tn_tensor y) {
    if (!tn_is_complex(tn_array_of(y)->dtype))
        return TN_NONE;
    tn_tensor across = tn_sub(g, tn_mul(y, tn_real(tn_mul(tn_conj(y), g))));
    return tn_where(is_zero(a), like(g, 0), tn_div(across, nonzero(tn_abs(a))));
}

/* other / (a^2 + other^2) */
static inline tn_tensor angle_slope(tn_tensor g, tn_tensor a, tn_tensor other) {
    tn_tensor radius = nonzero(tn_hypot(a, other));
    return tn_mul(g, tn_div(tn_div(other, radius), radius));
}

/* The slope of sigmoid. */
static inline tn_tensor opening(tn_tensor u) {
    return tn_mul(tn_sigmoid(u), tn_sigmoid(tn_negative(u)));
}

/* The slope of sigmoid(u) + stretch * opening(u). */
static inline tn_tensor gate_bend(tn_tensor u, tn_tensor stretch) {
    return tn_mul(opening(u), tn_affine(tn_mul(stretch, tn_tanh(scaled(u, 0.5))), -1, 1));
}

static inline tn_tensor gelu_tanh_slope(const tn_call *call, tn_tensor g, tn_tensor a) {
    /* Beyond this the gate is shut or open in every dtype, and the cube could overflow. */
    tn_tensor near = tn_clip(a, -24, 24);
    tn_tensor square = tn_square(near);
    const tn_tensor operands[] = {
        g, tn_mul(near, tn_affine(square, TN_GELU_CUBIC, TN_GELU_LINEAR)),
        tn_mul(near, tn_affine(square, 3 * TN_GELU_CUBIC, TN_GELU_LINEAR))};
    return fused(call, &(tn_step){(tn_function)TN_FN_GATE_SLOPE, 0, 0}, operands);
}

static inline tn_tensor gelu_curvature(tn_tensor a) {
    return tn_mul(bell(a, -0.5, TN_BELL_PEAK), tn_affine(tn_square(tn_clip(a, -64, 64)), -1, 2));
}

#endif
