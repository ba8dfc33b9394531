/* A GRU or an LSTM over a whole sequence, as one op. */
#ifndef TN_NN_RECURRENCE_H
#define TN_NN_RECURRENCE_H

#include "nn/common.h"

/* Each is its number of gates. */
typedef enum { TN_GRU = 3, TN_LSTM = 4 } tn_cell_kind;

/* Dense, in f32 or f64. A GRU's cell is not read. */
enum {
    TN_FROM_INPUT, /* (T, N, G H): the inputs' product, with its bias */
    TN_FIRST_HIDDEN,
    TN_FIRST_CELL,
    TN_HIDDEN_WEIGHT,
    TN_HIDDEN_BIAS,
    TN_RECURRENCE_INPUTS
};

/* Dense rows for each step, `jump` bytes apart. */
typedef struct {
    char *data;
    int64_t jump;
} tn_timeline;

/* The loop over time, on the arrays of tn_gating. Backwards, `states`, `first` and `cell` hold the
 * gradients of what they name, and so do the products afterwards. */
typedef struct {
    tn_cell_kind kind;
    int64_t steps, rows, width;
    bool backwards;
    tn_tensor weight; /* the right operand of each step's product */
    tn_tensor bias;   /* forwards only */
    tn_timeline from_input, from_hidden, states, saved;
    char *first, *cell;
} tn_unrolling;

tn_status tn_unroll(tn_context *cx, const tn_unrolling *job);

/* The hidden states (T, N, H) for T of at least 1. An LSTM's last cell follows as one more. */
tn_tensor tn_run_recurrence(tn_context *cx, tn_cell_kind kind,
                            const tn_tensor operands[TN_RECURRENCE_INPUTS]);

/* tn_gru or tn_lstm inside a frame. `state` holds the hidden state and the cell, and gets the last
 * ones. */
tn_tensor tn_recur(tn_context *cx, tn_cell_kind kind, tn_tensor x, tn_tensor state[2],
                   const tn_recurrent_weights *weights);

/* Leaves a frame with an output and, wherever a pointer is not NULL, a state. */
tn_tensor tn_leave_with_state(const tn_frame *frame, tn_tensor output, const tn_tensor state[2],
                              tn_tensor *hidden, tn_tensor *cell);

#endif
