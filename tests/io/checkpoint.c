/* Checkpoints resume bit for bit, or change nothing. */
#include "support/check.h"

#include <stdlib.h>
#include <tensor/io.h>

static const char *const names[] = {"0.weight", "0.bias"};

static tn_optimizer *start(tn_tensor params[2], int64_t biases) {
    params[0] = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(2, 3)));
    params[1] = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(biases)));
    return tn_adam(params, 2, 0.1);
}

static void train(const tn_tensor params[2], tn_optimizer *adam) {
    for (int step = 0; step < 5; step++) {
        tn_tensor x = random_tensor(TN_F32, TN_SHAPE(4, 3));
        tn_minimize(adam, tn_sum(tn_square(tn_linear(x, params[0], params[1])), TN_ALL));
    }
}

static void restore(const char *path, const tn_tensor params[2], tn_optimizer *adam) {
    tn_archive *archive = tn_archive_open(cx, path);
    tn_restore_checkpoint(archive, names, params, 2, adam);
    tn_archive_close(archive);
}

TEST(training_goes_on_bit_for_bit) {
    tn_tensor first[2], second[2];
    tn_optimizer *adam = start(first, 2), *resumed = start(second, 2);
    train(first, adam);
    tn_save_checkpoint("resume.checkpoint", names, first, 2, adam, NULL);
    train(first, adam);
    tn_seed(cx, 99);
    restore("resume.checkpoint", second, resumed);
    train(second, resumed);
    assert_same(second[0], first[0]);
    assert_same(second[1], first[1]);
    assert_int_equal(remove("resume.checkpoint"), 0);
}

TEST(a_checkpoint_that_does_not_fit_changes_nothing) {
    const char *path = "misfit.safetensors";
    tn_tensor saved[2], other[2];
    tn_optimizer *adam = start(saved, 2);
    train(saved, adam);
    tn_save_checkpoint(path, names, saved, 2, adam, NULL);
    tn_seed(cx, 99);
    restore(path, other, start(other, 5));
    assert_error(TN_ERROR_SHAPE, path, "0.bias", "2 along axis 0, not 5");
    start(other, 2);
    restore(path, other, tn_rmsprop(other, 2, 0.1));
    assert_int_not_equal(tn_error(cx), TN_OK);
    tn_error_clear(cx);
    assert_values(other[0], 1, 1, 1, 1, 1, 1);
    assert_int_equal(tn_generator_state(cx).seed, 99);
    const char *const newer[] = {"libtensor.checkpoint", "2", NULL};
    tn_save_with(path, names, saved, 2, &(tn_save_options){.metadata = newer});
    restore(path, other, NULL);
    assert_error(TN_ERROR_IO, "format 2 needs a newer");
    assert_int_equal(remove(path), 0);
}

TEST(a_stored_checkpoint_of_version_1_opens) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/model-1.safetensors", getenv("FIXTURES"));
    const char *const stored[] = {"current/0.weight", "current/0.bias"};
    tn_tensor params[2];
    start(params, 2);
    tn_optimizer *adamw = tn_adamw(params, 2, 1);
    tn_archive *archive = tn_archive_open(cx, path);
    tn_restore_checkpoint(archive, stored, params, 2, adamw);
    assert_same(params[0], tn_archive_read(archive, stored[0]));
    tn_archive_close(archive);
    assert_int_equal(tn_optimizer_steps(adamw), 20);
    assert_true(tn_rate(adamw) == 0.125);
    assert_int_equal(tn_generator_state(cx).seed, 7);
}

SUITE(CASE(training_goes_on_bit_for_bit), CASE(a_checkpoint_that_does_not_fit_changes_nothing),
      CASE(a_stored_checkpoint_of_version_1_opens))
