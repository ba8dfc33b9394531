/* The finite-difference checker. */
#include "ops/jacobian.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    tn_context *cx;
    tn_callback *function;
    void *user;
    tn_tensor *inputs;
    size_t count;
    tn_generator generator;
    double tolerance;
} check;

/* The result as a real f64 vector, with any imaginary parts after the real ones. */
static tn_tensor evaluate(const check *c) {
    tn_context *cx = c->cx;
    tn_tensor output = TN_NONE;
    cx->generator = c->generator;
    if (cx->rt.status ||
        tn_after_callback(cx, c->function(c->user, c->inputs, c->count, &output), "the function") ||
        !tn_accept(cx, &output, 1))
        return tn_failed(cx);
    tn_tensor flat = tn_reshape(output, TN_SHAPE(tn_size(output)));
    if (tn_is_complex(tn_dtype_of(flat)))
        flat = tn_concat((const tn_tensor[]){tn_real(flat), tn_imag(flat)}, 2, 0);
    return tn_cast(flat, TN_F64);
}

/* `part` counts the doubles of the input, two to a complex element. */
static tn_tensor evaluate_moved(const check *c, size_t input, int64_t part, double distance) {
    tn_tensor original = c->inputs[input];
    c->inputs[input] = tn_track(tn_detach(original));
    if (c->cx->rt.status == TN_OK)
        ((double *)tn_array_of(c->inputs[input])->data)[part] += distance;
    tn_tensor result = tn_detach(evaluate(c));
    c->inputs[input] = original;
    return result;
}

static void check_column(const check *c, size_t input, tn_tensor jacobian, int64_t part,
                         int64_t parts) {
    double step = 1e-6 * fmax(1, fabs(((const double *)tn_array_of(c->inputs[input])->data)[part]));
    tn_tensor change =
        tn_sub(evaluate_moved(c, input, part, step), evaluate_moved(c, input, part, -step));
    if (c->cx->rt.status || tn_check_same_shape(&c->cx->rt, tn_dims_of(change),
                                                &TN_SHAPE(tn_dims_of(jacobian)->dims[0])))
        return;
    for (int64_t i = 0; i < tn_dims_of(change)->dims[0]; i++) {
        double expected = ((const double *)tn_array_of(change)->data)[i] / (2 * step);
        double found = ((const double *)tn_array_of(jacobian)->data)[i * parts + part];
        if (!(fabs(found - expected) <= c->tolerance * (1 + fabs(expected)))) {
            bool is_complex = tn_is_complex(tn_array_of(jacobian)->dtype);
            tn_raise(&c->cx->rt, TN_ERROR_GRADIENT,
                     "the derivative of output element %" PRId64 " by %selement %" PRId64
                     " of input %zu is %.9g, but finite differences give %.9g",
                     i, is_complex && part % 2 ? "the imaginary part of " : "",
                     is_complex ? part / 2 : part, input, found, expected);
            return;
        }
    }
}

static void check_input(const check *c, size_t input, tn_tensor output) {
    tn_context *cx = c->cx;
    tn_tensor x = c->inputs[input];
    int64_t parts = tn_size(x) * (tn_is_complex(tn_dtype_of(x)) ? 2 : 1);
    cx->recording = false;
    tn_tensor jacobian = tn_copy(tn_jacobian_matrix(cx, output, x));
    cx->recording = true;
    for (int64_t part = 0; part < parts && cx->rt.status == TN_OK; part++) {
        uint64_t mark = cx->serial;
        check_column(c, input, jacobian, part, parts);
        tn_release_since(cx, mark, NULL);
    }
}

static void check_all(check *c, const tn_tensor *given) {
    tn_context *cx = c->cx;
    for (size_t i = 0; i < c->count; i++) {
        tn_dtype dtype = tn_array_of(given[i])->dtype;
        if (!tn_is_exact(dtype) && tn_real_dtype(dtype) != TN_F64)
            tn_raise(&cx->rt, TN_ERROR_DTYPE,
                     "input %zu is %s; finite differences need f64 or c128", i,
                     tn_dtype_name(dtype));
        c->inputs[i] = tn_is_exact(dtype) ? given[i] : tn_track(tn_detach(given[i]));
    }
    tn_tensor output = evaluate(c);
    for (size_t i = 0; i < c->count && cx->rt.status == TN_OK && tn_accept(cx, c->inputs, c->count);
         i++)
        if (!tn_is_exact(tn_array_of(c->inputs[i])->dtype))
            check_input(c, i, output);
}

tn_status tn_check_gradient(tn_callback *function, void *user, const tn_tensor *inputs,
                            size_t count, double tolerance) {
    tn_frame frame;
    if (!tn_enter(&frame, __func__, inputs, count))
        return tn_leave_status(&frame);
    tn_context *cx = frame.cx;
    if (!function || !(tolerance >= 0)) {
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT,
                 "it needs a function, and a tolerance that is not negative");
        return tn_leave_status(&frame);
    }
    check c = {cx,    function,      user,     tn_allocate_many(&cx->rt, count, sizeof(tn_tensor)),
               count, cx->generator, tolerance};
    bool recording = tn_set_recording(cx, true);
    if (c.inputs)
        check_all(&c, inputs);
    cx->recording = recording;
    tn_release(&cx->rt, c.inputs, count * sizeof(tn_tensor));
    return tn_leave_status(&frame);
}
