/* What every optimizer shares. An optimizer itself is only a rule for one run of elements. */
#ifndef TN_NN_OPTIMIZER_H
#define TN_NN_OPTIMIZER_H

#include "grad/frame.h"
#include "kernels/training.h"

#define TN_MAX_MOMENTS 2

/* One parameter's share of the state. Complex numbers count as pairs of reals. */
typedef struct {
    tn_dtype dtype; /* of the state: f32 or f64 */
    int64_t count;
    int64_t steps;
    char *moments[TN_MAX_MOMENTS];
    union {
        tn_adam_step adam;
    } coefficients; /* for the step under way */
} tn_slot;

typedef struct {
    int moments;
    /* Sets slot->coefficients for step number slot->steps, counted from 1. */
    void (*prepare)(const tn_optimizer *opt, tn_slot *slot);
    void (*update)(const tn_lane *lane, const tn_slot *slot, void *weights, const void *gradient,
                   char *const *moments, int64_t count);
} tn_update_rule;

struct tn_optimizer {
    tn_attachment attachment;
    tn_context *cx;
    const tn_update_rule *rule;
    double rate;
    bool checks_finite;
    bool busy; /* in backward, from which a hook could try to free it */
    size_t count;
    tn_tensor *params;
    tn_slot slots[];
};

/* NULL on failure. `name` is the public function's. */
tn_optimizer *tn_optimizer_new(const char *name, const tn_update_rule *rule,
                               const tn_tensor *params, size_t count, double rate);

#endif
