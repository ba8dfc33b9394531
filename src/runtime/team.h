/* The process's one team of worker threads. */
#ifndef TN_RUNTIME_TEAM_H
#define TN_RUNTIME_TEAM_H

#include "runtime/base.h"

typedef void tn_task(void *job, int part, int parts);

/* Runs task(job, part, parts) for each of 2 to TN_MAX_THREADS parts, and returns when all are done.
 * The caller takes part 0 and worker i is offered part i, so data stays in one core's cache from
 * job to job. Parts that no worker takes run on the caller: they must not wait for each other. */
void tn_team_run(tn_task *task, void *job, int parts);

TN_INLINE void tn_parallel(tn_task *task, void *job, int parts) {
    if (parts > 1)
        tn_team_run(task, job, parts);
    else
        task(job, 0, 1);
}

#endif
