/* Stochastic gradient descent, with classical or Nesterov momentum. */
#include "nn/common.h"
#include "nn/optimizer.h"

static bool check(tn_context *cx, const tn_method *method) {
    const tn_sgd_options *options = &method->options.sgd;
    if (options->nesterov && (options->momentum == 0 || options->dampening != 0)) {
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "`nesterov` needs momentum and no dampening");
        return false;
    }
    return tn_check_setting(cx, "momentum", options->momentum, TN_NOT_NEGATIVE) &&
           tn_check_setting(cx, "dampening", options->dampening, TN_FRACTION) &&
           tn_check_setting(cx, "weight_decay", options->weight_decay, TN_NOT_NEGATIVE);
}

static void prepare(const tn_optimizer *opt, tn_slot *slot) {
    const tn_sgd_options *options = &opt->method.options.sgd;
    slot->coefficients.sgd = (tn_sgd_step){.rate = opt->rate,
                                           .momentum = options->momentum,
                                           .weight_decay = options->weight_decay,
                                           .gain = slot->steps == 1 ? 1 : 1 - options->dampening,
                                           .nesterov = options->nesterov};
}

static tn_optimizer *create(const char *name, const tn_tensor *params, size_t count, double rate,
                            const tn_sgd_options *options) {
    tn_method method = {.prefix = "sgd.",
                        .check = check,
                        .prepare = prepare,
                        .kernel = TN_UPDATE_SGD,
                        .moments = options && options->momentum != 0,
                        .moment_names = {"momentum_buffer"},
                        .options.sgd = options ? *options : (tn_sgd_options){0}};
    return tn_optimizer_new(name, &method, params, count, rate);
}

tn_optimizer *tn_sgd(const tn_tensor *params, size_t count, double rate) {
    return create(__func__, params, count, rate, NULL);
}

tn_optimizer *tn_sgd_with(const tn_tensor *params, size_t count, double rate,
                          const tn_sgd_options *options) {
    return create(__func__, params, count, rate, options);
}
