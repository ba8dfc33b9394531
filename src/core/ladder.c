/* The names of the dtypes and the promotion ladder. */
#include "core/array.h"

enum { B, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, C64, C128, NO };

/* Rows and columns are in the order of tn_dtype, which the first of each spells out. */
/* clang-format off */
static const uint8_t ladder[TN_DTYPE_COUNT][TN_DTYPE_COUNT] = {
    {B,    I8,   U8,   I16,  U16,  I32,  U32,  I64,  U64,  F16,  BF16, F32,  F64,  C64,  C128},
    {I8,   I8,   I16,  I16,  I32,  I32,  I64,  I64,  NO,   F16,  BF16, F32,  F64,  C64,  C128},
    {U8,   I16,  U8,   I16,  U16,  I32,  U32,  I64,  U64,  F16,  BF16, F32,  F64,  C64,  C128},
    {I16,  I16,  I16,  I16,  I32,  I32,  I64,  I64,  NO,   F16,  BF16, F32,  F64,  C64,  C128},
    {U16,  I32,  U16,  I32,  U16,  I32,  U32,  I64,  U64,  F16,  BF16, F32,  F64,  C64,  C128},
    {I32,  I32,  I32,  I32,  I32,  I32,  I64,  I64,  NO,   F16,  BF16, F32,  F64,  C64,  C128},
    {U32,  I64,  U32,  I64,  U32,  I64,  U32,  I64,  U64,  F16,  BF16, F32,  F64,  C64,  C128},
    {I64,  I64,  I64,  I64,  I64,  I64,  I64,  I64,  NO,   F16,  BF16, F32,  F64,  C64,  C128},
    {U64,  NO,   U64,  NO,   U64,  NO,   U64,  NO,   U64,  F16,  BF16, F32,  F64,  C64,  C128},
    {F16,  F16,  F16,  F16,  F16,  F16,  F16,  F16,  F16,  F16,  F32,  F32,  F64,  C64,  C128},
    {BF16, BF16, BF16, BF16, BF16, BF16, BF16, BF16, BF16, F32,  BF16, F32,  F64,  C64,  C128},
    {F32,  F32,  F32,  F32,  F32,  F32,  F32,  F32,  F32,  F32,  F32,  F32,  F64,  C64,  C128},
    {F64,  F64,  F64,  F64,  F64,  F64,  F64,  F64,  F64,  F64,  F64,  F64,  F64,  C128, C128},
    {C64,  C64,  C64,  C64,  C64,  C64,  C64,  C64,  C64,  C64,  C64,  C64,  C128, C64,  C128},
    {C128, C128, C128, C128, C128, C128, C128, C128, C128, C128, C128, C128, C128, C128, C128},
};
/* clang-format on */

size_t tn_dtype_size(tn_dtype dtype) {
    return tn_is_dtype(dtype) ? (size_t)tn_element_size(dtype) : 0;
}

const char *tn_dtype_name(tn_dtype dtype) {
    static const char names[TN_DTYPE_COUNT][5] = {"bool", "i8",  "u8",  "i16", "u16",
                                                  "i32",  "u32", "i64", "u64", "f16",
                                                  "bf16", "f32", "f64", "c64", "c128"};
    return tn_is_dtype(dtype) ? names[dtype] : "invalid";
}

tn_status tn_result_type(tn_dtype a, tn_dtype b, tn_dtype *result) {
    if (!result)
        return TN_ERROR_ARGUMENT;
    if (!tn_is_dtype(a) || !tn_is_dtype(b) || ladder[a][b] == NO)
        return TN_ERROR_DTYPE;
    *result = (tn_dtype)ladder[a][b];
    return TN_OK;
}

tn_status tn_promote(tn_runtime *rt, tn_dtype a, tn_dtype b, tn_dtype *result) {
    if (tn_result_type(a, b, result) == TN_OK)
        return TN_OK;
    return tn_raise(rt, TN_ERROR_DTYPE, "no dtype holds both %s and %s; use tn_cast",
                    tn_dtype_name(a), tn_dtype_name(b));
}

tn_status tn_check_dtype(tn_runtime *rt, tn_dtype dtype) {
    return tn_is_dtype(dtype) ? TN_OK
                              : tn_raise(rt, TN_ERROR_DTYPE, "%d is not a dtype", (int)dtype);
}
