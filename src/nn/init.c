/* Initial weights after Glorot and Bengio (2010), He and others (2015), and Saxe and others (2014).
 */
#include "nn/common.h"

#include <math.h>

static bool check_weight(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double gain) {
    if (tn_check_dtype(&cx->rt, dtype) || tn_check_shape(&cx->rt, shape))
        return false;
    if (!tn_is_float(dtype))
        return !tn_raise(&cx->rt, TN_ERROR_DTYPE, "%s is not a float dtype", tn_dtype_name(dtype));
    if (shape->rank < 2)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE, "shape %s is not (out, in, ...)", TN_TEXT(shape));
    return tn_check_setting(cx, "gain", gain, TN_NOT_NEGATIVE);
}

typedef enum { FAN_IN, BOTH_FANS } fan_rule;

static tn_tensor scaled_draw(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double gain,
                             fan_rule rule, bool normal) {
    if (!check_weight(cx, dtype, shape, gain))
        return TN_NONE;
    double fan = (double)tn_reduced_count(shape, ~1U);
    if (rule == BOTH_FANS)
        fan = (fan + (double)tn_reduced_count(shape, ~2U)) / 2;
    double deviation = fan > 0 ? gain / sqrt(fan) : 1;
    return normal ? tn_normal(cx, dtype, *shape, 0, deviation)
                  : tn_uniform(cx, dtype, *shape, -sqrt(3) * deviation, sqrt(3) * deviation);
}

tn_tensor tn_xavier_uniform(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain) {
    TN_RETURN_IN_CONTEXT(scaled_draw(cx, dtype, &shape, gain, BOTH_FANS, false));
}

tn_tensor tn_xavier_normal(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain) {
    TN_RETURN_IN_CONTEXT(scaled_draw(cx, dtype, &shape, gain, BOTH_FANS, true));
}

tn_tensor tn_kaiming_uniform(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain) {
    TN_RETURN_IN_CONTEXT(scaled_draw(cx, dtype, &shape, gain, FAN_IN, false));
}

tn_tensor tn_kaiming_normal(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain) {
    TN_RETURN_IN_CONTEXT(scaled_draw(cx, dtype, &shape, gain, FAN_IN, true));
}

static void orthonormalize(tn_context *cx, tn_tensor block) {
    const tn_training_kernels *kernels = tn_training(cx, TN_F64);
    int64_t length = tn_dims_of(block)->dims[1];
    double *first = tn_elements(block);
    for (int64_t i = 0; cx->rt.status == TN_OK && i < tn_dims_of(block)->dims[0]; i++) {
        double *row = first + i * length;
        for (const double *earlier = first; earlier < row; earlier += length)
            kernels->add_scaled(row, earlier, -kernels->inner_product(row, earlier, length),
                                length);
        double scale = 1 / sqrt(kernels->inner_product(row, row, length));
        for (int64_t j = 0; j < length; j++)
            row[j] *= scale;
    }
}

/* Gram and Schmidt's process on normal rows. Products clear a block of all the rows before it, and
 * each block is done twice, since once loses orthogonality. */
static tn_tensor orthogonal(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double gain) {
    if (!check_weight(cx, dtype, shape, gain))
        return TN_NONE;
    enum { BLOCK = 24 };
    int64_t fan_in = tn_reduced_count(shape, ~1U);
    int64_t rows = tn_lesser(shape->dims[0], fan_in);
    int64_t length = tn_larger(shape->dims[0], fan_in);
    tn_tensor basis = tn_normal(cx, TN_F64, TN_SHAPE(rows, length), 0, 1);
    for (int64_t pass = 0; pass / 2 * BLOCK < rows && cx->rt.status == TN_OK; pass++) {
        uint64_t mark = cx->serial;
        int64_t start = pass / 2 * BLOCK;
        tn_tensor earlier = tn_slice(basis, 0, 0, start, 1);
        tn_tensor block = tn_slice(basis, 0, start, start + BLOCK, 1);
        tn_assign(block, tn_addmm(block, tn_linear(block, earlier, TN_NONE), earlier, 1, -1));
        orthonormalize(cx, block);
        tn_release_since(cx, mark, NULL);
    }
    if (rows != shape->dims[0])
        basis = tn_transpose(basis, 0, 1);
    return tn_cast(tn_reshape(tn_affine(basis, gain, 0), *shape), dtype);
}

tn_tensor tn_orthogonal(tn_context *cx, tn_dtype dtype, tn_shape shape, double gain) {
    TN_RETURN_IN_CONTEXT(orthogonal(cx, dtype, &shape, gain));
}
