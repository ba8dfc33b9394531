/* The peak memory of training against what it cannot do without: the weights, their gradients,
 * Adam's two moments, the batch, and each layer's output. */
#include "measure.h"
#include "network.h"

#include <stdio.h>

int main(void) {
    printf("%-8s %12s %12s %14s\n", "network", "needed (KB)", "peak", "with idle ones");
    for (int i = 0; i < ARCHITECTURES; i++) {
        architecture shape = architectures[i];
        double needed = 4.0 * shape.batch * (shape.widths[0] + 1);
        for (int l = 0; l < shape.layers; l++)
            needed += 4.0 * shape.widths[l + 1] * (4 * (shape.widths[l] + 1) + shape.batch);
        tn_context *cx = tn_context_new(NULL);
        network net = network_new(cx, shape);
        tn_trim(cx);
        tn_reset_peak(cx);
        for (int step = 0; step < 3; step++)
            network_step(&net);
        require_ok(cx);
        tn_memory memory = tn_memory_usage(cx);
        printf("%-8s %12.0f %11.2fx %13.2fx\n", shape.name, needed / 1e3,
               (double)memory.peak / needed, (double)memory.reserved / needed);
        tn_context_free(cx);
    }
    return 0;
}
