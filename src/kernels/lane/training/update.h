/* The optimizers' passes over weights, gradients and state. */
#ifndef TN_KERNELS_LANE_TRAINING_UPDATE_H
#define TN_KERNELS_LANE_TRAINING_UPDATE_H

#include "kernels/lane/vector.h"
#include "kernels/training.h"

/* A moment that decays for long enough would turn subnormal, which is slow on many CPUs. */
TN_INLINE vec flushed(vec moment) {
    return pick(magnitude(moment) < SCALAR_MIN * 0x1p16F, splat(0), moment);
}

static void adam(void *weights, const void *gradient, void *mean, void *square, int64_t count,
                 const tn_adam_step *step) {
    scalar *w = weights;
    scalar *m = mean;
    scalar *v = square;
    const vec mean_gain = splat((scalar)(1 - step->beta1));
    const vec square_gain = splat((scalar)(1 - step->beta2));
    const vec square_decay = splat((scalar)step->beta2);
    const vec deviation_scale = splat((scalar)step->deviation_scale);
    const vec epsilon = splat((scalar)step->epsilon);
    const vec descent = splat((scalar)-step->step_size);
    EACH_VECTOR(count, {
        vec g = load_some((const scalar *)gradient + i, n);
        vec first = load_some(m + i, n);
        first = flushed(multiply_add(g - first, mean_gain, first));
        vec second = flushed(multiply_add(g * square_gain, g, load_some(v + i, n) * square_decay));
        vec direction = first / multiply_add(root(second), deviation_scale, epsilon);
        vec weight = multiply_add(direction, descent, load_some(w + i, n));
        store_some(m + i, first, n);
        store_some(v + i, second, n);
        store_some(w + i, weight, n);
    });
}

#endif
