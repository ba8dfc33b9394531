/* Into how many parts a job is cut for the threads. */
#ifndef TN_RUNTIME_PARTS_H
#define TN_RUNTIME_PARTS_H

#include "runtime/runtime.h"

/* A weight this large is shared out by rows, in products and in updates alike. A smaller one
 * is updated where its gradient was computed: moving that would cost more than sharing saves. */
#define TN_RESIDENT_BYTES (192 << 10)

/* A partner that is near pays for this many times less work. */
#define TN_NEAR_FACTOR 6

/* So that each part gets at least `least` of the work. What a caller allocates must go by this,
 * since the answers below can change from call to call. */
TN_INLINE int tn_most_parts(const tn_runtime *rt, int64_t work, int64_t least) {
    return work < 2 * least ? 1 : (int)tn_lesser(rt->threads, work / least);
}

/* For a job that is worth `parts`, or two nearby, and that is `load` times the least for a part:
 * 1 while the audit finds the workers a loss. */
int tn_parts_now(tn_runtime *rt, int parts, double load);

/* tn_most_parts, 2 for less work while the partner is near, or 1 while the workers are a loss. */
TN_INLINE int tn_parts_nearby(tn_runtime *rt, int64_t work, int64_t least) {
    if (work < 2 * least / TN_NEAR_FACTOR)
        return 1;
    return tn_parts_now(rt, tn_most_parts(rt, work, least), (double)work / (double)least);
}

/* The same, but never more than tn_most_parts. */
TN_INLINE int tn_parts_for(tn_runtime *rt, int64_t work, int64_t least) {
    return work < 2 * least ? 1 : tn_parts_nearby(rt, work, least);
}

#endif
