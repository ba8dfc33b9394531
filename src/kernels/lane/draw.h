/* Batches of random floats. */
#ifndef TN_KERNELS_LANE_DRAW_H
#define TN_KERNELS_LANE_DRAW_H

#include "kernels/lane/maths.h"
#include "kernels/philox.h"

static void uniform(void *out, uint64_t seed, uint64_t counter) {
    enum { WORDS = SCALAR_BYTES / 4, BLOCKS = TN_DRAW_BATCH * WORDS / 4 };
    uint32_t words[4 * BLOCKS];
#pragma GCC unroll 1
    for (uint64_t block = 0; block < BLOCKS; block++)
        tn_philox(words + 4 * block, seed, counter + block);
    for (int64_t i = 0; i < TN_DRAW_BATCH; i++) {
        uint64_t drawn = (uint64_t)words[WORDS * i] << 32 | words[WORDS * i + WORDS - 1];
        ((scalar *)out)[i] =
            (scalar)(word)(drawn >> (64 - SCALAR_DIGITS)) / (scalar)(UINT64_C(1) << SCALAR_DIGITS);
    }
}

/* Box and Muller's transform, with radii from one half of the batch and angles from the other. */
static void normal(void *out, uint64_t seed, uint64_t counter) {
    scalar *first = out;
    scalar *second = first + TN_DRAW_BATCH / 2;
    uniform(out, seed, counter);
    for (int64_t i = 0; i < TN_DRAW_BATCH / 2; i += WIDTH) {
        vec radius = root(-2 * logarithm(1 - load(first + i)));
        vec turn = load(second + i) * (scalar)(2 * M_PI);
        store(first + i, radius * MATHS(cos, u35, turn));
        store(second + i, radius * MATHS(sin, u35, turn));
    }
}

#endif
