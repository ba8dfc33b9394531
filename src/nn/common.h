/* Small things that layers, losses and optimizers share. */
#ifndef TN_NN_COMMON_H
#define TN_NN_COMMON_H

#include "core/copy.h"
#include "kernels/training.h"
#include "ops/ops.h"

typedef enum {
    TN_NOT_NEGATIVE, /* and finite */
    TN_POSITIVE,     /* and finite */
    TN_FRACTION,     /* in [0, 1] */
    TN_BELOW_ONE     /* in [0, 1) */
} tn_bounds;

/* Refuses a setting that is out of bounds. */
bool tn_check_setting(tn_context *cx, const char *name, double value, tn_bounds bounds);

/* Refuses a size or a count that is less than `least`, or absurdly large. */
bool tn_check_count(tn_context *cx, const char *name, int64_t value, int64_t least);

/* Refuses a tensor, unless it is TN_NONE, that does not have this shape. */
bool tn_check_dims(tn_context *cx, const char *name, tn_tensor t, const tn_shape *shape);

/* Accepts real operands, some of which may be TN_NONE, and finds the float dtype of their result.
 */
bool tn_meet(tn_context *cx, const tn_tensor *operands, size_t count, tn_dtype *dtype);

/* `t` as kernels take it: dense, in the working dtype of `dtype`. TN_NONE stays so. */
tn_tensor tn_for_kernel(tn_context *cx, tn_tensor t, tn_dtype dtype);

TN_INLINE const tn_training_kernels *tn_training(const tn_context *cx, tn_dtype dtype) {
    return cx->rt.kernels->lanes[dtype]->training;
}

TN_INLINE void *tn_elements(tn_tensor t) {
    return tn_is_none(t) ? NULL : tn_array_of(t)->data;
}

/* What a fused op computes, in ordinary ops on `inputs`. */
typedef tn_tensor tn_composition(const tn_call *call, const tn_tensor *inputs);

#define TN_MAX_FUSED_INPUTS 6

/* The derivative of a fused op where its own kernel does not serve, above all when it is to be
 * differentiated in turn: that of its composition. */
tn_status tn_derive_composed(const tn_call *call, tn_composition *composition, tn_tensor gradient,
                             const bool *needed, tn_tensor *results);

/* Finds how many places a window has along an axis, after checking its settings. With `rounds_up`,
 * a last window may stick out if it starts within the input. */
bool tn_plan_sliding(tn_context *cx, tn_sliding *axis, bool rounds_up);

/* Takes an object off the list of those that are freed with the context. */
void tn_detach_from(tn_context *cx, const tn_attachment *attachment);

#endif
