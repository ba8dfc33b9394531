#include "runtime/partner.h"

#include "runtime/machine.h"
#include "runtime/team.h"

#include <math.h>

enum {
    QUESTIONS = 64,
    HALF = 4096, /* floats */
    PASSES = 4,
    ROUNDS = 60, /* enough for a sleeping worker to wake */
    WINS = 3
};

/* Trials cost about 1% of the caller's time at these intervals. */
#define NEAR_PATIENCE 0.005
#define MOST_PATIENCE 0.16

typedef struct {
    _Alignas(TN_ALIGNMENT) float halves[2][HALF];
    int round;
} trial;

/* Like the real work: arithmetic that fills the core, on data that the other part wrote last. */
static void trial_part(void *argument, int part, int parts) {
    trial *job = argument;
    float *values = job->halves[(part + job->round) % 2];
    (void)parts;
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < HALF; i++)
            values[i] = values[i] * 0.5F + 1;
}

static bool sharing_pays(void) {
    trial job = {0};
    double alone = INFINITY;
    for (int i = 0; i < 2; i++) {
        double start = tn_seconds();
        trial_part(&job, 0, 2);
        alone = fmin(alone, 2 * (tn_seconds() - start));
    }
    int wins = 0;
    for (; job.round < ROUNDS && wins < WINS; job.round++) {
        double start = tn_seconds();
        tn_team_run(trial_part, &job, 2);
        wins += tn_seconds() - start < 0.8 * alone;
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
