#include "ops/gemm.h"

typedef struct {
    tn_shape shape;
    tn_gemm gemm;
} gemm_attributes;

static const tn_gemm *gemm_of(const tn_call *call) {
    return &((const gemm_attributes *)call->attributes)->gemm;
}

static tn_status run_gemm(const tn_call *call, const tn_array *output) {
    tn_runtime *rt = &call->cx->rt;
    rt->shared_rows = false;
    tn_status status = tn_core_matmul(rt, &call->cx->matmul, gemm_of(call), output,
                                      tn_array_of(call->inputs[0]), tn_array_of(call->inputs[1]),
                                      call->count > 2 ? tn_array_of(call->inputs[2]) : NULL);
    tn_node_of(call->output)->storage->shared_rows = rt->shared_rows;
    return status;
}

typedef struct {
    tn_tensor tensor;
    unsigned mode;
} factor;

/* The gradient of an operand from the product x @ y, which is that of the operand as it entered.
 * The operand's shape has it summed over the slots that shared it. */
static tn_tensor operand_gradient(const tn_call *call, factor operand, factor x, factor y) {
    const tn_array *array = tn_array_of(operand.tensor);
    tn_shape shape;
    tn_copy_shape(&shape, &array->shape);
    int last = shape.rank - 1;
    /* A transposed view gets a transposed gradient, which is dense again once back at its base. */
    bool flipped = array->strides[last - 1] == 1 && array->strides[last] > 1 &&
                   shape.dims[last] > 1 && shape.dims[last - 1] > 1;
    unsigned mode = operand.mode;
    if (flipped) {
        mode ^= TN_TRANSPOSED;
        shape.dims[last] = array->shape.dims[last - 1];
        shape.dims[last - 1] = array->shape.dims[last];
    }
    factor left = mode & TN_TRANSPOSED ? y : x;
    factor right = mode & TN_TRANSPOSED ? x : y;
    tn_gemm gemm = {left.mode ^ mode, right.mode ^ mode, gemm_of(call)->alpha, 0, TN_NO_ACTIVATION};
    tn_tensor result =
        tn_run_gemm(call->cx, &gemm, &shape, (const tn_tensor[]){left.tensor, right.tensor}, 2);
    return flipped ? tn_transpose(result, -2, -1) : result;
}

/* dA = dC @ B^H and dB = A^H @ dC */
static tn_status derive_gemm(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    const unsigned adjoint = TN_TRANSPOSED | TN_CONJUGATED;
    factor a = {call->inputs[0], gemm_of(call)->a_mode};
    factor b = {call->inputs[1], gemm_of(call)->b_mode};
    if (call->count > 2 && needed[2])
        results[2] = tn_scaled(tn_sum_to(call->cx, gradient, tn_dims_of(call->inputs[2])),
                               gemm_of(call)->beta);
    if (needed[1])
        results[1] =
            operand_gradient(call, b, (factor){a.tensor, a.mode ^ adjoint}, (factor){gradient, 0});
    if (needed[0])
        results[0] =
            operand_gradient(call, a, (factor){gradient, 0}, (factor){b.tensor, b.mode ^ adjoint});
    return TN_OK;
}

static tn_status derive_activated(const tn_call *call, tn_tensor gradient, const bool *needed,
                                  tn_tensor *results) {
    tn_function activation = gemm_of(call)->activation;
    const tn_op *op = &tn_function_ops[activation];
    tn_tensor inner = TN_NONE;
    op->derive(&(tn_call){call->cx, op, &call->output, 1,
                          &(tn_stage){.function = (uint8_t)activation}, call->output},
               gradient, &(bool){true}, &inner);
    return tn_is_none(inner) || call->cx->rt.status ? TN_OK
                                                    : derive_gemm(call, inner, needed, results);
}

static const tn_op gemm_op = {
    "tn_matmul", tn_check_given_shape, run_gemm,
    derive_gemm, TN_OP_BILINEAR,       {TN_READS_INPUT(1), TN_READS_INPUT(0), TN_READS_NOTHING}};
static const tn_op activated_op = {
    "tn_linear_activated",
    tn_check_given_shape,
    run_gemm,
    derive_activated,
    TN_OP_GENERAL,
    {TN_READS_INPUT(1) | TN_READS_OUTPUT, TN_READS_INPUT(0) | TN_READS_OUTPUT, TN_READS_OUTPUT}};

tn_tensor tn_run_gemm(tn_context *cx, const tn_gemm *gemm, const tn_shape *shape,
                      const tn_tensor *inputs, size_t count) {
    gemm_attributes attributes;
    tn_copy_shape(&attributes.shape, shape);
    attributes.gemm =
        (tn_gemm){gemm->a_mode, gemm->b_mode, gemm->alpha, gemm->beta, gemm->activation};
    return tn_run_op(cx, gemm->activation == TN_NO_ACTIVATION ? &gemm_op : &activated_op, inputs,
                     count, &attributes, sizeof attributes);
}
