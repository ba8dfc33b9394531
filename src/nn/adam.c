/* Adam (Kingma and Ba, 2015). */
#include "nn/optimizer.h"

#include <math.h>

static void prepare(const tn_optimizer *opt, tn_slot *slot) {
    tn_adam_step *step = &slot->coefficients.adam;
    *step = (tn_adam_step){.beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8};
    step->step_size = opt->rate / (1 - pow(step->beta1, (double)slot->steps));
    step->deviation_scale = 1 / sqrt(1 - pow(step->beta2, (double)slot->steps));
}

static void update(const tn_lane *lane, const tn_slot *slot, void *weights, const void *gradient,
                   char *const *moments, int64_t count) {
    lane->training->adam(weights, gradient, moments[0], moments[1], count,
                         &slot->coefficients.adam);
}

tn_optimizer *tn_adam(const tn_tensor *params, size_t count, double rate) {
    static const tn_update_rule rule = {2, prepare, update};
    return tn_optimizer_new(__func__, &rule, params, count, rate);
}
