/* The dtype rules of the element-wise functions. */
#include "core/map.h"

#include <math.h>

const tn_signature tn_signatures[TN_FN_TOTAL] = {
#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative) \
    [TN_FN_##id] = {"tn_" #name, TN_OPERANDS_##form, TN_SCALARS_##form, TN_TYPING_##typing},
#include "kernels/functions.h"
};

static tn_status find_common(tn_runtime *rt, const tn_signature *signature, const tn_dtype *dtypes,
                             tn_dtype *common) {
    int first = signature->typing == TN_TYPING_CHOICE;
    if (first && dtypes[0] != TN_BOOL)
        return tn_raise(rt, TN_ERROR_DTYPE, "the condition is %s, not bool",
                        tn_dtype_name(dtypes[0]));
    *common = signature->typing == TN_TYPING_LOGICAL ? TN_BOOL : dtypes[first];
    for (int i = first + 1; i < signature->operands && signature->typing != TN_TYPING_LOGICAL; i++)
        if (dtypes[i] != *common && tn_promote(rt, *common, dtypes[i], common))
            return rt->status;
    return TN_OK;
}

static double as_dtype(const tn_kernels *kernels, tn_dtype dtype, double value) {
    _Alignas(16) char element[16];
    if (dtype == TN_BOOL)
        return value >= 1;
    tn_caster(kernels, dtype, TN_F64)(element, &value, 1);
    tn_caster(kernels, TN_F64, dtype)(&value, element, 1);
    return value;
}

static TN_COLD tn_status undefined(tn_runtime *rt, const tn_step *step, tn_dtype dtype) {
    return tn_raise(rt, TN_ERROR_DTYPE, "%s is not defined for %s",
                    tn_signatures[step->function].name + 3, tn_dtype_name(dtype));
}

/* Whether the result has the same bits for integers with a sign and without. */
static bool ignores_sign(tn_function function) {
    switch (function) {
    case TN_FN_ADD:
    case TN_FN_SUB:
    case TN_FN_MUL:
    case TN_FN_NEGATIVE:
    case TN_FN_SQUARE:
    case TN_FN_WHERE:
    case TN_FN_EQUAL:
    case TN_FN_NOT_EQUAL:
    case TN_FN_BITWISE_AND:
    case TN_FN_BITWISE_OR:
    case TN_FN_BITWISE_XOR:
    case TN_FN_BITWISE_INVERT:
    case TN_FN_BITWISE_LEFT_SHIFT:
        return true;
    default:
        return false;
    }
}

/* A kernel that spares a dtype the widening to its lane's, or NULL. */
static tn_map_kernel *narrow_kernel(const tn_kernels *kernels, tn_dtype dtype,
                                    tn_function function) {
    const tn_lane *lane = kernels->lanes[dtype];
    if (tn_is_half(dtype))
        return lane->halves ? lane->halves[dtype - TN_F16].map[function] : NULL;
    if ((dtype == TN_I8 || dtype == TN_U32) && ignores_sign(function))
        return kernels->lanes[dtype == TN_I8 ? TN_U8 : TN_I32]->map[function];
    return NULL;
}

tn_status tn_plan_stage(tn_runtime *rt, tn_stage *stage, const tn_step *step,
                        const tn_dtype *dtypes) {
    const tn_signature *signature = &tn_signatures[step->function];
    tn_function kernel = step->function;
    tn_dtype common = TN_BOOL;
    if (find_common(rt, signature, dtypes, &common))
        return rt->status;
    tn_dtype result = common;
    stage->alpha = step->alpha;
    stage->beta = step->beta;
    switch (signature->typing) {
    case TN_TYPING_SIGNED:
        if (common == TN_BOOL)
            return undefined(rt, step, common);
        break;
    case TN_TYPING_BOUNDS:
        if (tn_is_exact(common) && (isnan(step->alpha) || isnan(step->beta)))
            return tn_raise(rt, TN_ERROR_ARGUMENT, "NaN is no bound for %s", tn_dtype_name(common));
        stage->alpha = as_dtype(rt->kernels, common, step->alpha);
        stage->beta = as_dtype(rt->kernels, common, step->beta);
        break;
    case TN_TYPING_INVERT:
        kernel = common == TN_BOOL ? TN_FN_LOGICAL_NOT : kernel;
        break;
    case TN_TYPING_INEXACT:
        result = common = tn_inexact_dtype(common);
        break;
    case TN_TYPING_NEIGHBOR:
        result = common = tn_inexact_dtype(common);
        stage->alpha = common;
        break;
    case TN_TYPING_PART:
        result = tn_real_dtype(common);
        break;
    case TN_TYPING_COMPLEX:
        if (tn_is_complex(common))
            return undefined(rt, step, common);
        result = common = common == TN_F64 ? TN_C128 : TN_C64;
        break;
    case TN_TYPING_TEST:
        result = TN_BOOL;
        break;
    default:
        break;
    }
    const tn_lane *lane = rt->kernels->lanes[common];
    bool test = signature->typing == TN_TYPING_TEST || signature->typing == TN_TYPING_LOGICAL;
    tn_map_kernel *narrow =
        lane->dtype == common ? NULL : narrow_kernel(rt->kernels, common, kernel);
    stage->kernel = narrow ? narrow : lane->map[kernel];
    stage->function = (uint8_t)step->function;
    stage->operands = signature->operands;
    stage->common = (uint8_t)common;
    stage->lane = (uint8_t)(narrow ? common : lane->dtype);
    stage->written = test ? TN_BOOL : stage->lane;
    stage->result = (uint8_t)result;
    return stage->kernel ? TN_OK : undefined(rt, step, common);
}
