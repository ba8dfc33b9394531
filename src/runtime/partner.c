#include "runtime/partner.h"

#include "runtime/machine.h"
#include "runtime/team.h"

#include <math.h>
#include <pthread.h>

enum {
    QUESTIONS = 64,
    HALF = 4096, /* floats */
    PASSES = 16,
    ROUNDS = 8, /* in which the worker takes part */
    WINS = 3
};

/* A worker that sleeps on an idle virtual CPU takes over half of this to wake. */
#define LONGEST_TRIAL 0.001

/* Trials cost about 1% of the caller's time at these intervals. */
#define NEAR_PATIENCE 0.005
#define MOST_PATIENCE 0.16

typedef struct {
    _Alignas(TN_ALIGNMENT) float halves[2][HALF];
    int round;
    pthread_t helper; /* the thread that ran the second part */
} trial;

/* Like the real work: arithmetic that fills the core, on data that the other part wrote last. One
 * unrolled copy serves both timings, since a short loop's speed depends on where it lies. */
static TN_NOINLINE void churn(float *values) {
    for (int pass = 0; pass < PASSES; pass++)
#pragma GCC unroll 8
        for (int i = 0; i < HALF; i++)
            values[i] = values[i] * 0.5F + 1;
}

static void trial_part(void *argument, int part, int parts) {
    trial *job = argument;
    churn(job->halves[(part + job->round) % parts]);
    if (part == 1)
        job->helper = pthread_self();
}

static bool sharing_pays(void) {
    trial job = {0};
    double alone = INFINITY;
    for (int i = 0; i < 2; i++) {
        double start = tn_seconds();
        churn(job.halves[0]);
        alone = fmin(alone, 2 * (tn_seconds() - start));
    }
    int wins = 0;
    double now = tn_seconds();
    for (double end = now + LONGEST_TRIAL; now < end && job.round < ROUNDS && wins < WINS;) {
        double start = now;
        tn_team_run(trial_part, &job, 2);
        now = tn_seconds();
        wins += now - start < 0.8 * alone;
        job.round += !pthread_equal(job.helper, pthread_self());
    }
    return wins == WINS;
}

/* The first trial waits too, so that a little such work never starts a thread. */
void tn_partner_review(tn_partner *partner) {
    partner->questions = QUESTIONS;
    double now = tn_seconds();
    if (now < partner->due)
        return;
    partner->near = partner->due > 0 && sharing_pays();
    partner->patience = partner->near
                            ? NEAR_PATIENCE
                            : fmin(2 * fmax(partner->patience, NEAR_PATIENCE), MOST_PATIENCE);
    partner->due = now + partner->patience;
}
