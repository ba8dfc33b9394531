/* In a buffer or on reserved memory, one thread makes no allocation, lock or system call. A child
 * process does the work under seccomp, which kills it at any call but read, write and exit, and
 * this program replaces malloc and the lock so that it can tell when they are used. */
#include "embedding/workload.h"
#include "support/check.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PASSED, WRONG, USED_MALLOC, USED_LOCK, NO_SECCOMP };

static volatile bool watching;

static void leave(int verdict) {
    syscall(SYS_exit, verdict);
}

#define TRAP(verdict, type, name, parameters, arguments) \
    type name parameters {                               \
        if (watching)                                    \
            leave(verdict);                              \
        static union {                                   \
            void *address;                               \
            type(*call) parameters;                      \
        } next;                                          \
        if (!next.address)                               \
            next.address = dlsym(RTLD_NEXT, #name);      \
        return next.call arguments;                      \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
TRAP(USED_MALLOC, void *, malloc, (size_t size), (size))
TRAP(USED_MALLOC, int, posix_memalign, (void **block, size_t align, size_t size),
     (block, align, size))
TRAP(USED_LOCK, int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static bool fails_with(tn_context *context, tn_tensor result, tn_status status) {
    bool right =
        !tn_is_valid(result) && tn_error(context) == status && tn_error_message(context)[0];
    tn_error_clear(context);
    return right;
}

static bool works_and_fails_properly(tn_context *context) {
    workload w = workload_new(context, 256);
    double first = workload_step(&w);
    tn_tensor z = tn_ones(context, TN_C64, TN_SHAPE(64, 64));
    tn_tensor stale = tn_zeros(context, TN_I32, TN_SCALAR);
    tn_free(stale);
    tn_tensor gates = tn_zeros(context, TN_F32, TN_SHAPE(3, 1));
    tn_tensor one = tn_ones(context, TN_F32, TN_SHAPE(1, 1));
    tn_tensor halved =
        tn_gru_cell(one, one, &(tn_recurrent_weights){gates, gates, TN_NONE, TN_NONE});
    return workload_step(&w) < first && tn_item(halved) == 0.5 &&
           tn_item(tn_mean(tn_real(tn_matmul(z, z)), TN_ALL)) == 64 &&
           fails_with(context, tn_add(w.x, z), TN_ERROR_SHAPE) &&
           fails_with(context, tn_exp(stale), TN_ERROR_STALE) &&
           fails_with(context, tn_normal(context, TN_F32, TN_SCALAR, 1e-300, -1e300),
                      TN_ERROR_ARGUMENT) &&
           fails_with(context, tn_zeros(context, TN_F64, TN_SHAPE(1 << 28)), TN_ERROR_MEMORY);
}

static int verdict_on(tn_context *context) {
    pid_t child = fork();
    if (child == 0) {
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            leave(NO_SECCOMP);
        watching = true;
        leave(works_and_fails_properly(context) ? PASSED : WRONG);
    }
    int status = 0;
    waitpid(child, &status, 0);
    tn_context_free(context);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_SECCOMP)
        skip();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST(in_a_buffer) {
    static char buffer[16 << 20];
    assert_int_equal(verdict_on(tn_context_in(buffer, sizeof buffer)), PASSED);
}

TEST(on_reserved_memory) {
    tn_context *context = tn_context_new(NULL);
    tn_set_threads(context, 1);
    tn_reserve(context, 16 << 20);
    assert_int_equal(verdict_on(context), PASSED);
}

TEST(an_ordinary_context_is_caught) {
    assert_int_equal(verdict_on(tn_context_new(NULL)), USED_MALLOC);
}

SUITE(CASE(in_a_buffer), CASE(on_reserved_memory), CASE(an_ordinary_context_is_caught))
