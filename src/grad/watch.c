#include "grad/watch.h"

#include "core/copy.h"
#include "grad/frame.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void tn_set_anomaly_mode(tn_context *cx, bool on) {
    if (!cx)
        return;
    cx->anomaly_mode = on;
    cx->watching = on || cx->profiling;
}

void tn_watch_values(tn_context *cx, const char *name, tn_tensor t) {
    tn_array dense = *tn_array_of(t);
    bool copies = !tn_is_dense(&dense);
    if (cx->rt.status || tn_is_exact(dense.dtype) ||
        (copies && !tn_core_duplicate(&cx->rt, &dense, tn_array_of(t), dense.dtype)))
        return;
    if (!tn_core_all_finite(cx->rt.kernels, dense.data, dense.dtype, tn_count(&dense.shape)))
        tn_raise(&cx->rt, TN_ERROR_NOT_FINITE,
                 "%s%s produced NaN or infinity, in a tensor of shape %s",
                 cx->deriving ? "the derivative of " : "", cx->deriving ? cx->deriving : name,
                 TN_TEXT(&dense.shape));
    if (copies)
        tn_core_free(&cx->rt, &dense);
}

void tn_set_profiling(tn_context *cx, bool on) {
    if (!cx)
        return;
    if (on && !cx->profile)
        cx->profile = tn_allocate(&cx->rt, TN_PROFILE_CAPACITY * sizeof *cx->profile);
    if (on)
        cx->profile_length = 0;
    cx->profiling = on && cx->profile;
    cx->watching = cx->profiling || cx->anomaly_mode;
}

tn_stopwatch tn_watch_start(tn_context *cx) {
    if (!cx->profiling || cx->timing)
        return (tn_stopwatch){0};
    cx->timing = true;
    return (tn_stopwatch){true, tn_seconds(), cx->result_bytes};
}

/* When the table is full, its last entry takes every other op. */
static tn_profile_entry *entry_for(tn_context *cx, const char *name, bool backward) {
    for (size_t i = 0; i < cx->profile_length; i++) {
        tn_profile_entry *entry = &cx->profile[i];
        if (entry->backward == backward && strncmp(entry->name, name, sizeof entry->name - 1) == 0)
            return entry;
    }
    if (cx->profile_length == TN_PROFILE_CAPACITY) {
        tn_profile_entry *last = &cx->profile[TN_PROFILE_CAPACITY - 1];
        (void)snprintf(last->name, sizeof last->name, "(others)");
        return last;
    }
    tn_profile_entry *entry = &cx->profile[cx->profile_length++];
    *entry = (tn_profile_entry){.backward = backward};
    (void)snprintf(entry->name, sizeof entry->name, "%s", name);
    return entry;
}

void tn_watch_stop(tn_context *cx, tn_stopwatch stopwatch, const char *name, bool backward) {
    if (!stopwatch.running)
        return;
    double seconds = tn_seconds() - stopwatch.start;
    tn_profile_entry *entry = entry_for(cx, name, backward);
    entry->calls++;
    entry->seconds += seconds;
    entry->bytes += cx->result_bytes - stopwatch.bytes;
    cx->timing = false;
}

static int slowest_first(const void *left, const void *right) {
    double a = ((const tn_profile_entry *)left)->seconds;
    double b = ((const tn_profile_entry *)right)->seconds;
    return (a < b) - (a > b);
}

size_t tn_profile(tn_context *cx, tn_profile_entry *entries, size_t capacity) {
    if (!cx || !cx->profile)
        return 0;
    qsort(cx->profile, cx->profile_length, sizeof *cx->profile, slowest_first);
    for (size_t i = 0; entries && i < capacity && i < cx->profile_length; i++)
        entries[i] = cx->profile[i];
    return cx->profile_length;
}

tn_status tn_write_profile(FILE *stream, tn_context *cx) {
    tn_frame frame;
    if (tn_enter_context(&frame, __func__, cx) && tn_require(cx, stream, "stream")) {
        bool written = fprintf(stream, "%-28s %-8s %10s %14s %14s\n", "op", "pass", "calls",
                               "microseconds", "bytes") >= 0;
        for (size_t i = 0, count = tn_profile(cx, NULL, 0); written && i < count; i++) {
            const tn_profile_entry *entry = &cx->profile[i];
            written = fprintf(stream, "%-28s %-8s %10" PRIu64 " %14.0f %14" PRIu64 "\n",
                              entry->name, entry->backward ? "backward" : "forward", entry->calls,
                              entry->seconds * 1e6, entry->bytes) >= 0;
        }
        if (!written)
            tn_raise(&cx->rt, TN_ERROR_IO, "cannot write to the stream");
    }
    return tn_leave_status(&frame);
}
