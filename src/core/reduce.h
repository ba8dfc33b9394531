/* Reductions over any set of axes. */
#ifndef TN_CORE_REDUCE_H
#define TN_CORE_REDUCE_H

#include "core/array.h"

typedef struct {
    tn_fold fold;
    tn_axis_set axes;
    tn_dtype dtype; /* elements are cast to this, and combined in its lane */
    bool average;   /* divides by the number of elements */
} tn_reduction;

/* `out` is dense, in any shape that has one element for each result. Over no elements, a sum or a
 * maximum gives 0 and a product or a minimum 1. The order of operations depends on shape and
 * strides alone.
 */
tn_status tn_core_reduce(tn_runtime *rt, const tn_array *out, const tn_array *in,
                         const tn_reduction *reduction);

#endif
