/* A training step through libtensor against the same step written by hand, on one thread and two.
 * An argument picks one network. */
#include "measure.h"
#include "network.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hand_network net;
    tn_array x, labels;
    int threads;
    double loss;
} baseline;

static void baseline_step(void *subject) {
    baseline *b = subject;
    if (openblas_get_num_threads() != b->threads)
        openblas_set_num_threads(b->threads);
    b->loss = hand_step(&b->net, b->x.data, b->labels.data, (float)RATE);
}

static baseline baseline_like(const network *ours, int threads) {
    baseline b = {.net = hand_network_new(ours->shape), .threads = threads};
    for (int l = 0; l < ours->shape.layers; l++) {
        tn_tensor weight = tn_transpose(ours->params[2 * l], 0, 1);
        tn_tensor bias = ours->params[2 * l + 1];
        tn_read(weight, TN_F32, b.net.params + b.net.weight_at[l], (size_t)tn_size(weight));
        tn_read(bias, TN_F32, b.net.params + b.net.bias_at[l], (size_t)tn_size(bias));
    }
    tn_data(ours->x, &b.x);
    tn_data(ours->labels, &b.labels);
    return b;
}

static void compare(architecture shape, int threads) {
    tn_context *cx = tn_context_new(NULL);
    tn_set_threads(cx, threads);
    network ours = network_new(cx, shape);
    baseline theirs = baseline_like(&ours, threads);
    for (int step = 0; step < 5; step++) {
        network_step(&ours);
        baseline_step(&theirs);
    }
    require_ok(cx);
    if (!(fabs(ours.loss - theirs.loss) < 1e-3 * theirs.loss)) {
        (void)fprintf(stderr, "%s: the losses %g and %g disagree\n", shape.name, ours.loss,
                      theirs.loss);
        exit(1);
    }
    double seconds[2];
    race((contender[]){{network_step, &ours, 0}, {baseline_step, &theirs, threads > 1 ? 0.15 : 0}},
         2, 7, 0.04, seconds);
    require_ok(cx);
    printf("%-8s %7d %14.1f %14.1f %8.2fx\n", shape.name, threads, seconds[0] * 1e6,
           seconds[1] * 1e6, seconds[1] / seconds[0]);
    hand_network_free(&theirs.net);
    tn_context_free(cx);
}

int main(int argc, char **argv) {
    tn_context *cx = tn_context_new(NULL);
    print_machine(cx);
    tn_context_free(cx);
    printf("%-8s %7s %14s %14s %9s\n", "network", "threads", "libtensor (us)", "by hand (us)",
           "speed-up");
    for (int threads = 1; threads <= 2; threads++)
        for (int i = 0; i < ARCHITECTURES; i++)
            if (argc < 2 || strcmp(argv[1], architectures[i].name) == 0)
                compare(architectures[i], threads);
    return 0;
}
