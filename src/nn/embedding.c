/* Looking rows up in a table. */
#include "core/copy.h"
#include "core/gather.h"
#include "nn/common.h"

static tn_tensor embedding(tn_context *cx, tn_tensor indices, tn_tensor weight, int64_t padding) {
    const tn_shape *table = tn_dims_of(weight);
    if (table->rank != 2)
        return tn_refuse(cx, TN_ERROR_SHAPE, "weight %s is not (count, width)", TN_TEXT(table));
    if (padding < TN_NO_PADDING || padding >= table->dims[0])
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "weight %s has no row %lld for padding",
                         TN_TEXT(table), (long long)padding);
    /* tn_take would count a negative index from the end, and so hide a bad token. */
    tn_array checked;
    if (!tn_check_integers(cx, indices, "indices") ||
        !tn_core_positions(&cx->rt, &checked, tn_array_of(indices), table->dims[0], false, "index"))
        return TN_NONE;
    tn_core_free(&cx->rt, &checked);
    tn_tensor rows = tn_take(weight, indices, 0);
    if (padding == TN_NO_PADDING || !tn_is_tracked(rows))
        return rows;
    tn_tensor pads = tn_equal(tn_as_dtype(cx, indices, TN_I64),
                              tn_constant(cx, TN_I64, tn_dims_of(indices), (double)padding));
    return tn_where(tn_expand(tn_unsqueeze(pads, -1), *tn_dims_of(rows)), tn_detach(rows), rows);
}

tn_tensor tn_embedding(tn_tensor indices, tn_tensor weight, int64_t padding) {
    TN_RETURN_IN_FRAME(embedding(cx, indices, weight, padding), indices, weight);
}
