#include "nn/common.h"

#include <math.h>

bool tn_check_setting(tn_context *cx, const char *name, double value, tn_bounds bounds) {
    static const char *const ranges[] = {[TN_NOT_NEGATIVE] = "finite and not negative",
                                         [TN_POSITIVE] = "finite and positive",
                                         [TN_FRACTION] = "in [0, 1]",
                                         [TN_BELOW_ONE] = "in [0, 1)"};
    bool valid = isfinite(value) && (bounds == TN_POSITIVE ? value > 0 : value >= 0) &&
                 (bounds != TN_FRACTION || value <= 1) && (bounds != TN_BELOW_ONE || value < 1);
    if (!valid)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "`%s` is %g, but must be %s", name, value,
                 ranges[bounds]);
    return valid;
}

void tn_detach_from(tn_context *cx, const tn_attachment *attachment) {
    tn_attachment **link = &cx->attachments;
    while (*link != attachment)
        link = &(*link)->next;
    *link = attachment->next;
}

bool tn_check_count(tn_context *cx, const char *name, int64_t value, int64_t least) {
    bool valid = value >= least && value <= INT32_MAX;
    if (!valid)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "`%s` is %lld, but must be from %lld to 2^31 - 1",
                 name, (long long)value, (long long)least);
    return valid;
}

bool tn_check_dims(tn_context *cx, const char *name, tn_tensor t, const tn_shape *shape) {
    bool valid = tn_is_none(t) || tn_same_shape(tn_dims_of(t), shape);
    if (!valid)
        tn_raise(&cx->rt, TN_ERROR_SHAPE, "`%s` has shape %s, but must have %s", name,
                 TN_TEXT(tn_dims_of(t)), TN_TEXT(shape));
    return valid;
}

bool tn_meet(tn_context *cx, const tn_tensor *operands, size_t count, tn_dtype *dtype) {
    *dtype = TN_BOOL;
    for (size_t i = 0; i < count; i++)
        if (!tn_is_none(operands[i]) &&
            (!tn_accept(cx, &operands[i], 1) || !tn_check_real(cx, operands[i]) ||
             tn_promote(&cx->rt, *dtype, tn_array_of(operands[i])->dtype, dtype)))
            return false;
    *dtype = tn_inexact_dtype(*dtype);
    return true;
}

tn_tensor tn_for_kernel(tn_context *cx, tn_tensor t, tn_dtype dtype) {
    dtype = tn_working_dtype(dtype);
    if (tn_is_none(t) || (tn_array_of(t)->dtype == dtype && tn_is_dense(tn_array_of(t))))
        return t;
    return tn_convert(cx, t, dtype);
}

/* The inputs may be one tensor twice, or depend on each other, so each gets a stand-in. */
tn_status tn_derive_composed(const tn_call *call, tn_composition *composition, tn_tensor gradient,
                             const bool *needed, tn_tensor *results) {
    tn_tensor inputs[TN_MAX_FUSED_INPUTS];
    tn_tensor moving[TN_MAX_FUSED_INPUTS];
    tn_tensor slopes[TN_MAX_FUSED_INPUTS];
    size_t count = 0;
    bool recording = tn_set_recording(call->cx, true);
    for (size_t i = 0; i < call->count; i++)
        inputs[i] = needed[i] ? (moving[count++] = tn_track(call->inputs[i])) : call->inputs[i];
    tn_tensor output = call->cx->rt.status ? tn_failed(call->cx) : composition(call, inputs);
    tn_set_recording(call->cx, recording);
    tn_vjp(&output, &gradient, 1, moving, count, slopes);
    for (size_t i = 0, next = 0; i < call->count; i++)
        if (needed[i])
            results[i] = slopes[next++];
    return call->cx->rt.status;
}

bool tn_plan_sliding(tn_context *cx, tn_sliding *axis, bool rounds_up) {
    if (!tn_check_count(cx, "kernel", axis->kernel, 1) ||
        !tn_check_count(cx, "stride", axis->stride, 1) ||
        !tn_check_count(cx, "padding", axis->padding, 0) ||
        !tn_check_count(cx, "dilation", axis->dilation, 1))
        return false;
    int64_t reach = (axis->kernel - 1) * axis->dilation + 1;
    int64_t room = axis->size + 2 * axis->padding - reach + (rounds_up ? axis->stride - 1 : 0);
    if (room < 0 || axis->size == 0)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                         "a window that spans %lld does not fit an axis of size %lld with padding "
                         "%lld",
                         (long long)reach, (long long)axis->size, (long long)axis->padding);
    axis->places = room / axis->stride + 1;
    if (rounds_up && (axis->places - 1) * axis->stride >= axis->size + axis->padding)
        axis->places--;
    return true;
}
