/* Whether a scope that a program repeats is faster without the workers. No op can tell: what it
 * gains by being shared, the next may lose several times over in fetching the other thread's half.
 * So whole rounds are timed, from the first job that might be shared to the end of the scope. */
#ifndef TN_RUNTIME_AUDIT_H
#define TN_RUNTIME_AUDIT_H

#include "runtime/machine.h"

/* Starts as all zero. A job's load is its work in units of the least that is worth a part. */
typedef struct {
    double load;     /* of this round's jobs so far */
    double usual;    /* of the rounds under audit; equal loads count as the same work */
    int parts;       /* the most that one of their jobs is worth */
    int oddness;     /* rises with rounds of another load, and falls with usual ones */
    int skipped;     /* usual rounds until the next sample */
    double started;  /* the time of this round's first job, if the round is a sample */
    bool solo;       /* the workers are left out */
    int samples;     /* since they were last left out or brought in */
    int patience;    /* samples for which they are left out */
    int losses;      /* by how many the slower samples with workers outnumber the faster */
    double alone[3]; /* the seconds of the last samples without workers, or zeros */
} tn_audit;

/* Counts a job that might be shared, and returns whether it is to stay on the caller. Work beyond
 * that of the usual round never does. */
TN_INLINE bool tn_audit_job(tn_audit *audit, int parts, double load) {
    if (audit->load == 0 && audit->skipped == 0)
        audit->started = tn_seconds();
    audit->load += load;
    audit->parts = (int)tn_larger(audit->parts, parts);
    return audit->solo && audit->load <= audit->usual;
}

/* Closes a round that had such jobs. `seconds` counts only if `skipped` is 0. */
void tn_audit_round(tn_audit *audit, double seconds);

TN_INLINE void tn_audit_scope_end(tn_audit *audit) {
    if (audit->load > 0)
        tn_audit_round(audit, audit->skipped == 0 ? tn_seconds() - audit->started : 0);
}

#endif
