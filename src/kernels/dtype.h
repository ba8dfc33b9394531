/* The sizes and families of the dtypes. */
#ifndef TN_KERNELS_DTYPE_H
#define TN_KERNELS_DTYPE_H

#include "runtime/base.h"

TN_INLINE bool tn_is_dtype(tn_dtype dtype) {
    return (unsigned)dtype < TN_DTYPE_COUNT;
}

TN_INLINE int64_t tn_element_size(tn_dtype dtype) {
    static const uint8_t sizes[TN_DTYPE_COUNT] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
    return sizes[dtype];
}

/* Bool or an integer. */
TN_INLINE bool tn_is_exact(tn_dtype dtype) {
    return dtype <= TN_U64;
}

TN_INLINE bool tn_is_integer(tn_dtype dtype) {
    return dtype != TN_BOOL && tn_is_exact(dtype);
}

TN_INLINE bool tn_is_unsigned(tn_dtype dtype) {
    return dtype == TN_U8 || dtype == TN_U16 || dtype == TN_U32 || dtype == TN_U64;
}

TN_INLINE bool tn_is_half(tn_dtype dtype) {
    return dtype == TN_F16 || dtype == TN_BF16;
}

TN_INLINE bool tn_is_float(tn_dtype dtype) {
    return dtype >= TN_F16 && dtype <= TN_F64;
}

TN_INLINE bool tn_is_complex(tn_dtype dtype) {
    return dtype >= TN_C64;
}

/* The dtype of a complex number's parts; any other dtype is its own. */
TN_INLINE tn_dtype tn_real_dtype(tn_dtype dtype) {
    return dtype == TN_C64 ? TN_F32 : dtype == TN_C128 ? TN_F64 : dtype;
}

/* The dtype of a quotient or a transcendental function. */
TN_INLINE tn_dtype tn_inexact_dtype(tn_dtype dtype) {
    return tn_is_exact(dtype) ? TN_F32 : dtype;
}

/* The dtype in which intermediate results are held. */
TN_INLINE tn_dtype tn_working_dtype(tn_dtype dtype) {
    return tn_is_half(dtype) ? TN_F32 : dtype;
}

/* The dtype of a sum or a product. */
TN_INLINE tn_dtype tn_total_dtype(tn_dtype dtype) {
    return tn_is_unsigned(dtype) ? TN_U64 : tn_is_exact(dtype) ? TN_I64 : dtype;
}

/* The range of an integer dtype. */
TN_INLINE uint64_t tn_highest(tn_dtype dtype) {
    return UINT64_MAX >> (64 - 8 * tn_element_size(dtype) + !tn_is_unsigned(dtype));
}

TN_INLINE int64_t tn_lowest(tn_dtype dtype) {
    return tn_is_unsigned(dtype) ? 0 : -(int64_t)tn_highest(dtype) - 1;
}

#endif
