/* Algorithms 3.5 and 3.6 of Nocedal and Wright, Numerical Optimization (2006), with PyTorch's
 * constants and safeguards. A loss that is not finite counts as too high. */
#include "nn/line_search.h"

#include <math.h>

#define DECREASE 1e-4
#define CURVATURE 0.9

/* The minimum of the cubic through two points, kept within bounds; their middle if it has none. */
static double cubic_minimum(tn_trial a, tn_trial b, double low, double high) {
    tn_trial left = a.length <= b.length ? a : b;
    tn_trial right = a.length <= b.length ? b : a;
    double bend = left.slope + right.slope - 3 * (a.loss - b.loss) / (a.length - b.length);
    double root = sqrt(bend * bend - left.slope * right.slope);
    double place = right.length - (right.length - left.length) * (right.slope + root - bend) /
                                      (right.slope - left.slope + 2 * root);
    return isnan(place) ? (low + high) / 2 : fmin(fmax(place, low), high);
}

static bool is_low_enough(tn_trial trial, tn_trial origin) {
    return isfinite(trial.loss) && isfinite(trial.slope) &&
           trial.loss <= origin.loss + DECREASE * trial.length * origin.slope;
}

static bool is_flat_enough(tn_trial trial, tn_trial origin) {
    return fabs(trial.slope) <= -CURVATURE * origin.slope;
}

/* Evaluates a point, into the buffer that neither of two others is using. */
static bool try_length(const tn_line *line, tn_trial *trial, double length, tn_trial a,
                       tn_trial b) {
    *trial = (tn_trial){.length = length};
    while (trial->gradient == a.gradient || trial->gradient == b.gradient)
        trial->gradient++;
    return line->evaluate(line->user, trial);
}

/* Narrows a bracket that holds an acceptable point. */
static tn_trial zoom(const tn_line *line, tn_trial origin, tn_trial first, tn_trial second,
                     int budget) {
    bool swapped = isfinite(second.slope) && isfinite(second.loss) && second.loss < first.loss;
    tn_trial best = swapped ? second : first;
    tn_trial other = swapped ? first : second;
    bool crept = false;
    for (; budget > 0 && fabs(other.length - best.length) >= line->shortest; budget--) {
        double low = fmin(best.length, other.length);
        double high = fmax(best.length, other.length);
        double length = cubic_minimum(best, other, low, high);
        /* A guess may fall close to an end once, but not twice running. */
        double margin = (high - low) / 10;
        bool creeps = fmin(high - length, length - low) < margin;
        bool moved = creeps && (crept || length >= high || length <= low);
        if (moved)
            length = high - length < length - low ? high - margin : low + margin;
        crept = creeps && !moved;
        tn_trial trial;
        if (!try_length(line, &trial, length, best, other))
            break;
        if (!is_low_enough(trial, origin) || trial.loss >= best.loss) {
            bool lower = isfinite(trial.slope) && isfinite(trial.loss) && trial.loss < best.loss;
            other = lower ? best : trial;
            best = lower ? trial : best;
        } else if (is_flat_enough(trial, origin)) {
            return trial;
        } else {
            other = trial.slope * (other.length - best.length) >= 0 ? best : other;
            best = trial;
        }
    }
    return best;
}

tn_trial tn_search_line(const tn_line *line, tn_trial origin, double length) {
    tn_trial previous = origin;
    tn_trial trial;
    for (int used = 0; try_length(line, &trial, length, origin, previous); used++) {
        if (used >= line->budget)
            return zoom(line, origin, origin, trial, 0);
        if (!is_low_enough(trial, origin) || (used > 1 && trial.loss >= previous.loss))
            return zoom(line, origin, previous, trial, line->budget - used);
        if (is_flat_enough(trial, origin))
            return trial;
        if (trial.slope >= 0)
            return zoom(line, origin, previous, trial, line->budget - used);
        length =
            cubic_minimum(previous, trial, length + (length - previous.length) / 100, 10 * length);
        previous = trial;
    }
    return origin;
}
