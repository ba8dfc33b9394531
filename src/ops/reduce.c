/* The reductions that are one fold. */
#include "core/reduce.h"
#include "ops/ops.h"

#include <math.h>

typedef struct {
    tn_shape shape;
    tn_dtype dtype;
    tn_reduction reduction;
} fold_attributes;

static tn_axis_set axes_of(const tn_call *call) {
    return ((const fold_attributes *)call->attributes)->reduction.axes;
}

static tn_status check_fold(const tn_call *call, tn_array *output) {
    output->dtype = ((const fold_attributes *)call->attributes)->dtype;
    return tn_check_given_shape(call, output);
}

static tn_status run_fold(const tn_call *call, const tn_array *output) {
    return tn_core_reduce(&call->cx->rt, output, tn_array_of(call->inputs[0]),
                          &((const fold_attributes *)call->attributes)->reduction);
}

static tn_tensor spread_back(const tn_call *call, tn_tensor t) {
    return tn_spread(call->cx, t, tn_dims_of(call->inputs[0]), axes_of(call));
}

static tn_status derive_sum(const tn_call *call, tn_tensor gradient, const bool *needed,
                            tn_tensor *results) {
    (void)needed;
    if (((const fold_attributes *)call->attributes)->reduction.average)
        gradient = tn_divided(
            gradient,
            (double)tn_larger(tn_reduced_count(tn_dims_of(call->inputs[0]), axes_of(call)), 1));
    results[0] = spread_back(call, gradient);
    return TN_OK;
}

static tn_status derive_extreme(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    tn_context *cx = call->cx;
    tn_tensor x = call->inputs[0];
    tn_tensor chosen = tn_logical_or(tn_equal(x, spread_back(call, call->output)), tn_isnan(x));
    tn_shape kept = tn_reduced_shape(tn_dims_of(x), axes_of(call), true);
    tn_tensor ties =
        tn_sum_to(cx, tn_convert(cx, chosen, tn_working_dtype(tn_array_of(x)->dtype)), &kept);
    tn_tensor share = spread_back(call, tn_div(tn_reshaped(cx, gradient, &kept), ties));
    results[0] = tn_where(chosen, share, tn_like(share, 0));
    return TN_OK;
}

/* Each element's slope is the product of the others. A tree of pairs finds it without dividing, so
 * that zeros are right at every order. The lines run along the second of three axes, whose size is
 * a power of two. */
static tn_tensor times_the_others(tn_tensor gradient, tn_tensor factors) {
    tn_shape shape = *tn_dims_of(factors);
    tn_tensor levels[64];
    int count = 0;
    for (int64_t length = shape.dims[1]; length > 1; length /= 2) {
        tn_tensor pairs = levels[count++] = tn_reshape(factors, TN_SHAPE(-1, 2, shape.dims[2]));
        factors = tn_mul(tn_select(pairs, 1, 0), tn_select(pairs, 1, 1));
    }
    while (count > 0) {
        tn_tensor others = tn_flip(levels[--count], TN_AXES(1));
        tn_tensor above = tn_reshape(gradient, TN_SHAPE(-1, 1, shape.dims[2]));
        gradient = tn_mul(tn_expand(above, tn_shape_of(others)), others);
    }
    return tn_reshape(gradient, shape);
}

/* Whether every product of up to `length` of the elements is a normal number. Reducing `axes` first
 * leaves each thread with the elements that it has in the other passes. */
static bool products_are_normal(tn_tensor x, tn_axes axes, int64_t length) {
    tn_tensor sizes = tn_abs(x);
    double room = (tn_array_of(sizes)->dtype == TN_F32 ? 120 : 1000) / (double)length;
    bool normal = log2(tn_item(tn_min(tn_min(sizes, axes), TN_ALL))) > -room &&
                  log2(tn_item(tn_max(tn_max(sizes, axes), TN_ALL))) < room;
    tn_free(sizes);
    return normal;
}

static tn_status derive_prod(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    (void)needed;
    tn_tensor x = call->inputs[0];
    const tn_shape *shape = tn_dims_of(x);
    if (tn_count(shape) == 0)
        return TN_OK;
    int64_t length = tn_reduced_count(shape, axes_of(call));
    x = tn_as_dtype(call->cx, x, tn_working_dtype(tn_array_of(x)->dtype));
    x = tn_is_complex(tn_array_of(x)->dtype) ? tn_conj(x) : x;
    /* Enough lines to fill a vector go side by side; a few go one after another. */
    int64_t lines = tn_count(shape) / length;
    bool abreast = lines >= 16;
    int order[TN_MAX_RANK];
    int inverse[TN_MAX_RANK];
    int folded = __builtin_popcount(axes_of(call));
    int starts[] = {abreast ? folded : 0, abreast ? 0 : shape->rank - folded};
    int next[] = {starts[0], starts[1]};
    for (int i = 0; i < shape->rank; i++)
        order[inverse[i] = next[tn_has_axis(axes_of(call), i)]++] = i;
    /* Dividing is several times faster, where nothing can vanish or overflow. */
    tn_axes reduced = tn_axes_from(folded, order + starts[1], true);
    if (!call->cx->recording && products_are_normal(x, reduced, length)) {
        tn_tensor whole = tn_prod(x, reduced);
        results[0] = tn_mul(spread_back(call, gradient), tn_div(tn_expand(whole, *shape), x));
        return TN_OK;
    }
    int64_t padded = 1;
    while (padded < length)
        padded *= 2;
    tn_tensor moved = tn_permute(x, tn_axes_from(shape->rank, order, false));
    tn_tensor factors = tn_pad(tn_reshape(moved, TN_SHAPE(-1, length, abreast ? lines : 1)), NULL,
                               (const int64_t[]){0, padded - length, 0}, 1);
    tn_tensor slopes = tn_slice(times_the_others(gradient, factors), 1, 0, length, 1);
    results[0] = tn_permute(tn_reshape(slopes, *tn_dims_of(moved)),
                            tn_axes_from(shape->rank, inverse, false));
    return TN_OK;
}

