/* Leaving the workers out of a repeated scope. The verdicts are tested on made-up times. */
#include "grad/context.h"
#include "support/check.h"

#define LOAD 6.0
#define WAKING_SECONDS 700e-6

/* A program whose rounds take `alone` or `shared` seconds, give or take 5%. */
typedef struct {
    double alone, shared;
    int parts;
    tn_audit audit;
    double awake; /* for how long the workers have been wanted */
    int solo_rounds;
} program;

static double play_round(program *p, double load) {
    bool solo = tn_audit_job(&p->audit, p->parts, load);
    double seconds = solo ? p->alone : p->awake < WAKING_SECONDS ? 1.1 * p->alone : p->shared;
    seconds *= 0.95 + 0.001 * (double)random_below(100);
    p->awake = solo ? 0 : p->awake + seconds;
    p->solo_rounds += solo;
    tn_audit_round(&p->audit, seconds);
    return seconds;
}

/* The mean time of a round over that of the faster way. */
static double regret(program *p, int rounds) {
    double total = 0;
    for (int i = 0; i < rounds; i++) {
        tn_scope scope = tn_scope_begin(cx);
        total += play_round(p, LOAD);
        tn_scope_end(scope);
    }
    return total / rounds / fmin(p->alone, p->shared);
}

TEST(repeated_work_goes_the_faster_way) {
    const double ratios[] = {0.5, 0.85, 1, 1.15, 3};
    const double lengths[] = {15e-6, 100e-6, 600e-6};
    for (size_t i = 0; i < LENGTH(ratios) * LENGTH(lengths); i++) {
        double alone = lengths[i % LENGTH(lengths)];
        program p = {.alone = alone, .shared = alone * ratios[i / LENGTH(lengths)]};
        int rounds = (int)(1000 * fmax(100e-6 / alone, 1));
        regret(&p, rounds);
        assert_true(regret(&p, 5 * rounds) < 1.025);
    }
}

TEST(many_workers_are_checked_less_often) {
    program p = {.alone = 1.6e-3, .shared = 0.1e-3, .parts = 16};
    for (int i = 0; i < 8; i++)
        assert_true(regret(&p, 4000) < 1.025);
    assert_in_range(p.solo_rounds, 5, 10);
}

TEST(the_verdict_follows_cores_that_move) {
    program p = {.alone = 100e-6};
    for (int move = 0; move < 4; move++) {
        p.shared = move % 2 ? 55e-6 : 300e-6;
        regret(&p, 2200);
        assert_true(regret(&p, 3000) < 1.03);
    }
}

TEST(a_passing_load_costs_the_workers_only_a_moment) {
    program p = {.alone = 200e-6, .shared = 110e-6};
    regret(&p, 1000);
    p.solo_rounds = 0;
    p.shared = 1e-3;
    regret(&p, 20);
    p.shared = 110e-6;
    regret(&p, 1000);
    assert_in_range(p.solo_rounds, 1, 5);
}

TEST(long_rounds_and_work_that_keeps_changing_are_left_as_they_are) {
    program slow = {.alone = 8e-3, .shared = 4.5e-3};
    regret(&slow, 5000);
    assert_int_equal(slow.solo_rounds, 0);
    program changing = {.alone = 100e-6, .shared = 300e-6};
    for (int i = 0; i < 5000; i++)
        play_round(&changing, LOAD + i % 3);
    assert_int_equal(changing.solo_rounds, 0);
}

TEST(a_verdict_outlasts_an_odd_round_but_does_not_hold_for_other_work) {
    program p = {.alone = 100e-6, .shared = 300e-6};
    for (int i = 1; i <= 1000; i++)
        play_round(&p, i % 10 ? LOAD : LOAD / 2);
    assert_true(p.audit.solo);
    regret(&p, 10);
    p.solo_rounds = 0;
    play_round(&p, 100 * LOAD);
    assert_int_equal(p.solo_rounds, 0);
    for (int i = 0; i < 100; i++)
        play_round(&p, LOAD / 2);
    assert_in_range(p.solo_rounds, 1, 4);
}

enum { KERNEL, WEIGHT, HEAD, PARAMS };

/* Has each op that allocates by its parts, and weights on both sides of TN_RESIDENT_BYTES. */
static void train(const tn_tensor *params, tn_optimizer *adam, tn_tensor images) {
    tn_tensor x = tn_max_pool2d(tn_conv2d(images, params[KERNEL], TN_NONE, NULL), 2, 2, NULL);
    x = tn_sort(tn_cumsum(tn_reshape(x, TN_SHAPE(-1, 256)), 0), 1, false);
    x = tn_linear(tn_tanh(tn_linear(x, params[WEIGHT], TN_NONE)), params[HEAD], TN_NONE);
    tn_minimize(adam, tn_mean(tn_square(x), TN_ALL));
}

/* The verdict is set directly, since it depends on where the threads happen to run. */
TEST(leaving_the_workers_out_changes_no_bit_no_load_and_no_allocation) {
    tn_tensor params[2][PARAMS];
    for (int i = 0; i < 2; i++) {
        cx->rt.threads = 1 + 2 * i;
        tn_seed(cx, 5);
        params[i][KERNEL] = tn_param(random_tensor(TN_F32, TN_SHAPE(16, 3, 3, 3)));
        params[i][WEIGHT] = tn_param(tn_normal(cx, TN_F32, TN_SHAPE(300, 256), 0, 1e-4));
        params[i][HEAD] = tn_param(random_tensor(TN_F32, TN_SHAPE(100, 300)));
        tn_tensor images = random_tensor(TN_F32, TN_SHAPE(20, 3, 34, 34));
        tn_optimizer *adam = tn_adam(params[i], PARAMS, 1e-5);
        size_t calls = 0;
        double load = 0;
        for (int step = 0; step < 4; step++) {
            cx->rt.audit = (tn_audit){.usual = load, .solo = step % 2, .patience = 100};
            tn_scope scope = tn_scope_begin(cx);
            train(params[i], adam, images);
            load = step == 0 ? cx->rt.audit.load : load;
            assert_true(cx->rt.audit.load == load && (load > 0) == (i == 1));
            tn_scope_end(scope);
            assert_true(cx->rt.audit.load == 0);
            calls = step == 0 ? allocations.calls : calls;
        }
        assert_int_equal(allocations.calls, calls);
    }
    for (int i = 0; i < PARAMS; i++)
        assert_same(params[0][i], params[1][i]);
}

SUITE(CASE(repeated_work_goes_the_faster_way), CASE(many_workers_are_checked_less_often),
      CASE(the_verdict_follows_cores_that_move),
      CASE(a_passing_load_costs_the_workers_only_a_moment),
      CASE(long_rounds_and_work_that_keeps_changing_are_left_as_they_are),
      CASE(a_verdict_outlasts_an_odd_round_but_does_not_hold_for_other_work),
      CASE(leaving_the_workers_out_changes_no_bit_no_load_and_no_allocation))
