/* An op and a public function for each row of kernels/functions.h. */
#include "ops/slopes.h"

/* The gradient of one operand, or TN_NONE for zero. */
typedef tn_tensor slope_rule(const tn_call *call, tn_tensor g, size_t operand);

#define SLOPE_FLAT TN_NONE
#define SLOPE_D1(reads, first) first
#define SLOPE_D2(reads, first, reads_too, second) operand == 0 ? first : second
#define SLOPE_D3(reads, first, reads_too, second, reads_also, third) \
    operand == 0 ? first : operand == 1 ? second : third
#define SLOPE_ADJOINT1 SLOPE_D1
#define SLOPE_ADJOINT2 SLOPE_D2

#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative)   \
    static tn_tensor slope_##id(const tn_call *call, TN_UNUSED tn_tensor g,         \
                                TN_UNUSED size_t operand) {                         \
        TN_UNUSED const tn_tensor a = call->inputs[0];                              \
        TN_UNUSED const tn_tensor b = call->inputs[TN_OPERANDS_##form > 1 ? 1 : 0]; \
        TN_UNUSED const tn_tensor c = call->inputs[TN_OPERANDS_##form > 2 ? 2 : 0]; \
        TN_UNUSED const tn_tensor y = call->output;                                 \
        TN_UNUSED const double alpha = ((const tn_stage *)call->attributes)->alpha; \
        TN_UNUSED const double beta = ((const tn_stage *)call->attributes)->beta;   \
        return SLOPE_##derivative;                                                  \
    }
#include "kernels/functions.h"

static slope_rule *const rules[TN_FN_TOTAL] = {
#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative) \
    [TN_FN_##id] = slope_##id,
#include "kernels/functions.h"
};

static tn_status check(const tn_call *call, tn_array *output) {
    output->dtype = ((const tn_stage *)call->attributes)->result;
    return TN_OK;
}

static tn_status run(const tn_call *call, const tn_array *output) {
    (void)output;
    return tn_run_stages(call, call->attributes, 1);
}

static tn_status derive_as_written(const tn_call *call, tn_tensor gradient, const bool *needed,
                                   tn_tensor *results) {
    slope_rule *rule = rules[((const tn_stage *)call->attributes)->function];
    for (size_t i = 0; i < call->count; i++)
        if (needed[i])
            results[i] = rule(call, gradient, i);
    return TN_OK;
}

/* g * conj(f') is conj(conj(g) * f'). */
static tn_status derive_holomorphic(const tn_call *call, tn_tensor gradient, const bool *needed,
                                    tn_tensor *results) {
    if (!tn_is_complex(tn_array_of(gradient)->dtype))
        return derive_as_written(call, gradient, needed, results);
    derive_as_written(call, tn_conj(gradient), needed, results);
    for (size_t i = 0; i < call->count; i++)
        if (!tn_is_none(results[i]))
            results[i] = tn_conj(results[i]);
    return TN_OK;
}

enum {
    NIL = TN_READS_NOTHING,
    Y = TN_READS_OUTPUT,
    A = TN_READS_INPUT(0),
    B = TN_READS_INPUT(1),
    C = TN_READS_INPUT(2)
};

#define REST_FLAT derive_as_written, TN_OP_POINTWISE, TN_READS_NONE_AT_ALL
#define REST_D1(a, first)                  \
    derive_holomorphic, TN_OP_POINTWISE, { \
        a                                  \
    }
#define REST_D2(a, first, b, second)       \
    derive_holomorphic, TN_OP_POINTWISE, { \
        a, b                               \
    }
#define REST_D3(a, first, b, second, c, third) \
    derive_holomorphic, TN_OP_POINTWISE, {     \
        a, b, c                                \
    }
#define REST_ADJOINT1(a, first)           \
    derive_as_written, TN_OP_POINTWISE, { \
        a                                 \
    }
#define REST_ADJOINT2(a, first, b, second) \
    derive_as_written, TN_OP_POINTWISE, {  \
        a, b                               \
    }

const tn_op tn_function_ops[TN_FN_TOTAL] = {
#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative) \
    [TN_FN_##id] = {"tn_" #name, check, run, REST_##derivative},
#include "kernels/functions.h"
};

tn_status tn_plan_function(tn_context *cx, tn_stage *stage, const tn_step *step,
                           const tn_tensor *operands) {
    tn_dtype dtypes[TN_MAX_OPERANDS];
    for (int i = 0; i < tn_signatures[step->function].operands; i++) {
        dtypes[i] = tn_array_of(operands[i])->dtype;
        if (i > 0 && !tn_same_shape(tn_dims_of(operands[0]), tn_dims_of(operands[i])))
            return tn_check_same_shape(&cx->rt, tn_dims_of(operands[0]), tn_dims_of(operands[i]));
    }
    return tn_plan_stage(&cx->rt, stage, step, dtypes);
}

/* On the tape, promotion is a cast op of its own, so that no rule has to think of it. */
static TN_COLD tn_tensor run_promoted(tn_context *cx, const tn_stage *stage,
                                      const tn_tensor *operands) {
    tn_tensor promoted[TN_MAX_OPERANDS];
    tn_typing typing = tn_signatures[stage->function].typing;
    for (int i = 0; i < stage->operands; i++) {
        bool stays = (typing == TN_TYPING_CHOICE && i == 0) || typing == TN_TYPING_COMPLEX;
        promoted[i] = stays ? operands[i] : tn_as_dtype(cx, operands[i], stage->common);
    }
    return tn_run_op(cx, &tn_function_ops[stage->function], promoted, stage->operands, stage,
                     sizeof *stage);
}

tn_tensor tn_pointwise(tn_context *cx, const tn_step *step, const tn_tensor *operands) {
    tn_stage stage;
    stage.operands = 0;
    if (cx->rt.status || tn_plan_function(cx, &stage, step, operands))
        return tn_failed(cx);
    for (int i = 0; i < stage.operands; i++)
        if (tn_array_of(operands[i])->dtype != stage.common && stage.result != TN_BOOL &&
            tn_would_record(cx, operands, stage.operands))
            return run_promoted(cx, &stage, operands);
    return tn_run_op(cx, &tn_function_ops[step->function], operands, stage.operands, &stage,
                     sizeof stage);
}

tn_tensor tn_pointwise_spending(tn_context *cx, const tn_step *step, const tn_tensor *operands) {
    const tn_node *gradient = operands[0].node;
    tn_stage stage;
    if (cx->rt.status || !tn_is_spent(cx, operands[0]) ||
        tn_plan_function(cx, &stage, step, operands) || stage.result != gradient->array.dtype)
        return tn_pointwise(cx, step, operands);
    const tn_array *arrays[TN_MAX_OPERANDS];
    for (int i = 0; i < stage.operands; i++)
        arrays[i] = tn_array_of(operands[i]);
    tn_core_map(&cx->rt, &gradient->array, arrays, &stage, 1);
    cx->result_bytes += gradient->storage->bytes;
    return operands[0];
}

tn_tensor tn_scaled(tn_tensor t, double factor) {
    return factor == 1 ? t : tn_affine(t, factor, 0);
}

tn_tensor tn_divided(tn_tensor t, double divisor) {
    return tn_pointwise(tn_node_of(t)->cx, &(tn_step){(tn_function)TN_FN_DIVIDE_BY, divisor, 0},
                        &t);
}

static tn_tensor call_function(tn_function function, const tn_tensor *operands, double alpha,
                               double beta) {
    const tn_signature *signature = &tn_signatures[function];
    tn_frame frame;
    /* This is tn_enter, inlined for the cheapest ops. */
    bool ready =
        tn_enter_context(&frame, signature->name, tn_find_context(operands, signature->operands)) &&
        tn_accept(frame.cx, operands, signature->operands);
    return tn_leave(&frame,
                    ready ? tn_pointwise(frame.cx, &(tn_step){function, alpha, beta}, operands)
                          : TN_NONE);
}

#define PUBLIC_UNARY(name, id)              \
    tn_tensor name(tn_tensor t) {           \
        return call_function(id, &t, 0, 0); \
    }
#define PUBLIC_UNARY_1(name, id)                \
    tn_tensor name(tn_tensor t, double alpha) { \
        return call_function(id, &t, alpha, 0); \
    }
#define PUBLIC_UNARY_2(name, id)                             \
    tn_tensor name(tn_tensor t, double alpha, double beta) { \
        return call_function(id, &t, alpha, beta);           \
    }
#define PUBLIC_BINARY(name, id)                                    \
    tn_tensor name(tn_tensor a, tn_tensor b) {                     \
        return call_function(id, (const tn_tensor[]){a, b}, 0, 0); \
    }
#define PUBLIC_TERNARY(name, id)                                              \
    tn_tensor name(tn_tensor condition, tn_tensor a, tn_tensor b) {           \
        return call_function(id, (const tn_tensor[]){condition, a, b}, 0, 0); \
    }
#define PUBLIC_PRIVATE_UNARY(name, id)
#define PUBLIC_PRIVATE_BINARY(name, id)
#define PUBLIC_PRIVATE_TERNARY(name, id)

#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative) \
    PUBLIC_##form(tn_##name, TN_FN_##id)
#include "kernels/functions.h"
