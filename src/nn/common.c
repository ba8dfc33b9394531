#include "nn/common.h"

#include <math.h>

bool tn_check_setting(tn_context *cx, const char *name, double value, tn_bounds bounds) {
    static const char *const ranges[] = {[TN_NOT_NEGATIVE] = "finite and not negative",
                                         [TN_POSITIVE] = "finite and positive",
                                         [TN_FRACTION] = "in [0, 1]",
                                         [TN_BELOW_ONE] = "in [0, 1)"};
    bool valid = isfinite(value) && (bounds == TN_POSITIVE ? value > 0 : value >= 0) &&
                 (bounds != TN_FRACTION || value <= 1) && (bounds != TN_BELOW_ONE || value < 1);
    if (!valid)
        tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "`%s` is %g, but must be %s", name, value,
                 ranges[bounds]);
    return valid;
}

void tn_detach_from(tn_context *cx, const tn_attachment *attachment) {
    tn_attachment **link = &cx->attachments;
    while (*link != attachment)
        link = &(*link)->next;
    *link = attachment->next;
}
