/* The few ops that the tape and the sweeps need for themselves. */
#ifndef TN_GRAD_BASIC_H
#define TN_GRAD_BASIC_H

#include "grad/tape.h"

#define TN_READS_NONE_AT_ALL \
    { TN_READS_NOTHING, TN_READS_NOTHING, TN_READS_NOTHING, TN_READS_NOTHING }

/* The copy that the tape takes of wrapped or exposed memory. */
extern const tn_op tn_saved_copy_op;

/* A row-major copy in the given dtype, on the tape. */
tn_tensor tn_convert(tn_context *cx, tn_tensor t, tn_dtype dtype);

/* The tensor itself if it has the dtype already. */
TN_INLINE tn_tensor tn_as_dtype(tn_context *cx, tn_tensor t, tn_dtype dtype) {
    return tn_array_of(t)->dtype == dtype ? t : tn_convert(cx, t, dtype);
}

void tn_add_to_sum(tn_context *cx, tn_node **sum, tn_tensor term);

/* Adds `term` to a running sum, which is a reference or NULL, in place if nothing can tell. */
TN_INLINE void tn_accumulate(tn_context *cx, tn_node **sum, tn_tensor term) {
    if (cx->rt.status)
        return;
    if (*sum)
        tn_add_to_sum(cx, sum, term);
    else
        *sum = tn_hold(term.node);
}

/* total += term, for one shape and dtype. Cannot fail. */
void tn_add_in_place(tn_context *cx, const tn_node *total, const tn_node *term);

/* The derivative that a first-order op gave, made an error to differentiate any further. */
tn_tensor tn_end_of_orders(const tn_call *call, tn_tensor derivative, tn_tensor gradient);

/* A derivative that hands the gradient to every input as it is. */
tn_status tn_pass_gradient(const tn_call *call, tn_tensor gradient, const bool *needed,
                           tn_tensor *results);

#endif
