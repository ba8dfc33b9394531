/* What each format calls a dtype. */
#ifndef TN_IO_DTYPES_H
#define TN_IO_DTYPES_H

#include <tensor/types.h>

typedef struct {
    const char *numpy;       /* without the byte order; NULL if there is none */
    const char *safetensors; /* NULL if there is none */
    uint8_t idx;             /* 0 if there is none */
    uint8_t dlpack;
} tn_dtype_names;

extern const tn_dtype_names tn_foreign_dtypes[TN_DTYPE_COUNT];

#endif
