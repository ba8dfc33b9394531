/* Work on arrays. */
#include "measure.h"
#include "work.h"

/* A number that is no axis stands for all of them. */
static tn_axes axes_of(const workload *w) {
    return w->n[0] >= TN_MAX_RANK ? TN_ALL : TN_AXES(w->n[0]);
}

static tn_tensor six_steps(tn_tensor x) {
    static const tn_step steps[] = {{TN_FN_AFFINE, 0.5, 2},   {TN_FN_LOG, 0, 0},
                                    {TN_FN_RECIPROCAL, 0, 0}, {TN_FN_TANH, 0, 0},
                                    {TN_FN_EXP, 0, 0},        {TN_FN_RELU, 0, 0}};
    return tn_chain(x, steps, LENGTH(steps));
}

static tn_tensor best(const workload *w) {
    tn_tensor values;
    tn_top_k(w->x[0], w->n[0], -1, true, &values, NULL);
    return values;
}

/* clang-format off */
#define WORK(X) \
    X(unary, w->function.unary(x[0])) \
    X(binary, w->function.binary(x[0], x[1])) \
    X(axes, w->function.axes(x[0], axes_of(w))) \
    X(axis, w->function.axis(x[0], (int)n[0])) \
    X(chain, six_steps(x[0])) \
    X(add_row, tn_add(x[0], tn_expand(x[1], tn_shape_of(x[0])))) \
    X(where, tn_where(x[0], x[1], x[2])) \
    X(cast, tn_cast(x[0], (tn_dtype)n[0])) \
    X(to_half, tn_cast(x[0], TN_F16)) \
    X(elu, tn_elu(x[0], 1)) \
    X(arange, tn_arange(w->cx, tn_dtype_of(x[0]), 0, (double)tn_size(x[0]), 1)) \
    X(broadcast, tn_broadcast_to(x[0], tn_shape_from((int)n[0], n + 1))) \
    X(var, tn_var(x[0], axes_of(w), 0)) \
    X(sort, tn_sort(x[0], (int)n[0], false)) \
    X(argsort, tn_argsort(x[0], (int)n[0], false)) \
    X(top_k, best(w)) \
    X(take, tn_take(x[0], x[1], (int)n[0])) \
    X(scatter_add, tn_scatter_add(x[0], x[1], x[2], (int)n[0])) \
    X(concat, tn_concat(x, 2, (int)n[0])) \
    X(tril, tn_tril(x[0], 0)) \
    X(normal, tn_normal(w->cx, tn_dtype_of(x[0]), tn_shape_of(x[0]), 0, 1)) \
    X(uniform, tn_uniform(w->cx, tn_dtype_of(x[0]), tn_shape_of(x[0]), 0, 1)) \
    X(integers, tn_integers(w->cx, tn_dtype_of(x[0]), tn_shape_of(x[0]), 0, 100)) \
    X(orthogonal, tn_orthogonal(w->cx, tn_dtype_of(x[0]), tn_shape_of(x[0]), 1)) \
    X(linear, tn_linear(x[0], x[1], x[2]))
/* clang-format on */
DEFINE_WORKS(array_works, WORK)
