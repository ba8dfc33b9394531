#include "runtime/audit.h"

#include <math.h>

/* In samples. A check times rounds without the workers, of which the first two refill the caller's
 * cache. The waits for it are multiplied by the number of workers. At these intervals, trying the
 * slower way takes about 1% of the time. */
enum {
    FIRST_CHECK = 256,
    NEXT_CHECK = 4096,
    CHECK = 5,
    LOSSES = 16, /* more than pass while a worker wakes */
    SETTLED = 8 * LOSSES,
    MOST_PATIENCE = 2048
};

/* One round in nine may differ, such as an epoch's last batch, but not five in a row. */
enum { ODD_ROUND = 8, MOST_ODDNESS = 4 * ODD_ROUND };

/* Reading the clock would show in shorter rounds, so only one in this long is a sample. */
#define SAMPLE_SECONDS 100e-6

/* A round is not checked if that might hold it up for longer. */
#define LONGEST_DELAY 4e-3

#define TOLERANCE 1.02

static double median(const double three[3]) {
    return fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
}

static void go_solo(tn_audit *audit, int patience) {
    audit->solo = true;
    audit->samples = audit->losses = 0;
    audit->patience = patience;
}

static void sample_alone(tn_audit *audit, double seconds) {
    audit->alone[audit->samples % 3] = seconds;
    if (audit->samples >= audit->patience) {
        audit->solo = false;
        audit->samples = 0;
    }
}

/* Workers that lose after a good spell may have met a passing load, and are soon tried again. */
static void sample_shared(tn_audit *audit, double seconds) {
    double alone = median(audit->alone);
    int workers = (int)tn_larger(audit->parts - 1, 1);
    if (alone > 0)
        audit->losses = (int)tn_larger(audit->losses + (seconds > TOLERANCE * alone ? 1 : -1), 0);
    if (audit->losses == LOSSES)
        go_solo(audit, audit->samples > SETTLED
                           ? CHECK
                           : (int)tn_lesser(8 * (int64_t)audit->patience, MOST_PATIENCE));
    else if (audit->samples >= workers * (alone > 0 ? NEXT_CHECK : FIRST_CHECK) &&
             workers * seconds < LONGEST_DELAY)
        go_solo(audit, CHECK);
}

void tn_audit_round(tn_audit *audit, double seconds) {
    double load = audit->load;
    audit->load = 0;
    if (load != audit->usual) {
        audit->oddness += ODD_ROUND;
        if (audit->oddness > MOST_ODDNESS)
            *audit = (tn_audit){.usual = load, .skipped = 1};
        return;
    }
    audit->oddness -= audit->oddness > 0;
    if (audit->skipped > 0) {
        audit->skipped--;
        return;
    }
    audit->skipped = (int)(SAMPLE_SECONDS / fmax(seconds, 1e-7));
    audit->samples += audit->samples < NEXT_CHECK * TN_MAX_THREADS;
    (audit->solo ? sample_alone : sample_shared)(audit, seconds);
}
