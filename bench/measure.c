#include "measure.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_CONTENDERS = 8, MOST_ROUNDS = 64 };

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Runs in doubling batches, so that reading the clock does not count. */
static double take_turn(const contender *c, double length) {
    double start = now();
    double elapsed = 0;
    long runs = 0;
    for (long batch = 1; elapsed < length; batch = elapsed < length / 8 ? 2 * batch : batch) {
        for (long i = 0; i < batch; i++)
            c->run(c->subject);
        runs += batch;
        elapsed = now() - start;
    }
    return elapsed / (double)runs;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void race(const contender *contenders, size_t count, int rounds, double turn, double *seconds) {
    double times[MOST_CONTENDERS][MOST_ROUNDS];
    for (int round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            take_turn(&contenders[i], turn / 4);
            times[i][round] = take_turn(&contenders[i], turn);
            if (contenders[i].rest > 0)
                nanosleep(&(struct timespec){0, (long)(contenders[i].rest * 1e9)}, NULL);
        }
    }
    for (size_t i = 0; i < count; i++) {
        qsort(times[i], (size_t)rounds, sizeof times[i][0], ascending);
        seconds[i] = times[i][rounds / 2];
    }
}

void require_ok(const tn_context *cx) {
    if (tn_error(cx) == TN_OK)
        return;
    (void)fprintf(stderr, "%s\n", tn_error_message(cx));
    exit(1);
}

void print_machine(const tn_context *cx) {
    printf("libtensor on %s; %s\n", tn_instruction_set(cx), openblas_get_config());
}
