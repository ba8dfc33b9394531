#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

tn_status tn_raise_list(tn_runtime *rt, tn_status status, const char *format, va_list values) {
    if (rt->status != TN_OK)
        return rt->status;
    rt->status = status == TN_OK ? TN_ERROR_ARGUMENT : status;
    int length = 0;
    if (rt->inner_call && strcmp(rt->inner_call, rt->outer_call) != 0)
        length = snprintf(rt->message, sizeof rt->message, "%.64s: %.64s: ", rt->outer_call,
                          rt->inner_call);
    else if (rt->inner_call)
        length = snprintf(rt->message, sizeof rt->message, "%.64s: ", rt->inner_call);
    (void)vsnprintf(rt->message + length, sizeof rt->message - (size_t)length, format, values);
    return rt->status;
}

tn_status tn_raise(tn_runtime *rt, tn_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    status = tn_raise_list(rt, status, format, values);
    va_end(values);
    return status;
}

void tn_raise_no_memory(tn_runtime *rt, size_t size) {
    tn_raise(rt, TN_ERROR_MEMORY, "out of memory for %zu bytes, with %zu held and a limit of %zu",
             size, rt->heap.reserved, rt->heap.limit);
}
