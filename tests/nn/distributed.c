/* tensor-mpi, run under mpirun with two or more ranks. */
#include "support/check.h"

#include <stdlib.h>
#include <tensor/mpi.h>

static tn_mpi_group group;

static bool is_last(void) {
    return group.rank == group.size - 1;
}

/* 23 rows in batches of 11 leave a last batch of one, which most ranks get nothing of. */
static tn_named train(tn_dtype dtype, const tn_tensor *set, tn_mpi_group *ranks) {
    tn_seed(cx, ranks ? (uint64_t)ranks->rank : 0);
    tn_model *model = tn_model_new(cx, dtype);
    const tn_layer *mlp = tn_mlp_layer(model, "", (const int64_t[]){5, 16, 8, 3}, 4, TN_FN_TANH);
    tn_named params = tn_model_parameters(model);
    tn_mpi_broadcast(ranks, params.tensors, params.count, 0);
    tn_optimizer *adam = tn_adam(params.tensors, params.count, 0.01);
    tn_batch_options shard = {.shard = ranks ? ranks->rank : 0, .shards = ranks ? ranks->size : 1};
    tn_batches *batches = tn_batches_new(set, 2, 11, &shard);
    for (int epoch = 0; epoch < 7; epoch++) {
        for (tn_tensor batch[2]; tn_next_batch(batches, batch);) {
            tn_backward(tn_cross_entropy(tn_forward(mlp, tn_cast(batch[0], dtype)), batch[1]));
            tn_mpi_average_gradients(ranks, params.tensors, params.count,
                                     (double)tn_size(batch[1]));
            tn_optimizer_step(adam);
        }
    }
    assert_int_equal(tn_optimizer_steps(adam), 21);
    return params;
}

TEST(ranks_match_one_process) {
    const tn_tensor set[] = {random_tensor(TN_F32, TN_SHAPE(23, 5)),
                             tn_integers(cx, TN_U8, TN_SHAPE(23), 0, 3)};
    tn_mpi_join(&group, cx, MPI_COMM_WORLD);
    for (tn_dtype dtype = TN_F32; dtype <= TN_F64; dtype++) {
        group.bucket_bytes = dtype == TN_F32 ? 400 : group.bucket_bytes * 10;
        tn_named alone = train(dtype, set, NULL);
        tn_named together = train(dtype, set, &group);
        for (size_t i = 0; i < alone.count; i++) {
            assert_close(together.tensors[i], alone.tensors[i], dtype == TN_F32 ? 1e-6 : 1e-14);
            tn_tensor first = tn_keep(together.tensors[i]);
            tn_mpi_broadcast(&group, &first, 1, 0);
            assert_same(together.tensors[i], first);
        }
    }
    assert_int_equal(tn_mpi_leave(&group), TN_OK);
}

TEST(gradients_of_any_dtype_or_none) {
    tn_mpi_join(&group, cx, MPI_COMM_WORLD);
    const tn_tensor params[] = {tn_param(VECTOR(TN_F16, 0)), tn_param(VECTOR(TN_F32, 0)),
                                tn_param(VECTOR(TN_F32, 0)), tn_param(VECTOR(TN_C128, 0))};
    /* The first rank has weight 3, the last 1, and any others 0 and a gradient of NaN. */
    double weight = group.rank == 0 ? 3 : is_last();
    tn_tensor own = VECTOR(TN_F64, group.rank == 0 ? 60000 : is_last() ? 20000 : NAN);
    tn_set_grad(params[0], own);
    tn_set_grad(params[3], tn_complex(own, tn_negative(own)));
    if (is_last())
        tn_set_grad(params[2], own);
    tn_mpi_average_gradients(&group, params, 4, weight);
    assert_same(tn_grad(params[0]), VECTOR(TN_F16, 50000));
    assert_false(tn_has_grad(params[1]));
    assert_values(tn_grad(params[2]), 5000);
    assert_values(tn_imag(tn_grad(params[3])), -50000);
    assert_int_equal(group.bytes, 4 + 4 + 16);
    assert_true(tn_mpi_mean(&group, tn_item(own), weight) == 50000);
    assert_int_equal(tn_mpi_leave(&group), TN_OK);
}

