/* What this process may use: instruction sets, CPUs, memory and cache. */
#ifndef TN_RUNTIME_MACHINE_H
#define TN_RUNTIME_MACHINE_H

#include "runtime/base.h"

/* Each level includes those before it. On aarch64 the baseline is NEON. */
typedef enum { TN_LEVEL_BASELINE, TN_LEVEL_AVX2, TN_LEVEL_AVX512 } tn_level;

#define TN_MAX_THREADS 64

typedef struct {
    tn_level level;
    int cpus;      /* by affinity and cgroup quota, at most TN_MAX_THREADS */
    size_t memory; /* physical, or the cgroup's limit */
    int64_t cache; /* bytes of level 2 cache per core */
} tn_machine;

/* Probed once per process. */
const tn_machine *tn_this_machine(void);

/* Whether a limit such as `ulimit -v` is in force right now. */
bool tn_address_space_is_limited(void);

/* On a clock that never goes back. */
double tn_seconds(void);

#endif
