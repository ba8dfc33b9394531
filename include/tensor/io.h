/* Files. Link with the pkg-config package tensor-io. */
#ifndef TENSOR_IO_H
#define TENSOR_IO_H

#include <tensor/tensor.h>

TN_BEGIN_DECLARATIONS

/* Reads the array in an IDX file, plain or gzipped. `name` picks an array in a file that holds
 * several; NULL means the only one. A missing, damaged or unsupported file is a TN_ERROR_IO that
 * names the file and the cause. */
TN_API tn_tensor tn_load(tn_context *cx, const char *path, const char *name);

TN_END_DECLARATIONS

#endif
