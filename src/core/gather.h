/* Reading and adding at indices along one axis. */
#ifndef TN_CORE_GATHER_H
#define TN_CORE_GATHER_H

#include "core/array.h"

typedef struct {
    int axis;
    /* True: the indices have the shape of the picked elements. False: theirs replaces the axis, and
     * each picks a whole slice. */
    bool along;
} tn_indexing;

/* Copies integers to a new dense i64 array (see tn_core_free), refusing any outside [0, length).
 * With `from_end`, negative ones have `length` added first. `noun` names one in the message. */
bool tn_core_positions(tn_runtime *rt, tn_array *positions, const tn_array *indices, int64_t length,
                       bool from_end, const char *noun);

/* picked = source[indices], in one dtype. */
tn_status tn_core_gather(tn_runtime *rt, const tn_array *picked, const tn_array *source,
                         const tn_array *indices, tn_indexing indexing);

/* target[indices] += picked, in order, in one dtype that is a lane. After a failure, `target` holds
 * a part of the sums. */
tn_status tn_core_scatter_add(tn_runtime *rt, const tn_array *target, const tn_array *picked,
                              const tn_array *indices, tn_indexing indexing);

#endif
