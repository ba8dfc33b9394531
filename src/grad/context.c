/* Creating a context, and its settings and error. */
#include "grad/frame.h"

#include <string.h>

enum { CONTEXT_BYTES = (sizeof(tn_context) + TN_ALIGNMENT - 1) / TN_ALIGNMENT * TN_ALIGNMENT };
_Static_assert(2 * CONTEXT_BYTES <= TN_SMALLEST_BUFFER, "a buffer holds its context, and more");

static tn_context *start(void *memory, tn_allocator allocator, int threads) {
    tn_context *cx = memset(memory, 0, sizeof *cx);
    cx->rt.heap.allocator = allocator;
    cx->rt.heap.limit = tn_this_machine()->memory;
    cx->rt.threads = threads;
    cx->rt.kernels = tn_kernels_at(tn_this_machine()->level);
    cx->recording = true;
    atomic_init(&cx->keepers, 1);
    atomic_init(&cx->ended_loans, NULL);
    cx->temporaries.previous = cx->temporaries.next = &cx->temporaries;
    cx->owned.previous = cx->owned.next = &cx->owned;
    cx->failed = tn_orphan;
    cx->failed.cx = cx;
    return cx;
}

tn_context *tn_context_new(const tn_allocator *allocator) {
    if (!allocator)
        allocator = &tn_system_allocator;
    void *memory = allocator->alloc && allocator->free
                       ? allocator->alloc(allocator->user, CONTEXT_BYTES, TN_ALIGNMENT)
                       : NULL;
    return memory ? start(memory, *allocator, tn_this_machine()->cpus) : NULL;
}

tn_context *tn_context_in(void *buffer, size_t size) {
    if (!buffer || size < TN_SMALLEST_BUFFER)
        return NULL;
    size_t skipped = -(uintptr_t)buffer % TN_ALIGNMENT;
    tn_context *cx = start((char *)buffer + skipped, (tn_allocator){0}, 1);
    tn_heap_set_aside(&cx->rt.heap, (char *)cx + CONTEXT_BYTES,
                      (size - skipped - CONTEXT_BYTES) / TN_ALIGNMENT * TN_ALIGNMENT);
    return cx;
}

tn_status tn_reserve(tn_context *cx, size_t bytes) {
    /* One cache line describes the region, and the rest is rounded up. */
    if (cx && (bytes > TN_LARGEST_BLOCK ||
               !tn_heap_set_aside(&cx->rt.heap, NULL, (bytes / TN_ALIGNMENT + 2) * TN_ALIGNMENT)))
        return tn_raise(&cx->rt, TN_ERROR_MEMORY, "tn_reserve: cannot get %zu bytes", bytes);
    return tn_error(cx);
}

void tn_context_free(tn_context *cx) {
    if (!cx)
        return;
    while (cx->attachments)
        cx->attachments->destroy(cx->attachments);
    tn_release_since(cx, 0, NULL);
    while (cx->owned.next != &cx->owned)
        tn_retire(cx->owned.next);
    tn_release(&cx->rt, cx->profile, TN_PROFILE_CAPACITY * sizeof *cx->profile);
    tn_trim(cx);
    tn_context_abandon(cx);
}

void tn_context_abandon(tn_context *cx) {
    if (atomic_fetch_sub(&cx->keepers, 1) > 1)
        return;
    tn_settle_loans(cx);
    tn_heap_destroy(&cx->rt.heap);
    tn_allocator allocator = cx->rt.heap.allocator;
    if (allocator.free)
        allocator.free(allocator.user, cx, CONTEXT_BYTES);
}

void tn_set_threads(tn_context *cx, int threads) {
    int cpus = tn_this_machine()->cpus;
    if (cx && threads < 0)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "tn_set_threads: %d is negative", threads);
    else if (cx)
        cx->rt.threads = threads == 0 || threads > cpus ? cpus : threads;
}

int tn_threads(const tn_context *cx) {
    return cx ? cx->rt.threads : 0;
}

tn_status tn_set_instruction_set(tn_context *cx, const char *name) {
    for (tn_level level = TN_LEVEL_BASELINE; cx && name && tn_kernels_at(level); level++) {
        if (strcmp(name, tn_kernels_at(level)->name) == 0) {
            cx->rt.kernels = tn_kernels_at(level);
            return TN_OK;
        }
    }
    return tn_fail(cx, TN_ERROR_ARGUMENT, "tn_set_instruction_set: this CPU has no \"%s\"",
                   name ? name : "");
}

const char *tn_instruction_set(const tn_context *cx) {
    return cx ? cx->rt.kernels->name : "";
}

void tn_set_backend(tn_context *cx, tn_backend backend) {
    if ((unsigned)backend > TN_BACKEND_BLAS)
        tn_fail(cx, TN_ERROR_ARGUMENT, "tn_set_backend: %d is not a back end", (int)backend);
    else if (cx)
        cx->matmul.backend = backend;
}

void tn_set_merge_policy(tn_context *cx, tn_merge_policy policy) {
    if ((unsigned)policy > TN_MERGE_BETTER_TILING)
        tn_fail(cx, TN_ERROR_ARGUMENT, "tn_set_merge_policy: %d is not a policy", (int)policy);
    else if (cx)
        cx->matmul.merge_policy = policy;
}

void tn_set_memory_limit(tn_context *cx, size_t bytes) {
    if (!cx)
        return;
    cx->rt.heap.limit = bytes ? bytes : tn_this_machine()->memory;
    if (cx->rt.heap.reserved > cx->rt.heap.limit)
        tn_heap_trim(&cx->rt.heap);
}

tn_memory tn_memory_usage(const tn_context *cx) {
    return cx ? (tn_memory){cx->rt.heap.used, cx->rt.heap.peak, cx->rt.heap.reserved}
              : (tn_memory){0};
}

void tn_reset_peak(tn_context *cx) {
    if (!cx)
        return;
    tn_heap *heap = &cx->rt.heap;
    if (heap->peak > heap->past_peak)
        heap->past_peak = heap->peak;
    heap->peak = heap->used;
}

void tn_trim(tn_context *cx) {
    if (!cx)
        return;
    tn_settle_loans(cx);
    tn_heap_trim(&cx->rt.heap);
}

tn_status tn_error(const tn_context *cx) {
    return cx ? cx->rt.status : TN_ERROR_ARGUMENT;
}

const char *tn_error_message(const tn_context *cx) {
    return cx ? cx->rt.message : "the context is NULL";
}

void tn_error_clear(tn_context *cx) {
    if (!cx)
        return;
    cx->rt.status = TN_OK;
    cx->rt.message[0] = '\0';
}

tn_status tn_fail(tn_context *cx, tn_status status, const char *format, ...) {
    if (!cx)
        return TN_ERROR_ARGUMENT;
    va_list values;
    va_start(values, format);
    status = tn_raise_list(&cx->rt, status, format, values);
    va_end(values);
    return status;
}
