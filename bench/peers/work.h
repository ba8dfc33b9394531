/* The work that is timed, by name, through the public API. */
#ifndef TN_BENCH_PEERS_WORK_H
#define TN_BENCH_PEERS_WORK_H

#include <tensor/tensor.h>

typedef struct workload {
    tn_context *cx;
    tn_tensor x[16]; /* the operands */
    size_t count;
    tn_tensor params[16]; /* those of them that learn */
    size_t param_count;
    int64_t n[TN_MAX_RANK + 1]; /* the numbers that go with the name */
    tn_tensor (*run)(struct workload *w);
    tn_tensor (*forward)(struct workload *w); /* under a backward pass */
    union {
        void *address;
        tn_tensor (*unary)(tn_tensor);
        tn_tensor (*binary)(tn_tensor, tn_tensor);
        tn_tensor (*axes)(tn_tensor, tn_axes);
        tn_tensor (*axis)(tn_tensor, int);
    } function;
    tn_optimizer *optimizer;
} workload;

/* The name is one of work.c's, or FORM:FUNCTION for a public function of that form. "backward:" in
 * front adds the gradients of the parameters, with the last operand as the result's gradient. */
void choose_work(workload *w, const char *name);

#endif
