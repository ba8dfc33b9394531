/* Contexts, their settings and errors, and the lifetimes of tensors. */
#ifndef TENSOR_CONTEXT_H
#define TENSOR_CONTEXT_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* `alloc` returns `size` bytes aligned to `align`, or NULL; `size` is a multiple of `align`. `free`
 * is told the same size. Both are called only on the thread that is using the context. */
typedef struct {
    void *(*alloc)(void *user, size_t size, size_t align);
    void (*free)(void *user, void *block, size_t size);
    void *user;
} tn_allocator;

/* A new context, or NULL without memory. A NULL allocator means the C library's. */
TN_API tn_context *tn_context_new(const tn_allocator *allocator);

#define TN_SMALLEST_BUFFER 32768

/* A context that lives wholly in `buffer` and uses one thread, so that its ops never allocate, lock
 * or call the system. NULL for fewer than TN_SMALLEST_BUFFER bytes. The buffer is yours again after
 * tn_context_free. */
TN_API tn_context *tn_context_in(void *buffer, size_t size);

/* Takes `bytes` from the allocator now, and touches them. From then on the context allocates only
 * from what it holds and what has been reserved, and fails when that runs out. */
TN_API tn_status tn_reserve(tn_context *cx, size_t bytes);

/* Frees the context and everything made in it. None of that may be used afterwards. */
TN_API void tn_context_free(tn_context *cx);

/* The context of a tensor, also of a failed or stale one. NULL for TN_NONE. */
TN_API tn_context *tn_context_of(tn_tensor t);

/* Uses at most this many threads, and never more than the process has CPUs. 0, the default, means
 * all of them. */
TN_API void tn_set_threads(tn_context *cx, int threads);

/* How many threads the context may use. */
TN_API int tn_threads(const tn_context *cx);

/* Runs the kernels for "baseline", "avx2" or "avx512". The default is the best that the CPU has;
 * one that it lacks is an error. */
TN_API tn_status tn_set_instruction_set(tn_context *cx, const char *name);

/* The name of the instruction set in use. */
TN_API const char *tn_instruction_set(const tn_context *cx);

/* Caps the bytes taken from the allocator. 0, the default, means the memory of the machine or of
 * the process's cgroup, whichever is less. */
TN_API void tn_set_memory_limit(tn_context *cx, size_t bytes);

typedef struct {
    size_t used;     /* in live tensors, tape records and optimizers */
    size_t peak;     /* the most that `used` has been since tn_reset_peak */
    size_t reserved; /* what is used and what is kept for reuse */
} tn_memory;

/* The context's memory in bytes. */
TN_API tn_memory tn_memory_usage(const tn_context *cx);

/* Lowers the peak to what is in use now. */
TN_API void tn_reset_peak(tn_context *cx);

/* Returns the large buffers that are kept for reuse to the allocator. */
TN_API void tn_trim(tn_context *cx);

/* The first failure since tn_error_clear. While there is one, calls compute nothing and return
 * failed tensors; frees, scope calls and setters still work. TN_ERROR_ARGUMENT for NULL. */
TN_API tn_status tn_error(const tn_context *cx);

/* That failure in words, or "". The context owns the text. */
TN_API const char *tn_error_message(const tn_context *cx);

/* Forgets the failure. Failed tensors stay failed. */
TN_API void tn_error_clear(tn_context *cx);

/* Reports a failure of your own, in printf's manner, unless one is pending. Returns tn_error. */
TN_API tn_status tn_fail(tn_context *cx, tn_status status, const char *format, ...) TN_PRINTF(3, 4);

/* A failed tensor of this context, for your own functions to return after tn_fail. */
TN_API tn_tensor tn_failed(tn_context *cx);

#define TN_MAX_SCOPE_DEPTH 256

/* An open scope. Its fields are private. */
typedef struct {
    tn_context *cx;
    uint64_t serial;
} tn_scope;

/* Opens a scope, which collects the results made until it ends. */
TN_API tn_scope tn_scope_begin(tn_context *cx);

/* Ends the scope and those inside it, releasing their temporaries. Returns tn_error. */
TN_API tn_status tn_scope_end(tn_scope scope);

/* Ends the scope; `result` and its graph move to the scope around it. */
TN_API tn_tensor tn_scope_return(tn_scope scope, tn_tensor result);

/* An owned, row-major copy, off the tape. It lives until tn_free or tn_context_free. */
TN_API tn_tensor tn_keep(tn_tensor t);

/* Frees an owned tensor, or a temporary ahead of its scope. Views of it become stale. TN_NONE and
 * failed tensors are ignored; freeing twice is an error. */
TN_API void tn_free(tn_tensor t);

/* Whether the handle can be used: not TN_NONE, failed or stale. Sets no error. */
TN_API bool tn_is_valid(tn_tensor t);

TN_END_DECLARATIONS

#endif
