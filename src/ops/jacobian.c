#include "ops/jacobian.h"

tn_tensor tn_jacobian_matrix(tn_context *cx, tn_tensor y, tn_tensor x) {
    tn_shape shape = TN_SHAPE(tn_count(tn_dims_of(y)), tn_count(tn_dims_of(x)));
    size_t count = (size_t)shape.dims[0];
    if (count == 0)
        return tn_zeros(cx, tn_array_of(tn_gradient(tn_sum(y, TN_ALL), x))->dtype, shape);
    tn_tensor *rows = cx->rt.status ? NULL : tn_allocate_many(&cx->rt, count, sizeof *rows);
    if (!rows)
        return tn_failed(cx);
    /* Picking an element has to be recorded, even if the derivatives are not. */
    bool recording = tn_set_recording(cx, true);
    tn_tensor flat = tn_reshape(y, TN_SHAPE(-1));
    for (size_t i = 0; i < count; i++) {
        cx->recording = true;
        tn_tensor element = tn_select(flat, 0, (int64_t)i);
        cx->recording = recording;
        rows[i] = tn_gradient(element, x);
    }
    tn_tensor matrix = tn_reshape(tn_stack(rows, count, 0), shape);
    tn_release(&cx->rt, rows, count * sizeof *rows);
    return matrix;
}

static tn_tensor jacobian(tn_context *cx, tn_tensor y, tn_tensor x) {
    tn_shape shape = *tn_dims_of(y);
    for (int i = 0; i < tn_dims_of(x)->rank; i++, shape.rank++)
        if (shape.rank < TN_MAX_RANK)
            shape.dims[shape.rank] = tn_dims_of(x)->dims[i];
    if (!tn_check_real(cx, y) || !tn_check_real(cx, x) || tn_check_shape(&cx->rt, &shape))
        return tn_failed(cx);
    return tn_reshape(tn_jacobian_matrix(cx, y, x), shape);
}

tn_tensor tn_jacobian(tn_tensor y, tn_tensor x) {
    TN_RETURN_IN_FRAME(jacobian(cx, y, x), y, x);
}

/* The inner derivative has to be recorded, even if the outer one is not. */
static tn_tensor recorded_gradient(tn_context *cx, tn_tensor scalar, tn_tensor x) {
    bool recording = tn_set_recording(cx, true);
    tn_tensor gradient = tn_gradient(scalar, x);
    cx->recording = recording;
    return gradient;
}

tn_tensor tn_hessian(tn_tensor scalar, tn_tensor x) {
    TN_RETURN_IN_FRAME(jacobian(cx, recorded_gradient(cx, scalar, x), x), scalar, x);
}

static tn_tensor hessian_times(tn_context *cx, tn_tensor scalar, tn_tensor x, tn_tensor vector) {
    tn_tensor gradient = recorded_gradient(cx, scalar, x);
    tn_tensor result;
    tn_vjp(&gradient, &vector, 1, &x, 1, &result);
    return result;
}

tn_tensor tn_hvp(tn_tensor scalar, tn_tensor x, tn_tensor vector) {
    TN_RETURN_IN_FRAME(hessian_times(cx, scalar, x, vector), scalar, x, vector);
}