#define READS_BOTH \
    { TN_READS_INPUT(0) | TN_READS_OUTPUT }
static const tn_op sum_op = {"tn_sum",   check_fold,   run_fold,
                             derive_sum, TN_OP_LINEAR, {TN_READS_NOTHING}};
static const tn_op mean_op = {"tn_mean",  check_fold,   run_fold,
                              derive_sum, TN_OP_LINEAR, {TN_READS_NOTHING}};
static const tn_op prod_op = {"tn_prod",   check_fold,    run_fold,
                              derive_prod, TN_OP_GENERAL, {TN_READS_INPUT(0)}};
static const tn_op max_op = {"tn_max",       check_fold,    run_fold,
                             derive_extreme, TN_OP_GENERAL, READS_BOTH};
static const tn_op min_op = {"tn_min",       check_fold,    run_fold,
                             derive_extreme, TN_OP_GENERAL, READS_BOTH};
static const tn_op any_op = {.name = "tn_any", .check = check_fold, .run = run_fold};
static const tn_op all_op = {.name = "tn_all", .check = check_fold, .run = run_fold};

tn_tensor tn_sum_to(tn_context *cx, tn_tensor t, const tn_shape *shape) {
    const tn_array *input = tn_array_of(t);
    if (cx->rt.status || tn_same_shape(&input->shape, shape))
        return t;
    fold_attributes attributes;
    tn_copy_shape(&attributes.shape, shape);
    attributes.dtype = input->dtype;
    attributes.reduction = (tn_reduction){TN_FOLD_SUM, 0, input->dtype, false};
    int added = input->shape.rank - shape->rank;
    for (int i = 0; i < input->shape.rank; i++)
        if (i < added || shape->dims[i - added] == 1)
            attributes.reduction.axes |= 1U << i;
    return tn_run_op(cx, &sum_op, &t, 1, &attributes, sizeof attributes);
}

/* Sets the dtypes of the elements as they are combined, and of the result. */
static void choose_dtypes(tn_context *cx, const tn_op *op, tn_tensor t,
                          fold_attributes *attributes) {
    tn_dtype dtype = tn_array_of(t)->dtype;
    if (op == &any_op || op == &all_op) {
        dtype = TN_BOOL;
    } else if (op == &sum_op || op == &prod_op) {
        dtype = tn_total_dtype(dtype);
    } else if (op != &mean_op && tn_check_real(cx, t) &&
               tn_reduced_count(tn_dims_of(t), attributes->reduction.axes) == 0) {
        tn_raise(&cx->rt, TN_ERROR_SHAPE, "shape %s has no elements along the axes",
                 TN_TEXT(tn_dims_of(t)));
    }
    attributes->dtype = op == &mean_op ? tn_inexact_dtype(dtype) : dtype;
    attributes->reduction.dtype = op == &mean_op && tn_is_exact(dtype) ? TN_F64 : dtype;
}

static tn_tensor fold(const tn_op *op, tn_fold kind, tn_tensor t, const tn_axes *axes) {
    tn_frame frame;
    fold_attributes attributes;
    attributes.reduction = (tn_reduction){.fold = kind, .average = op == &mean_op};
    if (!tn_enter(&frame, op->name, &t, 1) ||
        tn_resolve_axes(&frame.cx->rt, tn_dims_of(t), axes, &attributes.reduction.axes, NULL))
        return tn_leave(&frame, TN_NONE);
    attributes.shape = tn_reduced_shape(tn_dims_of(t), attributes.reduction.axes, axes->keepdims);
    choose_dtypes(frame.cx, op, t, &attributes);
    return tn_leave(&frame, tn_run_op(frame.cx, op, &t, 1, &attributes, sizeof attributes));
}

tn_tensor tn_sum(tn_tensor t, tn_axes axes) {
    return fold(&sum_op, TN_FOLD_SUM, t, &axes);
}

tn_tensor tn_mean(tn_tensor t, tn_axes axes) {
    return fold(&mean_op, TN_FOLD_SUM, t, &axes);
}

tn_tensor tn_prod(tn_tensor t, tn_axes axes) {
    return fold(&prod_op, TN_FOLD_PROD, t, &axes);
}

tn_tensor tn_max(tn_tensor t, tn_axes axes) {
    return fold(&max_op, TN_FOLD_MAX, t, &axes);
}

tn_tensor tn_min(tn_tensor t, tn_axes axes) {
    return fold(&min_op, TN_FOLD_MIN, t, &axes);
}

tn_tensor tn_any(tn_tensor t, tn_axes axes) {
    return fold(&any_op, TN_FOLD_MAX, t, &axes);
}

tn_tensor tn_all(tn_tensor t, tn_axes axes) {
    return fold(&all_op, TN_FOLD_MIN, t, &axes);
}
