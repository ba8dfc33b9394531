/* Learning-rate schedules. */
#include "runtime/base.h"

#include <math.h>
#include <tensor/schedule.h>

double tn_step_decay(int64_t step, int64_t period, double gamma) {
    if (period < 1 || !(gamma >= 0))
        return NAN;
    int64_t periods = tn_larger(step, 0) / period;
    return pow(gamma, (double)periods);
}

double tn_cosine_decay(int64_t step, int64_t steps, double last) {
    if (steps < 1 || !(last >= 0))
        return NAN;
    double done = (double)tn_lesser(tn_larger(step, 0), steps) / (double)steps;
    return last + (1 - last) * (1 + cos(M_PI * done)) / 2;
}

double tn_warm_up(int64_t step, int64_t steps) {
    if (steps < 0)
        return NAN;
    return steps == 0 || step >= steps ? 1 : (double)tn_larger(step + 1, 0) / (double)steps;
}
