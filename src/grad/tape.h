/* The tape: a record in the arena for each op on tracked tensors. A record belongs to the op's
 * result and refers to its inputs, so it lasts exactly as long as something can be differentiated
 * through it. */
#ifndef TN_GRAD_TAPE_H
#define TN_GRAD_TAPE_H

#include "grad/frame.h"

typedef struct {
    tn_node *node;
    uint64_t version; /* of its storage when it was saved */
    bool saved;       /* a derivative reads its values */
    bool tracked;     /* it was when the op ran */
} tn_edge;

typedef struct tn_record {
    const tn_op *op;
    size_t count;
    size_t bytes;
    size_t attribute_bytes;
    uint64_t version; /* of the result */
    const void *attributes;
    tn_edge edges[];
} tn_record;

/* What the derivative for one input reads. */
TN_INLINE uint32_t tn_reads_of(const tn_op *op, size_t input) {
    uint32_t reads = op->reads[input < TN_LENGTH(op->reads) ? input : TN_LENGTH(op->reads) - 1];
    return reads == TN_READS_EVERYTHING ? UINT32_MAX : reads;
}

TN_INLINE bool tn_reads_input(uint32_t reads, size_t input) {
    return reads == UINT32_MAX || (input < 30 && (reads & TN_READS_INPUT(input)) != 0);
}

/* tn_apply inside a frame, for inputs that have been accepted. */
tn_tensor tn_run_op(tn_context *cx, const tn_op *op, const tn_tensor *inputs, size_t count,
                    const void *attributes, size_t size);

/* Puts a finished op on the tape, which makes its output tracked. */
void tn_record_op(const tn_call *call, size_t size);

/* Whether an op on these would be recorded. */
TN_INLINE bool tn_would_record(const tn_context *cx, const tn_tensor *inputs, size_t count) {
    for (size_t i = 0; cx->recording && i < count; i++)
        if (tn_node_of(inputs[i])->tracked)
            return true;
    return false;
}

/* A recorded op, ready to have its derivative taken. */
typedef struct {
    tn_call call;
    tn_tensor *inputs; /* call.inputs */
    bool *needed;
    tn_tensor *results;
    size_t heap_bytes;
    tn_tensor few_tensors[8];
    bool few_needed[4];
} tn_replay;

/* Starts with nothing needed and no results. False without memory. */
bool tn_replay_start(tn_replay *replay, tn_node *node);

/* Whether the op has a derivative, and all that the needed ones read is as it was. */
bool tn_replay_check(const tn_replay *replay);

/* Runs the derivative, and makes sure that each result has the shape and dtype of its input. */
tn_status tn_replay_derive(tn_replay *replay, tn_tensor gradient);

void tn_replay_finish(tn_replay *replay);

#endif
