/* The thread team as a guest in its host's process. */
#include "embedding/workload.h"
#include "support/check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CALLERS = 8, UNITS = 256 };

/* Counts the team's workers, and keeps a field of one's status. */
static int find_workers(const char *field, char *value) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        char text[4096];
        (void)snprintf(text, sizeof text, "/proc/self/task/%s/status", task->d_name);
        FILE *file = fopen(text, "r");
        if (!file)
            continue;
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
        if (strstr(text, "Name:\ttensor-worker") && ++count && field)
            (void)snprintf(value, 32, "%s", strstr(text, field) + strlen(field));
    }
    if (tasks)
        closedir(tasks);
    return count;
}

static double loss_after_training(void) {
    tn_context *context = tn_context_new(NULL);
    workload w = workload_new(context, UNITS);
    workload_step(&w);
    double loss = workload_step(&w);
    tn_context_free(context);
    return loss;
}

typedef struct {
    const float *weights;
    double sum;
    double loss;
} caller;

static double sum_of_product(tn_context *context, const float *weights) {
    tn_tensor shared = tn_wrap_const(context, TN_F32, TN_SHAPE(UNITS, UNITS), NULL, weights);
    return tn_item(tn_sum(tn_tanh(tn_linear(shared, shared, TN_NONE)), TN_ALL));
}

static void *call_the_library(void *argument) {
    caller *self = argument;
    tn_context *context = tn_context_new(NULL);
    self->sum = sum_of_product(context, self->weights);
    self->loss = loss_after_training();
    tn_context_free(context);
    return NULL;
}

TEST(eight_threads_share_weights_and_one_team) {
    tn_array weights;
    tn_data(tn_normal(cx, TN_F32, TN_SHAPE(UNITS, UNITS), 0, 0.1), &weights);
    pthread_t threads[CALLERS];
    caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i].weights = weights.data;
        assert_int_equal(pthread_create(&threads[i], NULL, call_the_library, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    caller alone = {.weights = weights.data};
    call_the_library(&alone);
    for (int i = 0; i < CALLERS; i++)
        assert_true(callers[i].sum == alone.sum && callers[i].loss == alone.loss);
    assert_true(find_workers(NULL, NULL) < tn_threads(cx));
}

static void wait_until_a_worker_sleeps(void) {
    char state[32] = "";
    for (int tries = 0; tries < 3000 && (find_workers("State:\t", state), state[0] != 'S'); tries++)
        nanosleep(&(struct timespec){0, 10000000}, NULL);
}

TEST(workers_block_signals_and_sleep_when_the_library_is_idle) {
    char value[32] = "";
    loss_after_training();
    if (tn_threads(cx) == 1)
        skip();
    assert_true(find_workers("SigBlk:\t", value) > 0);
    unsigned long long blocked = strtoull(value, NULL, 16);
    const int signals[] = {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGCHLD, SIGPIPE};
    for (size_t i = 0; i < LENGTH(signals); i++)
        assert_true(blocked >> (signals[i] - 1) & 1);

    /* A sleeping thread that is never woken is never switched out again either. */
    char before[32];
    wait_until_a_worker_sleeps();
    find_workers("voluntary_ctxt_switches:\t", before);
    nanosleep(&(struct timespec){0, 100000000}, NULL);
    find_workers("voluntary_ctxt_switches:\t", value);
    assert_string_equal(value, before);
    find_workers("State:\t", value);
    assert_int_equal(value[0], 'S');
}

static int times_barred;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus) {
    union {
        void *address;
        __typeof__(pthread_setaffinity_np) *call;
    } next = {dlsym(RTLD_NEXT, "pthread_setaffinity_np")};
    times_barred += !CPU_ISSET((size_t)sched_getcpu(), cpus);
    return next.call(thread, size, cpus);
}

TEST(a_worker_wakes_away_from_its_caller_and_keeps_its_affinity) {
    loss_after_training();
    if (tn_threads(cx) == 1)
        skip();
    cpu_set_t allowed;
    cpu_set_t here = {0};
    CPU_SET((size_t)sched_getcpu(), &here);
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    char before[32];
    char after[32];
    find_workers("Cpus_allowed_list:\t", before);
    wait_until_a_worker_sleeps();

    assert_int_equal(sched_setaffinity(0, sizeof here, &here), 0);
    times_barred = 0;
    tn_exp(tn_ones(cx, TN_F32, TN_SHAPE(8192, 1024)));
    assert_int_equal(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    assert_true(times_barred > 0);
    find_workers("Cpus_allowed_list:\t", after);
    assert_string_equal(after, before);
}

#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#include <errno.h>

static bool threads_are_refused;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
    union {
        void *address;
        __typeof__(pthread_create) *call;
    } next = {dlsym(RTLD_NEXT, "pthread_create")};
    return threads_are_refused ? EAGAIN : next.call(thread, attributes, start, argument);
}

static void assert_child_trains(bool refuses_threads) {
    double expected = loss_after_training();
    pid_t child = fork();
    if (child == 0) {
        threads_are_refused = refuses_threads;
        bool same = loss_after_training() == expected;
        _exit(!same || (find_workers(NULL, NULL) > 0) != (!refuses_threads && tn_threads(cx) > 1));
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}
#else
/* The sanitizers have a pthread_create of their own, and do not follow threads through fork. */
static void assert_child_trains(bool refuses_threads) {
    (void)refuses_threads;
    skip();
}
#endif

TEST(a_forked_child_trains_with_workers_of_its_own) {
    assert_child_trains(false);
}

TEST(without_threads_the_caller_does_all_the_work) {
    assert_child_trains(true);
}

SUITE(CASE(eight_threads_share_weights_and_one_team),
      CASE(workers_block_signals_and_sleep_when_the_library_is_idle),
      CASE(a_worker_wakes_away_from_its_caller_and_keeps_its_affinity),
      CASE(a_forked_child_trains_with_workers_of_its_own),
      CASE(without_threads_the_caller_does_all_the_work))
