/* Trains an MLP on Fashion-MNIST with each rank taking a share of every batch. The result is that
 * of one process, to rounding, for any number of ranks.
 *
 *     mpirun -n 2 mpi_fashion [DATA_FOLDER [EPOCHS [BATCH]]]
 */
#include "fashion.h"

#include <stdlib.h>
#include <tensor/mpi.h>

static tn_tensor predict(const tn_layer *mlp, tn_tensor images) {
    return tn_forward(mlp, standardize(images, TN_SHAPE(tn_shape_of(images).dims[0], 784)));
}

static void train(tn_mpi_group *group, tn_model *model, const tn_layer *mlp, tn_batches *batches,
                  long epochs) {
    tn_context *cx = tn_model_context(model);
    tn_named params = tn_model_parameters(model);
    tn_optimizer *adam = tn_adam(params.tensors, params.count, 0);
    int64_t steps = epochs * tn_batches_per_epoch(batches);
    for (int epoch = 1; epoch <= epochs && tn_error(cx) == TN_OK; epoch++) {
        const tn_mpi_group before = *group;
        double start = MPI_Wtime();
        double total = 0;
        double seen = 0;
        for (tn_tensor batch[2]; tn_next_batch(batches, batch);) {
            double examples = (double)tn_size(batch[1]);
            tn_set_rate(adam, 2e-3 * tn_cosine_decay(tn_optimizer_steps(adam), steps, 0));
            tn_scope scope = tn_scope_begin(cx);
            tn_tensor loss = tn_cross_entropy(predict(mlp, batch[0]), batch[1]);
            tn_backward(loss);
            tn_mpi_average_gradients(group, params.tensors, params.count, examples);
            tn_optimizer_step(adam);
            total += examples > 0 ? tn_item(loss) * examples : 0;
            seen += examples;
            tn_scope_end(scope);
        }
        double loss = tn_mpi_mean(group, total / seen, seen);
        double count = (double)tn_batches_per_epoch(batches);
        if (group->rank == 0 && tn_error(cx) == TN_OK)
            printf(
                "epoch %d  loss %.4f  per step: %.0f us, of which %.0f us to average %.0f bytes\n",
                epoch, loss, 1e6 * (MPI_Wtime() - start) / count,
                1e6 * (group->seconds - before.seconds) / count,
                (double)(group->bytes - before.bytes) / count);
    }
}

int main(int argc, char **argv) {
    /* The library's worker threads never call MPI. */
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    tn_context *cx = tn_context_new(NULL);
    tn_set_threads(cx, 1);
    tn_mpi_group group;
    tn_mpi_join(&group, cx, MPI_COMM_WORLD);
    long epochs = argc > 2 ? strtol(argv[2], NULL, 10) : 5;
    if (epochs < 1 || epochs > 1000)
        tn_fail(cx, TN_ERROR_ARGUMENT, "usage: mpi_fashion [DATA_FOLDER [EPOCHS [BATCH]]]");

    tn_tensor set[2];
    load_fashion(cx, argc > 1 ? argv[1] : FASHION_FOLDER, "train", set);
    tn_batches *batches =
        tn_batches_new(set, 2, argc > 3 ? strtol(argv[3], NULL, 10) : 256,
                       &(tn_batch_options){.shard = group.rank, .shards = group.size});
    tn_model *model = tn_model_new(cx, TN_F32);
    tn_layer *mlp = tn_mlp_layer(model, "", (const int64_t[]){784, 256, 128, 10}, 4, TN_FN_RELU);
    tn_named state = tn_model_state(model);
    if (tn_mpi_broadcast(&group, state.tensors, state.count, 0) == TN_OK)
        train(&group, model, mlp, batches, epochs);
    if (group.rank == 0) {
        load_fashion(cx, argc > 1 ? argv[1] : FASHION_FOLDER, "t10k", set);
        double correct = count_correct(predict(mlp, set[0]), set[1]);
        if (tn_error(cx) == TN_OK)
            printf("test accuracy: %.4f\n", correct / (double)tn_size(set[1]));
    }

    bool failed = tn_mpi_leave(&group) != TN_OK;
    if (failed && group.rank == 0)
        (void)fprintf(stderr, "%s\n", tn_error_message(cx));
    tn_context_free(cx);
    MPI_Finalize();
    return failed;
}
