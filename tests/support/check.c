#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>

tn_context *cx;
allocator_log allocations;

static void *logged_alloc(void *user, size_t size, size_t align) {
    allocator_log *log = user;
    log->calls++;
    if (log->fail_from && log->calls >= log->fail_from)
        return NULL;
    log->live_bytes += size;
    return aligned_alloc(align, size);
}

static void logged_free(void *user, void *block, size_t size) {
    ((allocator_log *)user)->live_bytes -= size;
    free(block);
}

tn_allocator logging_allocator(allocator_log *log) {
    return (tn_allocator){logged_alloc, logged_free, log};
}

int open_context(void **state) {
    (void)state;
    allocations = (allocator_log){0};
    tn_allocator allocator = logging_allocator(&allocations);
    cx = tn_context_new(&allocator);
    return cx == NULL;
}

int close_context(void **state) {
    (void)state;
    tn_status status = tn_error(cx);
    if (status != TN_OK)
        print_error("the test left an error: %s\n", tn_error_message(cx));
    tn_context_free(cx);
    if (allocations.live_bytes)
        print_error("the context leaked %zu bytes\n", allocations.live_bytes);
    return status != TN_OK || allocations.live_bytes != 0;
}

tn_tensor tensor_of(tn_dtype dtype, tn_shape shape, const double *values, size_t count) {
    return tn_cast(tn_reshape(tn_from(cx, TN_F64, TN_SHAPE(count), values), shape), dtype);
}

tn_tensor vector_of(tn_dtype dtype, const double *values, size_t count) {
    return tensor_of(dtype, TN_SHAPE(count), values, count);
}

tn_tensor random_tensor(tn_dtype dtype, tn_shape shape) {
    tn_tensor real = tn_normal(cx, TN_F64, shape, 0, 1);
    return tn_cast(dtype >= TN_C64 ? tn_complex(real, tn_normal(cx, TN_F64, shape, 0, 1)) : real,
                   dtype);
}

tn_tensor with_layout(tn_tensor t, int layout) {
    tn_shape shape = tn_shape_of(t);
    if (layout == 0 || shape.rank == 0)
        return t;
    if (layout == 1)
        return tn_flip(tn_copy(tn_flip(t, TN_ALL)), TN_ALL);
    if (layout == 2)
        return tn_permute(tn_copy(tn_permute(t, TN_ALL)), TN_ALL);
    int64_t after[TN_MAX_RANK] = {0};
    after[shape.rank - 1] = 3;
    return tn_slice(tn_pad(t, NULL, after, 0), -1, 0, shape.dims[shape.rank - 1], 1);
}

int64_t random_below(int64_t count) {
    tn_tensor drawn = tn_integers(cx, TN_I64, TN_SCALAR, 0, count);
    assert_ok();
    int64_t value = (int64_t)tn_item(drawn);
    tn_free(drawn);
    return value;
}

bool next_level(int *level) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    assert_ok();
    bool found =
        *level < (int)LENGTH(names) && tn_set_instruction_set(cx, names[(*level)++]) == TN_OK;
    tn_error_clear(cx);
    return found;
}

static void stop(const char *file, int line, const char *format, ...) TN_PRINTF(3, 4);

static void stop(const char *file, int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vprint_error(format, values);
    va_end(values);
    print_error("\n");
    _fail(file, line);
}

void check_ok(const char *file, int line) {
    if (tn_error(cx) != TN_OK)
        stop(file, line, "unexpected error: %s", tn_error_message(cx));
}

void check_error(const char *file, int line, tn_status status, const char *const *texts) {
    if (tn_error(cx) != status)
        stop(file, line, "status %d, not %d: \"%s\"", tn_error(cx), status, tn_error_message(cx));
    for (; *texts; texts++)
        if (!strstr(tn_error_message(cx), *texts))
            stop(file, line, "\"%s\" is not in \"%s\"", *texts, tn_error_message(cx));
    tn_error_clear(cx);
}

void check_shape(const char *file, int line, tn_tensor t, tn_shape shape) {
    tn_shape found = tn_shape_of(t);
    check_ok(file, line);
    if (found.rank != shape.rank)
        stop(file, line, "rank %d, not %d", found.rank, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        if (found.dims[i] != shape.dims[i])
            stop(file, line, "axis %d has size %ld, not %ld", i, (long)found.dims[i],
                 (long)shape.dims[i]);
}

/* Compares in plain C, so that no op under test judges itself. */
void check_close(const char *file, int line, tn_tensor t, tn_tensor expected, double tolerance) {
    check_shape(file, line, t, tn_shape_of(expected));
    size_t count = (size_t)tn_size(t);
    double *found = calloc(4 * count + 1, sizeof *found);
    double *wanted = found + 2 * count;
    tn_read(t, TN_C128, found, count);
    tn_read(expected, TN_C128, wanted, count);
    size_t i = 0;
    while (i < 2 * count &&
           (found[i] == wanted[i] || (isnan(found[i]) && isnan(wanted[i])) ||
            (isfinite(wanted[i]) &&
             fabs(found[i] - wanted[i]) <= tolerance * (1 + hypot(wanted[i], wanted[i ^ 1])))))
        i++;
    double pair[] = {found[i < 2 * count ? i : 0], wanted[i < 2 * count ? i : 0]};
    free(found);
    check_ok(file, line);
    if (i < 2 * count)
        stop(file, line, "element %zu%s is %.17g, not %.17g", i / 2, i % 2 ? " (imaginary)" : "",
             pair[0], pair[1]);
}

void check_values(const char *file, int line, tn_tensor t, double tolerance, const double *values,
                  size_t count) {
    check_ok(file, line);
    if ((size_t)tn_size(t) != count)
        stop(file, line, "%ld elements, not %zu", (long)tn_size(t), count);
    check_close(file, line, t, tn_from(cx, TN_F64, tn_shape_of(t), values), tolerance);
}
