/* Filling dense arrays with random values. Element i always comes from the same counters, so
 * threads change nothing. */
#ifndef TN_CORE_DRAW_H
#define TN_CORE_DRAW_H

#include "core/array.h"

#include <tensor/random.h>

typedef struct {
    enum { TN_DRAW_UNIFORM, TN_DRAW_NORMAL, TN_DRAW_BERNOULLI, TN_DRAW_INTEGERS } kind;
    double scale, shift;    /* of a unit draw; `shift` is the probability for Bernoulli */
    double lowest, highest; /* uniform values are clipped to these */
    int64_t first;          /* the integers */
    uint64_t choices;
} tn_distribution;

/* Advances the generator past the counters that it used. */
void tn_core_draw(tn_runtime *rt, tn_generator *generator, const tn_array *out,
                  const tn_distribution *distribution);

void tn_core_permutation(const tn_runtime *rt, tn_generator *generator, int64_t *out,
                         int64_t count);

#endif
