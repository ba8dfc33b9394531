/* RMSprop (Tieleman and Hinton, 2012), and its centered form (Graves, 2013). */
#include "nn/common.h"
#include "nn/optimizer.h"

static bool check(tn_context *cx, const tn_method *method) {
    const tn_rmsprop_options *options = &method->options.rmsprop;
    return tn_check_setting(cx, "alpha", options->alpha, TN_FRACTION) &&
           tn_check_setting(cx, "epsilon", options->epsilon, TN_POSITIVE) &&
           tn_check_setting(cx, "weight_decay", options->weight_decay, TN_NOT_NEGATIVE) &&
           tn_check_setting(cx, "momentum", options->momentum, TN_NOT_NEGATIVE);
}

static void prepare(const tn_optimizer *opt, tn_slot *slot) {
    const tn_rmsprop_options *options = &opt->method.options.rmsprop;
    slot->coefficients.rmsprop = (tn_rmsprop_step){.rate = opt->rate,
                                                   .alpha = options->alpha,
                                                   .epsilon = options->epsilon,
                                                   .weight_decay = options->weight_decay,
                                                   .momentum = options->momentum,
                                                   .centered = options->centered};
}

static tn_optimizer *create(const char *name, const tn_tensor *params, size_t count, double rate,
                            const tn_rmsprop_options *options) {
    tn_method method = {.prefix = "rmsprop.",
                        .check = check,
                        .prepare = prepare,
                        .kernel = TN_UPDATE_RMSPROP,
                        .moments = 1,
                        .moment_names = {"square_avg"},
                        .options.rmsprop = options ? *options : TN_RMSPROP_DEFAULTS};
    if (method.options.rmsprop.centered)
        method.moment_names[method.moments++] = "grad_avg";
    if (method.options.rmsprop.momentum != 0)
        method.moment_names[method.moments++] = "momentum_buffer";
    return tn_optimizer_new(name, &method, params, count, rate);
}

tn_optimizer *tn_rmsprop(const tn_tensor *params, size_t count, double rate) {
    return create(__func__, params, count, rate, NULL);
}

tn_optimizer *tn_rmsprop_with(const tn_tensor *params, size_t count, double rate,
                              const tn_rmsprop_options *options) {
    return create(__func__, params, count, rate, options);
}
