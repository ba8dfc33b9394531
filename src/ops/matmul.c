/* The public matrix products: their shape rules, and the dtypes that the gemm op does not take. */
#include "ops/gemm.h"

#include <math.h>

static const tn_gemm plain = {0, 0, 1, 0, TN_NO_ACTIVATION};

/* Arithmetic that wraps gives the same low bits in any wider type. */
static tn_tensor integer_product(tn_context *cx, const tn_gemm *gemm, const tn_shape *shape,
                                 const tn_tensor *inputs, size_t count, tn_dtype dtype) {
    if (gemm->alpha != floor(gemm->alpha) || gemm->beta != floor(gemm->beta) ||
        fabs(gemm->alpha) + fabs(gemm->beta) > 0x1p53)
        return tn_refuse(cx, TN_ERROR_ARGUMENT,
                         "alpha %g and beta %g are not both whole, as %s needs", gemm->alpha,
                         gemm->beta, tn_dtype_name(dtype));
    tn_dtype wide = dtype == TN_BOOL || tn_element_size(dtype) == 8 ? TN_I64 : TN_I32;
    tn_gemm bare = {gemm->a_mode, gemm->b_mode, 1, 0, TN_NO_ACTIVATION};
    tn_tensor result = tn_run_gemm(
        cx, &bare, shape,
        (const tn_tensor[]){tn_as_dtype(cx, inputs[0], wide), tn_as_dtype(cx, inputs[1], wide)}, 2);
    if (gemm->alpha != 1)
        result = tn_mul(result, tn_constant(cx, TN_I64, shape, gemm->alpha));
    if (count > 2)
        result = tn_add(result, tn_mul(tn_expand(tn_as_dtype(cx, inputs[2], wide), *shape),
                                       tn_constant(cx, TN_I64, shape, gemm->beta)));
    return tn_as_dtype(cx, result, dtype);
}

TN_INLINE bool is_lane(tn_dtype dtype) {
    return dtype == TN_F32 || dtype == TN_F64;
}

TN_INLINE bool fuses(const tn_context *cx, tn_function activation, const tn_tensor *inputs,
                     size_t count, tn_dtype dtype) {
    if (activation == TN_NO_ACTIVATION)
        return true;
    if (!is_lane(dtype) || cx->anomaly_mode)
        return false;
    tn_typing typing = tn_signatures[activation].typing;
    bool keeps_dtype = typing != TN_TYPING_TEST && typing != TN_TYPING_LOGICAL &&
                       cx->rt.kernels->lanes[dtype]->map[activation];
    return keeps_dtype && !(tn_reads_input(tn_function_ops[activation].reads[0], 0) &&
                            tn_would_record(cx, inputs, count));
}

/* For operands that need a cast, or an activation that needs an op of its own. */
static TN_NOINLINE tn_tensor product_in_steps(tn_context *cx, tn_gemm gemm, const tn_shape *shape,
                                              tn_tensor *inputs, size_t count) {
    tn_dtype dtype = tn_array_of(inputs[0])->dtype;
    for (size_t i = 1; i < count; i++)
        if (tn_promote(&cx->rt, dtype, tn_array_of(inputs[i])->dtype, &dtype))
            return tn_failed(cx);
    tn_function afterwards = TN_NO_ACTIVATION;
    if (!fuses(cx, gemm.activation, inputs, count, dtype)) {
        afterwards = gemm.activation;
        gemm.activation = TN_NO_ACTIVATION;
    }
    tn_tensor result;
    if (tn_is_exact(dtype)) {
        result = integer_product(cx, &gemm, shape, inputs, count, dtype);
    } else {
        for (size_t i = 0; i < count; i++)
            inputs[i] = tn_as_dtype(cx, tn_as_dtype(cx, inputs[i], dtype), tn_working_dtype(dtype));
        result = tn_as_dtype(cx, tn_run_gemm(cx, &gemm, shape, inputs, count), dtype);
    }
    return afterwards == TN_NO_ACTIVATION ? result
                                          : tn_pointwise(cx, &(tn_step){afterwards, 0, 0}, &result);
}

TN_INLINE tn_tensor product(tn_context *cx, tn_gemm gemm, const tn_shape *shape, tn_tensor a,
                            tn_tensor b, tn_tensor addend) {
    tn_tensor inputs[] = {a, b, addend};
    size_t count = tn_is_none(addend) ? 2 : 3;
    tn_dtype dtype = tn_array_of(a)->dtype;
    if (is_lane(dtype) && tn_array_of(b)->dtype == dtype &&
        tn_array_of(inputs[count - 1])->dtype == dtype &&
        fuses(cx, gemm.activation, inputs, count, dtype))
        return tn_run_gemm(cx, &gemm, shape, inputs, count);
    return product_in_steps(cx, gemm, shape, inputs, count);
}

static tn_tensor refuse_shapes(tn_context *cx, tn_tensor a, tn_tensor b, const char *reason) {
    return tn_refuse(cx, TN_ERROR_SHAPE, "cannot multiply %s by %s: %s", TN_TEXT(tn_dims_of(a)),
                     TN_TEXT(tn_dims_of(b)), reason);
}

/* `left` and `right` are the shapes of a and b as matrices. */
static bool find_shape(tn_context *cx, tn_shape *shape, tn_tensor a, tn_tensor b,
                       const tn_shape *left, const tn_shape *right) {
    if (tn_product_shape(shape, left, right))
        return true;
    refuse_shapes(cx, a, b,
                  left->dims[left->rank - 1] != right->dims[right->rank - 2]
                      ? "the inner sizes differ"
                      : "the batch dimensions differ and neither is a single matrix; to broadcast, "
                        "use tn_expand");
    return false;
}

