/* Losses and their derivatives. */
#ifndef TN_KERNELS_LANE_TRAINING_LOSS_H
#define TN_KERNELS_LANE_TRAINING_LOSS_H

#include "kernels/lane/softmax.h"

/* Takes WIDTH rows at a time, so that one vector logarithm serves them all. */
static void cross_entropy(void *losses, const void *logits, const int64_t *labels, int64_t rows,
                          int64_t columns) {
    for (int64_t first = 0; first < rows; first += WIDTH) {
        int64_t count = tn_lesser(WIDTH, rows - first);
        const scalar *row = (const scalar *)logits + first * columns;
        row_group group;
        survey_rows(&group, row, columns * SCALAR_BYTES, count, columns);
        vec logs = logarithm(group.total);
        for (int64_t r = 0; r < count; r++)
            ((scalar *)losses)[first + r] =
                logs[r] + (group.peak[r] - row[r * columns + labels[first + r]]);
    }
}

static void cross_entropy_slope(void *out, const void *logits, const int64_t *labels, int64_t rows,
                                int64_t columns, double scale) {
    scaled_softmax_rows(out, logits, columns * SCALAR_BYTES, rows, columns, (scalar)scale);
    for (int64_t r = 0; r < rows; r++)
        ((scalar *)out)[r * columns + labels[r]] -= (scalar)scale;
}

#endif
