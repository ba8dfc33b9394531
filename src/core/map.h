/* Element-wise functions and chains of them, on any dtypes and strides. */
#ifndef TN_CORE_MAP_H
#define TN_CORE_MAP_H

#include "core/array.h"
#include "kernels/table.h"

/* A function of functions.h, resolved for the dtypes of its operands. */
typedef struct {
    tn_map_kernel *kernel;
    double alpha;
    double beta;
    uint8_t function;
    uint8_t operands;
    uint8_t common;  /* the dtype in which the operands meet */
    uint8_t lane;    /* the one that the kernel reads */
    uint8_t written; /* the one that it writes */
    uint8_t result;
} tn_stage;

typedef struct {
    const char *name;
    uint8_t operands;
    uint8_t scalars;
    uint8_t typing;
} tn_signature;

extern const tn_signature tn_signatures[TN_FN_TOTAL];

/* Applies the dtype rules. `dtypes` has one entry per operand of the function. */
tn_status tn_plan_stage(tn_runtime *rt, tn_stage *stage, const tn_step *step,
                        const tn_dtype *dtypes);

/* Runs the first stage on the operands and each later one on the result so far, in one pass over
 * memory, and casts the end result into `out`. No operand may clash with `out`. Fails, with nothing
 * written, for integer operands that the function refuses. */
tn_status tn_core_map(tn_runtime *rt, const tn_array *out, const tn_array *const *operands,
                      const tn_stage *stages, int count);

/* tn_core_map into a new array, which takes on the order in memory that its operands share. */
tn_status tn_core_map_new(tn_runtime *rt, tn_array *out, const tn_array *const *operands,
                          const tn_stage *stages, int count);

#endif
