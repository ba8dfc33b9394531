/* Looking at tensors, gradients, the tape and where the time goes. */
#ifndef TENSOR_INSPECT_H
#define TENSOR_INSPECT_H

#include <stdio.h>
#include <tensor/grad.h>
#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* Prints the values and a newline to standard output as NumPy does, eliding all but the edges of a
 * tensor with more than 1,000 elements. */
TN_API tn_status tn_print(tn_tensor t);

/* tn_print to a stream. */
TN_API tn_status tn_fprint(FILE *stream, tn_tensor t);

/* Compares the reverse-mode derivatives of function(inputs) with central differences, for each
 * element of each f64 or c128 input; integer and bool inputs are passed through. A difference above
 * tolerance * (1 + |expected|) is a TN_ERROR_GRADIENT naming the element. 1e-6 suits most uses. */
TN_API tn_status tn_check_gradient(tn_callback *function, void *user, const tn_tensor *inputs,
                                   size_t count, double tolerance);

/* While on, the first op whose result holds NaN or infinity fails with TN_ERROR_NOT_FINITE, in the
 * forward pass or inside a derivative. It costs a pass over each result. */
TN_API void tn_set_anomaly_mode(tn_context *cx, bool on);

/* Writes the part of the tape that leads to `t` in Graphviz's DOT language. */
TN_API tn_status tn_write_graph(FILE *stream, tn_tensor t);

typedef struct {
    char name[48];
    bool backward; /* whether these are runs of the op's derivative */
    uint64_t calls;
    uint64_t bytes; /* of the results */
    double seconds; /* with the ops that it called, which get no entry of their own */
} tn_profile_entry;

/* Switching on starts an empty profile; switching off keeps it for reading. */
TN_API void tn_set_profiling(tn_context *cx, bool on);

/* Copies up to `capacity` entries, slowest first, and returns how many there are. */
TN_API size_t tn_profile(tn_context *cx, tn_profile_entry *entries, size_t capacity);

/* Writes the profile as a table. */
TN_API tn_status tn_write_profile(FILE *stream, tn_context *cx);

TN_END_DECLARATIONS

#endif
