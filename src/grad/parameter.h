/* Collecting gradients in parameters. */
#ifndef TN_GRAD_PARAMETER_H
#define TN_GRAD_PARAMETER_H

#include "grad/frame.h"

/* tn_backward inside a frame, for the given parameters or, with NULL, for all. Afterwards each
 * `gradient` is NULL or a dense array of the parameter's dtype that nothing else refers to. */
tn_status tn_collect_gradients(tn_context *cx, tn_tensor loss, const tn_tensor *params,
                               size_t count);

TN_INLINE void tn_clear_gradient(tn_node *param) {
    tn_drop(param->gradient);
    param->gradient = NULL;
}

/* Refuses a tensor that tn_param did not make. */
bool tn_check_parameter(tn_context *cx, tn_tensor t);

#endif
