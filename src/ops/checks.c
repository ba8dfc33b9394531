/* Checks that several ops make. */
#include "ops/ops.h"

tn_status tn_check_given_shape(const tn_call *call, tn_array *output) {
    tn_copy_shape(&output->shape, call->attributes);
    return TN_OK;
}

bool tn_check_integers(tn_context *cx, tn_tensor t, const char *what) {
    tn_dtype dtype = tn_array_of(t)->dtype;
    if (!tn_is_integer(dtype))
        tn_raise(&cx->rt, TN_ERROR_DTYPE, "the %s are %s, not integers; use tn_cast", what,
                 tn_dtype_name(dtype));
    return tn_is_integer(dtype);
}

bool tn_check_real(tn_context *cx, tn_tensor t) {
    tn_dtype dtype = tn_array_of(t)->dtype;
    if (tn_is_complex(dtype))
        tn_raise(&cx->rt, TN_ERROR_DTYPE, "not defined for %s", tn_dtype_name(dtype));
    return !tn_is_complex(dtype);
}
