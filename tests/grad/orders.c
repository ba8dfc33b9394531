#include "grad/orders.h"

typedef struct {
    const subject *s;
    int layout;
    int order;
} derived;

static bool is_exact(tn_tensor t) {
    return tn_dtype_of(t) <= TN_U64;
}

/* Fixed values that differ from element to element. */
static tn_tensor weights_like(tn_tensor t) {
    tn_tensor angles =
        tn_reshape(tn_arange(cx, TN_F64, 1, 1 + (double)tn_size(t), 1), tn_shape_of(t));
    return tn_cast(tn_complex(tn_cos(angles), tn_sin(angles)), tn_dtype_of(t));
}

static tn_tensor inner_product(tn_tensor a, tn_tensor b) {
    return tn_sum(tn_real(tn_mul(tn_conj(a), b)), TN_ALL);
}

/* The square gives even a linear op higher derivatives that pass through its rule. */
static tn_tensor next_order(const subject *s, tn_tensor y, const tn_tensor *x) {
    tn_tensor scalar = inner_product(weights_like(y), tn_add(y, tn_affine(tn_square(y), 0.125, 0)));
    tn_tensor parts[MOST_INPUTS] = {{0}};
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++)
        if (!is_exact(x[i]))
            parts[count++] = tn_reshape(tn_gradient(scalar, x[i]), TN_SHAPE(-1));
    return tn_concat(parts, count, 0);
}

static tn_tensor evaluate(const derived *d, const tn_tensor *x) {
    tn_tensor views[MOST_INPUTS] = {{0}};
    for (size_t i = 0; i < d->s->count; i++)
        views[i] = with_layout(x[i], (d->layout + (int)i) % LAYOUTS);
    tn_tensor y = d->s->function(d->s->user, views);
    for (int order = 0; order < d->order; order++)
        y = next_order(d->s, tn_affine(y, order ? 0.125 : 1, 0), x);
    return y;
}

static tn_status callback(void *user, const tn_tensor *inputs, size_t count, tn_tensor *output) {
    (void)count;
    *output = evaluate(user, inputs);
    return TN_OK;
}

static void require(const derived *d, bool holds, const char *what) {
    if (!holds || tn_error(cx))
        fail_msg("%s, derivative %d, layout %d: %s %s", d->s->name, d->order + 1, d->layout, what,
                 tn_error_message(cx));
}

static size_t track_all(const subject *s, const tn_tensor *inputs, tn_tensor *x,
                        tn_tensor *tracked) {
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++)
        x[i] = is_exact(inputs[i]) ? inputs[i] : (tracked[count++] = tn_track(inputs[i]));
    return count;
}

/* <u, J v> must equal <J^T u, v>, for all inputs together and each alone, recorded or not. */
static void check_modes_agree(const derived *d, const tn_tensor *inputs) {
    tn_tensor x[MOST_INPUTS] = {{0}};
    tn_tensor tracked[MOST_INPUTS] = {{0}};
    tn_tensor v[MOST_INPUTS] = {{0}};
    tn_tensor back[MOST_INPUTS] = {{0}};
    size_t count = track_all(d->s, inputs, x, tracked);
    tn_tensor y = evaluate(d, x);
    tn_tensor u = random_tensor(tn_dtype_of(y), tn_shape_of(y));
    for (size_t i = 0; i < count; i++)
        v[i] = random_tensor(tn_dtype_of(tracked[i]), tn_shape_of(tracked[i]));
    for (size_t turn = 0; turn < 2 * (count + 1); turn++) {
        size_t first = turn / 2 < count ? turn / 2 : 0;
        size_t moving = turn / 2 < count ? 1 : count;
        tn_tensor forth;
        tn_set_recording(cx, turn % 2 == 0);
        tn_jvp(tracked + first, v + first, moving, &y, 1, &forth);
        tn_set_recording(cx, turn % 2 == 1);
        tn_vjp(&y, &u, 1, tracked + first, moving, back);
        tn_set_recording(cx, true);
        double left = tn_item(inner_product(u, forth));
        double right = 0;
        for (size_t i = 0; i < moving; i++)
            right += tn_item(inner_product(back[i], v[first + i]));
        require(d, fabs(left - right) <= 1e-10 * (1 + fabs(right)),
                "forward and reverse mode differ");
    }
}

static void gradients_of(const derived *d, const tn_tensor *inputs, tn_tensor *gradients,
                         tn_dtype weight_dtype) {
    tn_tensor x[MOST_INPUTS] = {{0}};
    tn_tensor tracked[MOST_INPUTS] = {{0}};
    size_t count = track_all(d->s, inputs, x, tracked);
    tn_tensor y = evaluate(d, x);
    tn_tensor u = tn_cast(weights_like(tn_cast(y, TN_F64)), weight_dtype);
    tn_vjp(&y, &u, 1, tracked, count, gradients);
}

/* A narrow dtype's gradients have that dtype, and are near those of the same values held wide. */
static void check_narrow(const derived *d, const tn_tensor *inputs, tn_dtype dtype,
                         double tolerance) {
    tn_tensor narrow[MOST_INPUTS] = {{0}};
    tn_tensor wide[MOST_INPUTS] = {{0}};
    tn_tensor found[MOST_INPUTS] = {{0}};
    tn_tensor expected[MOST_INPUTS] = {{0}};
    for (size_t i = 0; i < d->s->count; i++) {
        tn_dtype given = tn_dtype_of(inputs[i]);
        narrow[i] =
            is_exact(inputs[i]) ? inputs[i] : tn_cast(inputs[i], given == TN_C128 ? TN_C64 : dtype);
        wide[i] = tn_cast(narrow[i], given);
    }
    gradients_of(d, narrow, found, dtype);
    gradients_of(d, wide, expected, dtype);
    for (size_t i = 0, k = 0; i < d->s->count; i++) {
        if (is_exact(inputs[i]))
            continue;
        double size = tn_item(tn_max(tn_abs(expected[k]), TN_ALL));
        double error = tn_item(tn_max(tn_abs(tn_sub(found[k], expected[k])), TN_ALL));
        require(
            d, tn_dtype_of(found[k++]) == tn_dtype_of(narrow[i]) && error <= tolerance * (1 + size),
            tn_dtype_name(dtype));
    }
}

void check_all_orders(const subject *s, const tn_tensor *inputs, int layout) {
    tn_scope scope = tn_scope_begin(cx);
    derived d = {s, layout, 0};
    check_narrow(&d, inputs, TN_F32, 16 * 0x1p-24);
    check_narrow(&d, inputs, TN_F16, 16 * 0x1p-11);
    check_narrow(&d, inputs, TN_BF16, 16 * 0x1p-8);
    for (; d.order < 3; d.order++) {
        require(&d, tn_check_gradient(callback, &d, inputs, s->count, 1e-6) == TN_OK, "");
        check_modes_agree(&d, inputs);
    }
    tn_scope_end(scope);
}
