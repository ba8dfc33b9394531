/* The one op behind every matrix product and every derivative of one. */
#ifndef TN_OPS_GEMM_H
#define TN_OPS_GEMM_H

#include "ops/ops.h"

/* tn_core_matmul as an op on a, b and an optional addend, which are in a dtype that it takes. An
 * activation's derivative must read nothing but its result. */
tn_tensor tn_run_gemm(tn_context *cx, const tn_gemm *gemm, const tn_shape *shape,
                      const tn_tensor *inputs, size_t count);

#endif
