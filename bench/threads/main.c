/* two_threads [near|far [WORD]]: the time with the default threads over that with one, in the first
 * runs of some work and after it has been repeated for a while.
 *
 * A hypervisor may move the cores at any time, so each case counts under where they were before and
 * after it. With "near" or "far", it is repeated until they are, for up to five minutes a family.
 * With a word, only the cases that have it in their label run, and each is shown. */
#include "family.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { NEAR, FAR, MOVED };
enum { AT_FIRST, LATER, STAGES };
enum { TRIPS = 400, SETTLING_RUNS = 400 };

#define FAR_TRIP 250e-9
#define SETTLING_SECONDS 0.06
#define LONGEST_SETTLING 1.0
#define LONGEST_WAIT 300.0

static const char *const placement_names[] = {"near", "far", "moved"};

static atomic_int ball;

static void *return_ball(void *unused) {
    for (int i = 1; i < 2 * TRIPS; i += 2) {
        while (atomic_load(&ball) != i)
            continue;
        atomic_store(&ball, i + 1);
    }
    return unused;
}

/* By how long a cache line takes to go to another core and back. */
static int placement(void) {
    cpu_set_t others;
    pthread_attr_t attributes;
    pthread_t thread;
    sched_getaffinity(0, sizeof others, &others);
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    atomic_store(&ball, 0);
    int failed = pthread_create(&thread, &attributes, return_ball, NULL);
    pthread_attr_destroy(&attributes);
    if (failed)
        return MOVED;
    int slow = 0;
    for (int i = 1; i < 2 * TRIPS; i += 2) {
        double start = now();
        atomic_store(&ball, i);
        while (atomic_load(&ball) != i + 1)
            continue;
        slow += now() - start > FAR_TRIP;
    }
    pthread_join(thread, NULL);
    return slow > TRIPS / 2 ? FAR : NEAR;
}

typedef struct {
    const family *cases;
    tn_context *cx;
    int threads;
} side;

static void run_once(void *subject) {
    const side *s = subject;
    tn_set_threads(s->cx, s->threads);
    tn_scope scope = tn_scope_begin(s->cx);
    s->cases->run();
    tn_scope_end(scope);
}

typedef struct {
    label name;
    int placement;
    double seconds[STAGES][2]; /* on one thread, and on the default number */
} outcome;

/* False if the case's label lacks the word. */
static bool measure(outcome *result, const family *cases, int number, const char *word) {
    tn_context *cx = tn_context_new(NULL);
    side sides[] = {{cases, cx, 1}, {cases, cx, 0}};
    contender both[] = {{run_once, &sides[0], 0}, {run_once, &sides[1], 0}};
    result->name = cases->start(cx, number);
    bool wanted = strstr(result->name.text, word) != NULL;
    if (wanted) {
        result->placement = placement();
        race(both, 2, 5, 0.002, result->seconds[AT_FIRST]);
        double start = now();
        for (int i = 0; now() - start < (i < SETTLING_RUNS ? LONGEST_SETTLING : SETTLING_SECONDS);
             i++)
            run_once(&sides[1]);
        double turn = fmin(fmax(25 * result->seconds[AT_FIRST][0], 0.003), 0.02);
        race(both, 2, 9, turn, result->seconds[LATER]);
        result->placement = placement() == result->placement ? result->placement : MOVED;
    }
    require_ok(cx);
    tn_context_free(cx);
    return wanted;
}

typedef struct {
    int cases, slower;
    double logarithms, worst;
} tally;

static void count(tally *t, const double seconds[2]) {
    double ratio = seconds[1] / seconds[0];
    t->cases++;
    t->slower += ratio > 1.05;
    t->logarithms += log(ratio);
    t->worst = fmax(t->worst, ratio);
}

/* The cores move mostly while they are idle. */
static bool measure_when_placed(outcome *result, const family *cases, int number,
                                const char *wanted, const char *word, double end) {
    while (measure(result, cases, number, word)) {
        if (!wanted || strcmp(placement_names[result->placement], wanted) == 0 || now() > end)
            return true;
        while (strcmp(placement_names[placement()], wanted) != 0 && now() < end)
            nanosleep(&(struct timespec){0, 20000000}, NULL);
    }
    return false;
}

static void run_family(const family *cases, const char *wanted, const char *word) {
    double end = now() + LONGEST_WAIT;
    tally tallies[MOVED + 1][STAGES] = {0};
    for (int number = 0; number < cases->count; number++) {
        outcome result;
        if (!measure_when_placed(&result, cases, number, wanted, word, end))
            continue;
        const double *first = result.seconds[AT_FIRST];
        const double *later = result.seconds[LATER];
        count(&tallies[result.placement][AT_FIRST], first);
        count(&tallies[result.placement][LATER], later);
        if (*word || later[1] > 1.05 * later[0])
            printf("  %-48s %-5s %7.1f us alone; %.2f at first, %.2f later\n", result.name.text,
                   placement_names[result.placement], later[0] * 1e6, first[1] / first[0],
                   later[1] / later[0]);
    }
    for (int where = NEAR; where <= FAR; where++) {
        for (int stage = 0; stage < STAGES && tallies[where][stage].cases > 0; stage++) {
            const tally *t = &tallies[where][stage];
            printf("%s, %s, %s: geometric mean %.2f, worst %.2f, over 1.05 in %d of %d\n",
                   cases->name, placement_names[where], stage == LATER ? "later" : "at first",
                   exp(t->logarithms / t->cases), t->worst, t->slower, t->cases);
        }
    }
}

int main(int argc, char **argv) {
    const char *wanted = argc > 1 ? argv[1] : NULL;
    const char *word = argc > 2 ? argv[2] : "";
    run_family(&sequences, wanted, word);
    run_family(&drawn_networks, wanted, word);
    return 0;
}
