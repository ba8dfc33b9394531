/* The optimizers' passes over weights, gradients and state. */
#ifndef TN_KERNELS_LANE_TRAINING_UPDATE_H
#define TN_KERNELS_LANE_TRAINING_UPDATE_H

#include "kernels/lane/vector.h"
#include "kernels/training.h"

/* A value that decays for long enough would turn subnormal, which is slow on many CPUs. */
TN_INLINE vec flushed(vec moment) {
    return pick(magnitude(moment) < SCALAR_MIN * 0x1p16F, splat(0), moment);
}

/* Without decay an infinite weight must not turn its gradient into NaN. */
TN_INLINE vec decayed(vec gradient, vec weight, scalar decay) {
    return decay == 0 ? gradient : multiply_add(weight, splat(decay), gradient);
}

static void sgd(void *weights, const void *gradient, char *const *moments, int64_t count,
                const tn_coefficients *coefficients) {
    const tn_sgd_step step = coefficients->sgd;
    scalar *w = weights;
    scalar *b = step.momentum != 0 ? (scalar *)moments[0] : NULL;
    const vec momentum = splat((scalar)step.momentum);
    EACH_VECTOR(count, {
        vec weight = load_some(w + i, n);
        vec g =
            decayed(load_some((const scalar *)gradient + i, n), weight, (scalar)step.weight_decay);
        if (b) {
            vec buffer =
                flushed(multiply_add(load_some(b + i, n), momentum, g * (scalar)step.gain));
            store_some(b + i, buffer, n);
            g = step.nesterov ? multiply_add(buffer, momentum, g) : buffer;
        }
        store_some(w + i, multiply_add(g, splat((scalar)-step.rate), weight), n);
    });
}

TN_INLINE void adam_pass(bool plain, scalar *w, const scalar *gradient, char *const *moments,
                         int64_t count, const tn_adam_step *step) {
    scalar *m = (scalar *)moments[0];
    scalar *v = (scalar *)moments[1];
    scalar *peak = !plain && step->amsgrad ? (scalar *)moments[2] : NULL;
    const vec mean_gain = splat((scalar)(1 - step->beta1));
    const vec square_gain = splat((scalar)(1 - step->beta2));
    const vec square_decay = splat((scalar)step->beta2);
    const vec deviation_scale = splat((scalar)step->deviation_scale);
    const vec epsilon = splat((scalar)step->epsilon);
    const vec descent = splat((scalar)-step->step_size);
    const scalar decay = plain ? 0 : (scalar)step->weight_decay;
    const scalar shrinkage = plain ? 1 : (scalar)step->shrinkage;
    EACH_VECTOR(count, {
        vec weight = load_some(w + i, n);
        vec g = decayed(load_some(gradient + i, n), weight, decay);
        vec first = load_some(m + i, n);
        first = flushed(multiply_add(g - first, mean_gain, first));
        vec second = flushed(multiply_add(g * square_gain, g, load_some(v + i, n) * square_decay));
        vec largest = peak ? larger(second, load_some(peak + i, n)) : second;
        vec direction = first / multiply_add(root(largest), deviation_scale, epsilon);
        store_some(m + i, first, n);
        store_some(v + i, second, n);
        if (peak)
            store_some(peak + i, largest, n);
        store_some(w + i, multiply_add(direction, descent, weight * shrinkage), n);
    });
}

static void adam(void *weights, const void *gradient, char *const *moments, int64_t count,
                 const tn_coefficients *coefficients) {
    const tn_adam_step *step = &coefficients->adam;
    if (step->weight_decay == 0 && step->shrinkage == 1 && !step->amsgrad)
        adam_pass(true, weights, gradient, moments, count, step);
    else
        adam_pass(false, weights, gradient, moments, count, step);
}

static void rmsprop(void *weights, const void *gradient, char *const *moments, int64_t count,
                    const tn_coefficients *coefficients) {
    const tn_rmsprop_step step = coefficients->rmsprop;
    scalar *w = weights;
    scalar *v = (scalar *)moments[0];
    scalar *m = step.centered ? (scalar *)moments[1] : NULL;
    scalar *b = step.momentum != 0 ? (scalar *)moments[step.centered ? 2 : 1] : NULL;
    const vec gain = splat((scalar)(1 - step.alpha));
    EACH_VECTOR(count, {
        vec weight = load_some(w + i, n);
        vec g =
            decayed(load_some((const scalar *)gradient + i, n), weight, (scalar)step.weight_decay);
        vec square = flushed(multiply_add(g * gain, g, load_some(v + i, n) * (scalar)step.alpha));
        store_some(v + i, square, n);
        if (m) {
            vec mean = load_some(m + i, n);
            mean = flushed(multiply_add(g - mean, gain, mean));
            store_some(m + i, mean, n);
            /* Under a steady gradient, rounding can take the variance below zero. */
            square = rectified(multiply_add(-mean, mean, square));
        }
        vec direction = g / (root(square) + (scalar)step.epsilon);
        if (b) {
            direction =
                flushed(multiply_add(load_some(b + i, n), splat((scalar)step.momentum), direction));
            store_some(b + i, direction, n);
        }
        store_some(w + i, multiply_add(direction, splat((scalar)-step.rate), weight), n);
    });
}

/* In f64, since the squares of an exploding f32 gradient overflow long before it does. */
static double inner_product(const void *a, const void *b, int64_t count) {
    enum { SUMS = 4 * VECTOR_BYTES / sizeof(double) };
    const scalar *left = a;
    const scalar *right = b;
    double sums[SUMS] = {0};
    int64_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (int j = 0; j < SUMS; j++)
            sums[j] += (double)left[i + j] * (double)right[i + j];
    double total = 0;
    for (; i < count; i++)
        total += (double)left[i] * (double)right[i];
    for (int j = 0; j < SUMS; j++)
        total += sums[j];
    return total;
}

static void add_scaled(void *total, const void *term, double scale, int64_t count) {
    scalar *sum = total;
    EACH_VECTOR(count, store_some(sum + i,
                                  multiply_add(load_some((const scalar *)term + i, n),
                                               splat((scalar)scale), load_some(sum + i, n)),
                                  n));
}

#endif
