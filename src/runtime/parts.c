#include "runtime/parts.h"

int tn_parts_now(tn_runtime *rt, int parts, double load) {
    if (rt->threads == 1 || tn_audit_job(&rt->audit, parts, load))
        return 1;
    return parts > 1 ? parts : 1 + tn_partner_is_near(&rt->partner);
}
