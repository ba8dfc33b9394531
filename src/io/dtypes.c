#include "io/dtypes.h"

#include <dlpack/dlpack.h>

/* kDLBool, which DLPack's header has only since 0.8. */
enum { DLPACK_BOOL = 6 };

const tn_dtype_names tn_foreign_dtypes[TN_DTYPE_COUNT] = {
    [TN_BOOL] = {"b1", "BOOL", 0, DLPACK_BOOL}, [TN_I8] = {"i1", "I8", 0x09, kDLInt},
    [TN_U8] = {"u1", "U8", 0x08, kDLUInt},      [TN_I16] = {"i2", "I16", 0x0B, kDLInt},
    [TN_U16] = {"u2", "U16", 0, kDLUInt},       [TN_I32] = {"i4", "I32", 0x0C, kDLInt},
    [TN_U32] = {"u4", "U32", 0, kDLUInt},       [TN_I64] = {"i8", "I64", 0, kDLInt},
    [TN_U64] = {"u8", "U64", 0, kDLUInt},       [TN_F16] = {"f2", "F16", 0, kDLFloat},
    [TN_BF16] = {NULL, "BF16", 0, kDLBfloat},   [TN_F32] = {"f4", "F32", 0x0D, kDLFloat},
    [TN_F64] = {"f8", "F64", 0x0E, kDLFloat},   [TN_C64] = {"c8", "C64", 0, kDLComplex},
    [TN_C128] = {"c16", NULL, 0, kDLComplex},
};
