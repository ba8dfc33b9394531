/* Whether the first worker is near enough to share work of a few microseconds. A core on the same
 * cache is; one across a chiplet, a busy one or another thread of the caller's own core is not.
 * Only a trial tells them apart, and under a hypervisor the answer keeps changing. */
#ifndef TN_RUNTIME_PARTNER_H
#define TN_RUNTIME_PARTNER_H

#include "runtime/base.h"

/* Starts as all zero. */
typedef struct {
    bool near;
    int questions;   /* until the next look at the clock */
    double due;      /* the time of the next trial */
    double patience; /* the seconds between trials, which grow while they fail */
} tn_partner;

void tn_partner_review(tn_partner *partner);

TN_INLINE bool tn_partner_is_near(tn_partner *partner) {
    if (TN_UNLIKELY(--partner->questions < 0))
        tn_partner_review(partner);
    return partner->near;
}

#endif
