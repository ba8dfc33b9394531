/* What every cmocka suite shares: a context per test, checked for leaks and stray errors, and
 * assertions on tensors. */
#ifndef TN_TESTS_SUPPORT_CHECK_H
#define TN_TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <tensor/tensor.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Counts what the running test's context asks of its allocator, and can refuse it. */
typedef struct {
    size_t calls;
    size_t live_bytes;
    size_t fail_from; /* calls numbered from this on, counting from 1, fail; 0 for none */
} allocator_log;

extern tn_context *cx;
extern allocator_log allocations;

tn_allocator logging_allocator(allocator_log *log);

int open_context(void **state);
/* Fails the test if an error is pending or memory is left after tn_context_free. */
int close_context(void **state);

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)
#define SUITE(...)                                        \
    int main(void) {                                      \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

#define DOUBLES(...) (const double[]){__VA_ARGS__}, LENGTH(((const double[]){__VA_ARGS__}))

/* A tensor from row-major values: TENSOR(TN_F32, TN_SHAPE(2), 1, 2). */
#define TENSOR(dtype, shape, ...) tensor_of(dtype, shape, DOUBLES(__VA_ARGS__))
#define VECTOR(dtype, ...) vector_of(dtype, DOUBLES(__VA_ARGS__))
tn_tensor tensor_of(tn_dtype dtype, tn_shape shape, const double *values, size_t count);
tn_tensor vector_of(tn_dtype dtype, const double *values, size_t count);

/* Standard normal values of any float or complex dtype. */
tn_tensor random_tensor(tn_dtype dtype, tn_shape shape);

/* The same values in a view with other strides: pitched, reversed or transposed, by `layout`. */
enum { LAYOUTS = 4 };
tn_tensor with_layout(tn_tensor t, int layout);

/* A whole number in [0, count) from the context's generator. */
int64_t random_below(int64_t count);

/* Switches to the next instruction set that the CPU has: for (int level = 0; next_level(&level);).
 */
bool next_level(int *level);

#define HERE __FILE__, __LINE__

#define assert_ok() check_ok(HERE)
void check_ok(const char *file, int line);

/* An error with this status is pending and its message holds each text. Clears it. */
#define assert_error(status, ...) check_error(HERE, status, (const char *[]){__VA_ARGS__, NULL})
void check_error(const char *file, int line, tn_status status, const char *const *texts);

#define assert_shape(t, shape) check_shape(HERE, t, shape)
void check_shape(const char *file, int line, tn_tensor t, tn_shape shape);

/* Exactly these row-major values, with NaN equal to NaN. */
#define assert_values(t, ...) check_values(HERE, t, 0, DOUBLES(__VA_ARGS__))
#define assert_values_near(t, tolerance, ...) check_values(HERE, t, tolerance, DOUBLES(__VA_ARGS__))
void check_values(const char *file, int line, tn_tensor t, double tolerance, const double *values,
                  size_t count);

/* Equal shapes, and elements within tolerance * (1 + |expected|). */
#define assert_close(t, expected, tolerance) check_close(HERE, t, expected, tolerance)
#define assert_same(t, expected) check_close(HERE, t, expected, 0)
void check_close(const char *file, int line, tn_tensor t, tn_tensor expected, double tolerance);

#endif
