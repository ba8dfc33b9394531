/* Anomaly mode and the profile, as ops and derivatives meet them. */
#ifndef TN_GRAD_WATCH_H
#define TN_GRAD_WATCH_H

#include "grad/context.h"

typedef struct {
    bool running;
    double start;
    uint64_t bytes;
} tn_stopwatch;

tn_stopwatch tn_watch_start(tn_context *cx);

void tn_watch_stop(tn_context *cx, tn_stopwatch stopwatch, const char *name, bool backward);

/* Raises an error if what the named op produced holds NaN or infinity. */
void tn_watch_values(tn_context *cx, const char *name, tn_tensor t);

#endif
