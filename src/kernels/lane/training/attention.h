/* The softmax between the two products of attention. */
#ifndef TN_KERNELS_LANE_TRAINING_ATTENTION_H
#define TN_KERNELS_LANE_TRAINING_ATTENTION_H

#include "kernels/lane/softmax.h"
#include "kernels/training.h"

/* Rows are short, so each stage runs over several: their long chains of dependent steps overlap. */
enum { ATTENTION_ROWS = 8 };

static void attention_weights(void *out, const void *scores, tn_range rows, int64_t keys,
                              int64_t queries, int64_t visible) {
    int64_t query = rows.start % queries;
    for (int64_t first = rows.start; first < rows.stop; first += ATTENTION_ROWS) {
        const scalar *in = (const scalar *)scores + first * keys;
        scalar *weights = (scalar *)out + first * keys;
        int64_t count = tn_lesser(ATTENTION_ROWS, rows.stop - first);
        int64_t seen[ATTENTION_ROWS];
        scalar peaks[ATTENTION_ROWS];
        scalar factors[ATTENTION_ROWS];
        for (int64_t r = 0; r < count; r++) {
            seen[r] = tn_lesser(visible + query, keys);
            query = query + 1 == queries ? 0 : query + 1;
            peaks[r] = row_peak(in + r * keys, seen[r]);
        }
        for (int64_t r = 0; r < count; r++) {
            scalar total = row_total(weights + r * keys, in + r * keys, seen[r],
                                     peaks[r] == -INFINITY ? 0 : peaks[r],
                                     ATTENTION_ROWS * keys * SCALAR_BYTES);
            factors[r] = total == 0 ? 0 : 1 / total;
        }
        for (int64_t r = 0; r < count; r++) {
            scalar *row = weights + r * keys;
            EACH_VECTOR(keys, store_some(row + i,
                                         pick(first_lanes(tn_lesser(seen[r] - i, WIDTH)),
                                              load_some(row + i, n) * factors[r], splat(0)),
                                         n));
        }
    }
}

#endif
