/* Small things that layers, losses and optimizers share. */
#ifndef TN_NN_COMMON_H
#define TN_NN_COMMON_H

#include "ops/ops.h"

typedef enum {
    TN_NOT_NEGATIVE, /* and finite */
    TN_POSITIVE,     /* and finite */
    TN_FRACTION,     /* in [0, 1] */
    TN_BELOW_ONE     /* in [0, 1) */
} tn_bounds;

/* Refuses a setting that is out of bounds. */
bool tn_check_setting(tn_context *cx, const char *name, double value, tn_bounds bounds);

/* Takes an object off the list of those that are freed with the context. */
void tn_detach_from(tn_context *cx, const tn_attachment *attachment);

#endif
