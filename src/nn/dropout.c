/* Dropout (Srivastava and others, 2014). */
#include "nn/common.h"

static tn_tensor dropout(tn_context *cx, tn_tensor x, double probability) {
    tn_dtype dtype;
    if (!tn_meet(cx, &x, 1, &dtype) ||
        !tn_check_setting(cx, "probability", probability, TN_FRACTION))
        return TN_NONE;
    if (probability == 0)
        return tn_convert(cx, x, dtype);
    tn_tensor factors = tn_bernoulli(cx, tn_working_dtype(dtype), *tn_dims_of(x), 1 - probability);
    if (probability < 1)
        tn_map_into(factors, &factors, 1, &(tn_step){TN_FN_AFFINE, 1 / (1 - probability), 0}, 1);
    return tn_as_dtype(cx, tn_mul(x, factors), dtype);
}

tn_tensor tn_dropout(tn_tensor x, double probability) {
    TN_RETURN_IN_FRAME(dropout(cx, x, probability), x);
}
