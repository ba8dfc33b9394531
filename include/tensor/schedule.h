/* Learning-rate schedules. Each gives a factor for step number `step`, counted from 0, and they
 * combine by multiplying. They keep no state, so they resume with the optimizer:
 *
 *     int64_t step = tn_optimizer_steps(opt);
 *     tn_set_rate(opt, 1e-3 * tn_warm_up(step, 100) * tn_cosine_decay(step - 100, 900, 0.1));
 *
 * Settings that make no sense give NaN, which tn_set_rate refuses. */
#ifndef TENSOR_SCHEDULE_H
#define TENSOR_SCHEDULE_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* gamma^floor(step / period), and 1 before step 0. */
TN_API double tn_step_decay(int64_t step, int64_t period, double gamma);

/* Half a cosine from 1 at step 0 to `last` at step `steps`, and level before and after. */
TN_API double tn_cosine_decay(int64_t step, int64_t steps, double last);

/* (step + 1) / steps, up to 1. With 0 steps it is always 1. */
TN_API double tn_warm_up(int64_t step, int64_t steps);

TN_END_DECLARATIONS

#endif
