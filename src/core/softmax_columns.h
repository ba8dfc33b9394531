/* Softmax along an axis whose lines lie side by side in memory. */
#ifndef TN_CORE_SOFTMAX_COLUMNS_H
#define TN_CORE_SOFTMAX_COLUMNS_H

#include "core/array.h"

/* `out` is of floats, not empty, and dense in some order of its axes. */
tn_status tn_core_softmax_columns(tn_runtime *rt, const tn_array *out, const tn_array *x, int axis,
                                  bool logarithm);

#endif
