/* Ops that need each line along one axis as a whole. `out` has the shape of `in`, except perhaps
 * along that axis. */
#ifndef TN_CORE_LINES_H
#define TN_CORE_LINES_H

#include "core/array.h"

/* Runs a kernel that reads rows in the dtype `reads` and writes dense rows in `writes`. */
tn_status tn_core_lines(tn_runtime *rt, const tn_array *out, const tn_array *in, int axis,
                        tn_rows_kernel *kernel, tn_dtype reads, tn_dtype writes);

/* Sorts in a float lane, with NaN as the largest value. */
tn_status tn_core_sort(tn_runtime *rt, const tn_array *out, const tn_array *in, int axis,
                       bool descending, tn_dtype lane);

/* The positions of each line's first elements in sorted order, as many as `out` has room for. NaN
 * is the largest value, and ties keep their order. */
tn_status tn_core_rank(tn_runtime *rt, const tn_array *out, const tn_array *in, int axis,
                       bool descending);

#endif