TEST(only_the_callers_communicator_takes_part) {
    MPI_Comm half;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    tn_mpi_join(&group, cx, half);
    assert_true(tn_mpi_mean(&group, rank % 2, 1) == rank % 2);
    assert_int_equal(tn_mpi_leave(&group), TN_OK);
    MPI_Comm_free(&half);
    tn_mpi_join(&group, cx, MPI_COMM_NULL);
    tn_mpi_leave(&group);
    assert_error(TN_ERROR_ARGUMENT, "communicator");
}

TEST(an_error_on_one_rank_reaches_all) {
    tn_mpi_join(&group, cx, MPI_COMM_WORLD);
    tn_tensor param = tn_param(VECTOR(TN_F32, group.rank, 0));
    tn_set_grad(param, param);
    if (is_last())
        tn_add(param, VECTOR(TN_F32, 1, 2, 3));
    tn_mpi_average_gradients(&group, &param, 1, 1);
    assert_error(TN_ERROR_SHAPE, "tn_add", is_last() ? "" : "on rank");
    assert_false(tn_has_grad(param));

    tn_tensor uneven = is_last() ? tn_param(VECTOR(TN_F32, 1)) : param;
    tn_mpi_average_gradients(&group, &uneven, 1, 1);
    assert_error(TN_ERROR_ARGUMENT, "the ranks differ");
    tn_mpi_average_gradients(&group, &param, 1, is_last() ? -1 : 1);
    assert_error(TN_ERROR_ARGUMENT, "the weight is -1");
    tn_mpi_average_gradients(&group, &param, 1, 0);
    assert_error(TN_ERROR_ARGUMENT, "add up to 0");
    (void)(is_last() ? tn_mpi_agree(&group) : tn_mpi_broadcast(&group, &param, 1, 0));
    assert_error(TN_ERROR_ARGUMENT, "the ranks differ");

    tn_tensor fixed = tn_expand(VECTOR(TN_F32, 0), TN_SHAPE(2));
    tn_mpi_broadcast(&group, (const tn_tensor[]){param, is_last() ? fixed : tn_copy(fixed)}, 2, 0);
    assert_error(TN_ERROR_ARGUMENT, "read-only");
    assert_values(param, group.rank, 0);
    assert_int_equal(tn_mpi_leave(&group), TN_OK);
}

/* Each of its allocations fails in turn, before the exchange begins and in the middle of it. */
TEST(one_rank_runs_out_of_memory) {
    tn_mpi_join(&group, cx, MPI_COMM_WORLD);
    tn_tensor param = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(100000)));
    size_t failures = 0;
    for (;; failures++) {
        tn_set_grad(param, param);
        tn_trim(cx);
        allocations.fail_from = is_last() ? allocations.calls + 1 + failures : 0;
        tn_status status = tn_mpi_average_gradients(&group, &param, 1, 1);
        allocations.fail_from = 0;
        if (status == TN_OK)
            break;
        assert_error(TN_ERROR_MEMORY, "");
        assert_false(tn_has_grad(param));
    }
    assert_true(failures >= 2);
    assert_same(tn_grad(param), param);
    assert_int_equal(tn_mpi_leave(&group), TN_OK);
}

TEST(a_rank_that_gives_up_hangs_nobody) {
    for (int failing = 0; failing < 2; failing++) {
        tn_mpi_join(&group, cx, MPI_COMM_WORLD);
        if (is_last() && failing)
            tn_fail(cx, TN_ERROR_IO, "the disk is full");
        for (int step = 0; step < 3 && !is_last(); step++)
            assert_true(isnan(tn_mpi_mean(&group, 1, 1)));
        tn_mpi_leave(&group);
        assert_error(failing ? TN_ERROR_IO : TN_ERROR_ARGUMENT, failing ? "disk is full" : "left");
    }
}

/* A rank whose assertion fails stops all, or the others would wait for it. */
int main(void) {
    const struct CMUnitTest tests[] = {CASE(ranks_match_one_process),
                                       CASE(gradients_of_any_dtype_or_none),
                                       CASE(only_the_callers_communicator_takes_part),
                                       CASE(an_error_on_one_rank_reaches_all),
                                       CASE(one_rank_runs_out_of_memory),
                                       CASE(a_rank_that_gives_up_hangs_nobody)};
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(NULL, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
