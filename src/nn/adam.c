/* Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019). */
#include "nn/common.h"
#include "nn/optimizer.h"

#include <math.h>

static bool check(tn_context *cx, const tn_method *method) {
    const tn_adam_options *options = &method->options.adam;
    return tn_check_setting(cx, "beta1", options->beta1, TN_BELOW_ONE) &&
           tn_check_setting(cx, "beta2", options->beta2, TN_BELOW_ONE) &&
           tn_check_setting(cx, "epsilon", options->epsilon, TN_POSITIVE) &&
           tn_check_setting(cx, "weight_decay", options->weight_decay, TN_NOT_NEGATIVE);
}

/* 1 - beta^steps, which soon rounds to 1. */
static double correction(double beta, int64_t steps) {
    return (double)steps * (1 - beta) > 40 ? 1 : 1 - pow(beta, (double)steps);
}

static void prepare_adam(const tn_optimizer *opt, tn_slot *slot) {
    const tn_adam_options *options = &opt->method.options.adam;
    slot->coefficients.adam =
        (tn_adam_step){.beta1 = options->beta1,
                       .beta2 = options->beta2,
                       .epsilon = options->epsilon,
                       .step_size = opt->rate / correction(options->beta1, slot->steps),
                       .deviation_scale = 1 / sqrt(correction(options->beta2, slot->steps)),
                       .weight_decay = options->weight_decay,
                       .shrinkage = 1,
                       .amsgrad = options->amsgrad};
}

static void prepare_adamw(const tn_optimizer *opt, tn_slot *slot) {
    prepare_adam(opt, slot);
    tn_adam_step *step = &slot->coefficients.adam;
    step->shrinkage = 1 - opt->rate * step->weight_decay;
    step->weight_decay = 0;
}

static tn_optimizer *create(const char *name, bool decoupled, const tn_tensor *params, size_t count,
                            double rate, const tn_adam_options *options) {
    tn_method method = {.prefix = decoupled ? "adamw." : "adam.",
                        .check = check,
                        .prepare = decoupled ? prepare_adamw : prepare_adam,
                        .kernel = TN_UPDATE_ADAM,
                        .moments = options && options->amsgrad ? 3 : 2,
                        .moment_names = {"exp_avg", "exp_avg_sq", "max_exp_avg_sq"},
                        .options.adam = decoupled ? TN_ADAMW_DEFAULTS : TN_ADAM_DEFAULTS};
    if (options)
        method.options.adam = *options;
    return tn_optimizer_new(name, &method, params, count, rate);
}

tn_optimizer *tn_adam(const tn_tensor *params, size_t count, double rate) {
    return create(__func__, false, params, count, rate, NULL);
}

tn_optimizer *tn_adam_with(const tn_tensor *params, size_t count, double rate,
                           const tn_adam_options *options) {
    return create(__func__, false, params, count, rate, options);
}

tn_optimizer *tn_adamw(const tn_tensor *params, size_t count, double rate) {
    return create(__func__, true, params, count, rate, NULL);
}

tn_optimizer *tn_adamw_with(const tn_tensor *params, size_t count, double rate,
                            const tn_adam_options *options) {
    return create(__func__, true, params, count, rate, options);
}