static tn_tensor matmul(tn_context *cx, tn_tensor a, tn_tensor b) {
    bool row = tn_dims_of(a)->rank == 1;
    bool column = tn_dims_of(b)->rank == 1;
    if (tn_dims_of(a)->rank == 0 || tn_dims_of(b)->rank == 0)
        return refuse_shapes(cx, a, b, "a scalar is not a matrix; use tn_mul");
    tn_tensor left = row ? tn_unsqueeze(a, 0) : a;
    tn_tensor right = column ? tn_unsqueeze(b, 1) : b;
    tn_shape shape;
    if (cx->rt.status || !find_shape(cx, &shape, a, b, tn_dims_of(left), tn_dims_of(right)))
        return TN_NONE;
    tn_tensor result = product(cx, plain, &shape, left, right, TN_NONE);
    if (!row && !column)
        return result;
    shape = tn_reduced_shape(
        &shape, (unsigned)row << (shape.rank - 2) | (unsigned)column << (shape.rank - 1), false);
    return tn_reshaped(cx, result, &shape);
}

tn_tensor tn_matmul(tn_tensor a, tn_tensor b) {
    TN_RETURN_IN_FRAME(matmul(cx, a, b), a, b);
}

static tn_tensor matmul_batched(tn_context *cx, tn_tensor a, tn_tensor b) {
    if (tn_dims_of(a)->rank != 3 || tn_dims_of(b)->rank != 3 ||
        tn_dims_of(a)->dims[0] != tn_dims_of(b)->dims[0])
        return refuse_shapes(cx, a, b, "both must have rank 3 and equal batch counts");
    return matmul(cx, a, b);
}

tn_tensor tn_matmul_batched(tn_tensor a, tn_tensor b) {
    TN_RETURN_IN_FRAME(matmul_batched(cx, a, b), a, b);
}

static tn_tensor addmm(tn_context *cx, tn_tensor c, tn_tensor a, tn_tensor b, double beta,
                       double alpha) {
    tn_shape shape;
    if (tn_dims_of(a)->rank < 2 || tn_dims_of(b)->rank < 2)
        return refuse_shapes(cx, a, b, "both must be matrices or batches of them");
    if (!find_shape(cx, &shape, a, b, tn_dims_of(a), tn_dims_of(b)) ||
        tn_check_same_shape(&cx->rt, tn_dims_of(c), &shape))
        return TN_NONE;
    return product(cx, (tn_gemm){0, 0, alpha, beta, TN_NO_ACTIVATION}, &shape, a, b, c);
}

tn_tensor tn_addmm(tn_tensor c, tn_tensor a, tn_tensor b, double beta, double alpha) {
    TN_RETURN_IN_FRAME(addmm(cx, c, a, b, beta, alpha), c, a, b);
}

static tn_tensor linear(tn_context *cx, tn_tensor x, tn_tensor weight, tn_tensor bias,
                        tn_function activation) {
    const tn_shape *layer = tn_dims_of(weight);
    tn_shape shape;
    tn_copy_shape(&shape, tn_dims_of(x));
    if (!tn_is_none(bias) && !tn_accept(cx, &bias, 1))
        return TN_NONE;
    if (layer->rank != 2 || shape.rank == 0 || shape.dims[shape.rank - 1] != layer->dims[1])
        return tn_refuse(cx, TN_ERROR_SHAPE,
                         "input %s and weight %s are not (..., in) and (out, in)", TN_TEXT(&shape),
                         TN_TEXT(layer));
    if (!tn_is_none(bias) &&
        (tn_dims_of(bias)->rank != 1 || tn_dims_of(bias)->dims[0] != layer->dims[0]))
        return tn_refuse(cx, TN_ERROR_SHAPE, "weight %s and bias %s are not (out, in) and (out)",
                         TN_TEXT(layer), TN_TEXT(tn_dims_of(bias)));
    tn_gemm gemm = {0, TN_TRANSPOSED, 1, 1, activation};
    shape.dims[shape.rank - 1] = layer->dims[0];
    /* The derivative needs matrices. */
    if (shape.rank > 1 ||
        !tn_would_record(cx, (const tn_tensor[]){x, weight, bias}, tn_is_none(bias) ? 2 : 3))
        return product(cx, gemm, &shape, x, weight, bias);
    tn_tensor row = tn_reshaped(cx, x, &TN_SHAPE(1, layer->dims[1]));
    return tn_reshaped(cx, product(cx, gemm, &TN_SHAPE(1, layer->dims[0]), row, weight, bias),
                       &shape);
}

tn_tensor tn_linear(tn_tensor x, tn_tensor weight, tn_tensor bias) {
    TN_RETURN_IN_FRAME(linear(cx, x, weight, bias, TN_NO_ACTIVATION), x, weight);
}

static tn_tensor linear_activated(tn_context *cx, tn_tensor x, tn_tensor weight, tn_tensor bias,
                                  tn_function activation) {
    if ((unsigned)activation >= TN_FN_COUNT || tn_signatures[activation].operands != 1 ||
        tn_signatures[activation].scalars != 0)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "function %d is not a unary one without C scalars",
                         (int)activation);
    return linear(cx, x, weight, bias, activation);
}

tn_tensor tn_linear_activated(tn_tensor x, tn_tensor weight, tn_tensor bias,
                              tn_function activation) {
    TN_RETURN_IN_FRAME(linear_activated(cx, x, weight, bias, activation), x, weight);
}
