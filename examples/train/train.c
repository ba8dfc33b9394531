/* The training loop, with early stopping. It can be left after any step and taken up again. */
#include "mlp_train.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { BAR = 30 };

static volatile sig_atomic_t interruption;

static void note_interruption(int number) {
    interruption = number;
}

static tn_tensor loss_of(const model *net, tn_tensor outputs, tn_tensor targets) {
    return net->layout.columns[0].kind == LABELS ? tn_cross_entropy(outputs, targets)
                                                 : tn_mse_loss(outputs, targets, TN_LOSS_MEAN);
}

static void show_progress(const model *net, int64_t rows) {
    static int64_t shown_at;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t tenths = now.tv_sec * 10 + now.tv_nsec / 100000000;
    if (tenths == shown_at)
        return;
    shown_at = tenths;
    int64_t epochs = whole_setting(EPOCHS);
    double done = ((double)net->epochs + (double)net->rows_done / (double)rows) / (double)epochs;
    (void)fprintf(stderr, "\repoch %" PRId64 "/%" PRId64 "  [%-*.*s]  loss %.4f\033[K",
                  net->epochs + 1, epochs, BAR, (int)(done * BAR), "##############################",
                  net->loss_sum / (double)net->rows_done);
}

/* Returns whether it got to the end. If not, the generator is wound back, so that the same order
 * is drawn when training resumes. */
static bool run_epoch(model *net, dataset training, bool terminal) {
    int64_t rows = tn_size(training.targets), batch = whole_setting(BATCH);
    tn_generator before = tn_generator_state(cx);
    tn_tensor order = tn_permutation(cx, rows);
    while (net->rows_done < rows && !interruption) {
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor chosen = tn_slice(order, 0, net->rows_done, net->rows_done + batch, 1);
        tn_tensor outputs = forward(net, net->current, tn_take(training.inputs, chosen, 0));
        tn_tensor loss = loss_of(net, outputs, tn_take(training.targets, chosen, 0));
        tn_minimize(net->optimizer, loss);
        net->loss_sum += tn_item(loss) * (double)tn_size(chosen);
        net->rows_done += tn_size(chosen);
        tn_scope_end(scope);
        check();
        if (terminal)
            show_progress(net, rows);
    }
    if (net->rows_done < rows)
        tn_set_generator_state(cx, before);
    return net->rows_done >= rows;
}

static void finish_epoch(model *net, dataset validation, bool terminal) {
    double *losses = net->history[net->epochs++];
    losses[0] = net->loss_sum / (double)net->rows_done;
    losses[1] =
        tn_item(loss_of(net, infer(net, net->current, validation.inputs), validation.targets));
    if (!isfinite(losses[0] + losses[1]))
        tn_fail(cx, TN_ERROR_NOT_FINITE, "the loss is not finite");
    net->loss_sum = 0;
    net->rows_done = 0;
    if (net->best_epoch == 0 || losses[1] < net->history[net->best_epoch - 1][1]) {
        net->best_epoch = net->epochs;
        for (size_t i = 0; i < net->count; i++)
            tn_assign(net->best[i], tn_detach(net->current[i]));
    }
    check();
    if (net->epochs % 10 == 0) {
        (void)fputs(terminal ? "\r\033[K" : "", stderr);
        printf("epoch %4" PRId64 "  training loss %.4f  validation loss %.4f\n", net->epochs,
               losses[0], losses[1]);
        (void)fflush(stdout);
    }
}

int train(model *net, dataset training, dataset validation) {
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    (void)fflush(stdout);
    bool terminal = isatty(STDERR_FILENO);
    int64_t patience = whole_setting(PATIENCE);
    while (!interruption && net->epochs < whole_setting(EPOCHS) &&
           (patience == 0 || net->epochs - net->best_epoch < patience)) {
        tn_scope scope = tn_scope_begin(cx);
        if (run_epoch(net, training, terminal))
            finish_epoch(net, validation, terminal);
        tn_scope_end(scope);
    }
    (void)fputs(terminal ? "\r\033[K" : "", stderr);
    return interruption;
}
