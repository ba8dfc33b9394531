/* What the layers below the handles need of a context: memory, threads, kernels and the error. */
#ifndef TN_RUNTIME_RUNTIME_H
#define TN_RUNTIME_RUNTIME_H

#include "runtime/audit.h"
#include "runtime/heap.h"
#include "runtime/partner.h"
#include "runtime/team.h"

#include <stdarg.h>

typedef struct {
    tn_status status;
    int threads;
    const struct tn_kernels *kernels;
    const char *outer_call; /* the function that the user called, while inner_call is set */
    const char *inner_call; /* the op that is running for it, or NULL between calls */
    tn_heap heap;
    tn_partner partner;
    tn_audit audit;
    bool shared_rows; /* set by a product that shares out the rows of its result */
    char message[768];
} tn_runtime;

/* Keeps the first failure, prefixed with the names of the running calls, and returns its status.
 * Every error passes through here: it is the place for a breakpoint. */
TN_COLD tn_status tn_raise_list(tn_runtime *rt, tn_status status, const char *format,
                                va_list values) TN_PRINTF(3, 0);

TN_COLD tn_status tn_raise(tn_runtime *rt, tn_status status, const char *format, ...)
    TN_PRINTF(3, 4);

/* tn_raise for a check that answers with a bool. */
#define TN_DENY(...) (tn_raise(__VA_ARGS__), false)

TN_COLD void tn_raise_no_memory(tn_runtime *rt, size_t size);

/* A heap block, or NULL after raising the error. */
TN_INLINE void *tn_allocate(tn_runtime *rt, size_t size) {
    void *block = tn_heap_alloc(&rt->heap, size);
    if (TN_UNLIKELY(!block))
        tn_raise_no_memory(rt, size);
    return block;
}

/* tn_allocate for count * size bytes, a product that may overflow. */
TN_INLINE void *tn_allocate_many(tn_runtime *rt, size_t count, size_t size) {
    size_t bytes = 0;
    return tn_allocate(rt, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

TN_INLINE void tn_release(tn_runtime *rt, void *block, size_t size) {
    tn_heap_free(&rt->heap, block, size);
}

#endif
