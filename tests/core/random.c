/* The generator: its known answers, its state and its distributions. */
#include "core/philox.h"
#include "support/check.h"

enum { DRAWS = 200000 };

/* The first of the test vectors that Philox's authors publish with Random123. */
TEST(philox_gives_the_published_answer) {
    const uint32_t expected[] = {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8};
    uint32_t words[4];
    philox(words, 0, 0);
    assert_memory_equal(words, expected, sizeof words);
    for (int level = 0; next_level(&level);) {
        tn_seed(cx, 0);
        assert_values(tn_uniform(cx, TN_F32, TN_SHAPE(2), 0, 1), 0x6627E8p-24, 0xE169C5p-24);
    }
}

TEST(a_saved_state_resumes_and_a_failed_draw_leaves_it) {
    tn_seed(cx, 5);
    tn_tensor first = tn_normal(cx, TN_F32, TN_SHAPE(70), 0, 1);
    tn_generator saved = tn_generator_state(cx);
    tn_tensor second = tn_normal(cx, TN_F32, TN_SHAPE(70), 0, 1);
    assert_values(tn_any(tn_equal(first, second), TN_ALL), 0);
    tn_set_generator_state(cx, saved);
    tn_normal(cx, TN_F32, TN_SHAPE(-1), 0, 1);
    assert_error(TN_ERROR_SHAPE, "tn_normal");
    assert_same(tn_normal(cx, TN_F32, TN_SHAPE(70), 0, 1), second);
    tn_seed(cx, 6);
    assert_values(tn_any(tn_equal(first, tn_normal(cx, TN_F32, TN_SHAPE(70), 0, 1)), TN_ALL), 0);
}

/* The share of true elements is within five standard errors of the probability. */
static void assert_share(tn_tensor events, double probability) {
    double error = sqrt(probability * (1 - probability) / (double)tn_size(events));
    assert_true(fabs(tn_item(tn_mean(events, TN_ALL)) - probability) <= 5 * error);
}

static tn_tensor below(tn_tensor t, double bound) {
    return tn_less(t, tn_full_like(t, bound));
}

TEST(floats_follow_their_distribution_functions) {
    for (int level = 0; next_level(&level);) {
        for (tn_dtype dtype = TN_F32; dtype <= TN_F64; dtype++) {
            tn_tensor flat = tn_uniform(cx, dtype, TN_SHAPE(DRAWS), -3, 5);
            tn_tensor bell = tn_normal(cx, dtype, TN_SHAPE(DRAWS), 1, 2);
            for (int x = -3; x <= 3; x++) {
                assert_share(below(flat, x), (x + 3) / 8.0);
                assert_share(below(bell, 1 + 2 * x), erfc(-x / sqrt(2)) / 2);
            }
            for (int lag = 1; lag <= 64; lag *= 2) {
                tn_tensor low = below(bell, 1);
                assert_share(
                    tn_equal(tn_slice(low, 0, lag, TN_END, 1), tn_slice(low, 0, 0, -lag, 1)), 0.5);
            }
        }
    }
}

TEST(integers_and_coins_are_fair) {
    tn_tensor dice = tn_integers(cx, TN_I8, TN_SHAPE(DRAWS), -2, 4);
    for (int face = -2; face <= 4; face++)
        assert_share(below(dice, face), (face + 2) / 6.0);
    assert_share(below(tn_integers(cx, TN_I64, TN_SHAPE(DRAWS), INT64_MIN, INT64_C(1) << 62), 0),
                 2 / 3.0);
    const double chances[] = {0, 1e-3, 0.3, 1};
    for (size_t i = 0; i < LENGTH(chances); i++)
        assert_share(tn_bernoulli(cx, TN_BOOL, TN_SHAPE(DRAWS), chances[i]), chances[i]);
}

TEST(permutations_are_complete_and_equally_likely) {
    assert_same(tn_sort(tn_permutation(cx, 1000), 0, false), tn_arange(cx, TN_I64, 0, 1000, 1));
    assert_shape(tn_permutation(cx, 0), TN_SHAPE(0));
    int counts[9] = {0};
    for (int i = 0; i < 6000; i++) {
        int32_t order[3];
        tn_read(tn_permutation(cx, 3), TN_I32, order, 3);
        counts[3 * order[0] + order[1]]++;
    }
    for (int i = 0; i < 9; i++)
        assert_in_range(counts[i], i % 4 ? 860 : 0, i % 4 ? 1140 : 0);
}

TEST(impossible_distributions_are_refused) {
    tn_uniform(cx, TN_I32, TN_SCALAR, 0, 1);
    assert_error(TN_ERROR_DTYPE, "tn_uniform", "i32");
    tn_uniform(cx, TN_F16, TN_SCALAR, 0, 1e6);
    assert_error(TN_ERROR_ARGUMENT, "f16");
    tn_normal(cx, TN_F32, TN_SCALAR, 0, -1);
    assert_error(TN_ERROR_ARGUMENT, "deviation -1");
    tn_integers(cx, TN_U8, TN_SCALAR, 0, 257);
    assert_error(TN_ERROR_ARGUMENT, "[0, 257)");
    tn_bernoulli(cx, TN_F32, TN_SCALAR, NAN);
    assert_error(TN_ERROR_ARGUMENT, "probability");
}

/* The 64 bits that come first in a block, and those that come last. */
static void draw_block(tn_generator start, uint64_t index, uint64_t *first, uint64_t *last) {
    uint32_t words[4];
    philox(words, start.seed, start.counter + index);
    *first = (uint64_t)words[0] << 32 | words[1];
    *last = (uint64_t)words[3] << 32 | words[2];
}

TEST(every_level_draws_the_blocks_in_order) {
    enum { COUNT = 200 };
    const tn_generator start = {UINT64_C(0xFEDCBA9876543210), (UINT64_C(1) << 32) - 37};
    for (int level = 0; next_level(&level);) {
        double fractions[2 * COUNT];
        int64_t integers[COUNT];
        int64_t order[COUNT];
        tn_set_generator_state(cx, start);
        tn_read(tn_uniform(cx, TN_F64, TN_SHAPE(2 * COUNT), 0, 1), TN_F64, fractions, 2 * COUNT);
        tn_set_generator_state(cx, start);
        tn_read(tn_integers(cx, TN_I64, TN_SHAPE(COUNT), 0, INT64_C(1) << 40), TN_I64, integers,
                COUNT);
        tn_set_generator_state(cx, start);
        assert_int_equal(tn_read(tn_permutation(cx, COUNT), TN_I64, order, COUNT), TN_OK);
        assert_true(tn_generator_state(cx).counter == start.counter + COUNT);
        /* The shuffle is undone from its end. */
        for (uint64_t i = COUNT; i-- > 0;) {
            uint64_t first;
            uint64_t last;
            draw_block(start, i, &first, &last);
            assert_true(fractions[2 * i] == (double)(first >> 11) * 0x1p-53);
            assert_int_equal(integers[i], last >> 24);
            uint64_t place = (last >> 16) * (i + 1) >> 48;
            assert_int_equal(order[place], i);
            order[place] = order[i];
        }
    }
}

SUITE(CASE(philox_gives_the_published_answer), CASE(every_level_draws_the_blocks_in_order),
      CASE(a_saved_state_resumes_and_a_failed_draw_leaves_it),
      CASE(floats_follow_their_distribution_functions), CASE(integers_and_coins_are_fair),
      CASE(permutations_are_complete_and_equally_likely),
      CASE(impossible_distributions_are_refused))
