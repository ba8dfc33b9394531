/* Losses and their derivatives. */
#ifndef TN_KERNELS_LANE_TRAINING_LOSS_H
#define TN_KERNELS_LANE_TRAINING_LOSS_H

#include "kernels/lane/softmax.h"

/* Takes WIDTH rows at a time, so that one vector logarithm serves them all. */
static void cross_entropy(void *losses, const void *logits, const int64_t *labels, int64_t rows,
                          int64_t columns) {
    for (int64_t first = 0; first < rows; first += WIDTH) {
        int64_t count = tn_lesser(WIDTH, rows - first);
        scalar totals[LANE_COUNT];
        scalar gaps[LANE_COUNT];
        for (int64_t r = 0; r < count; r++) {
            const scalar *row = (const scalar *)logits + (first + r) * columns;
            scalar peak = row_peak(row, columns);
            totals[r] = row_total(NULL, row, columns, peak);
            gaps[r] = peak - row[labels[first + r]];
        }
        vec logs = logarithm(padded(load_part(totals, count), count, splat(1)));
        store_part((scalar *)losses + first, logs + load_part(gaps, count), count);
    }
}

static void cross_entropy_slope(void *out, const void *logits, const int64_t *labels, int64_t rows,
                                int64_t columns, double scale) {
    for (int64_t r = 0; r < rows; r++)
        scaled_softmax((scalar *)out + r * columns, (const scalar *)logits + r * columns, columns,
                       (scalar)scale);
    for (int64_t r = 0; r < rows; r++)
        ((scalar *)out)[r * columns + labels[r]] -= (scalar)scale;
}

#endif
