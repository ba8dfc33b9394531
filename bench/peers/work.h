/* The work that is timed, by name, through the public API. */
#ifndef TN_BENCH_PEERS_WORK_H
#define TN_BENCH_PEERS_WORK_H

#include "transformer.h"

#include <tensor/tensor.h>

typedef struct workload {
    tn_context *cx;
    tn_tensor x[64]; /* the operands */
    size_t count;
    tn_tensor params[64]; /* those of them that learn */
    size_t param_count;
    int64_t n[TN_MAX_RANK + 1]; /* the numbers that go with the name */
    char argument[32];          /* what follows the name */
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
    transformer net;
} workload;

typedef struct {
    const char *name;
    tn_tensor (*run)(workload *w);
} named_work;

extern const named_work array_works[], layer_works[], network_works[], file_works[];

/* Makes such a list from rows X(name, call), whose calls may use w, its operands x and numbers n.
 */
#define DEFINE_WORKS(list, ROWS) \
    ROWS(DEFINE_RUN)             \
    const named_work list[] = {ROWS(LIST_ENTRY){NULL, NULL}};
#define LIST_ENTRY(name, call) {#name, run_##name},
#define DEFINE_RUN(name, call)                             \
    static tn_tensor run_##name(workload *w) {             \
        __attribute__((unused)) const tn_tensor *x = w->x; \
        __attribute__((unused)) const int64_t *n = w->n;   \
        return call;                                       \
    }

/* The name is one from the lists, perhaps with a colon and an argument: a file, or a public
 * function of that form. "backward:" in front adds the gradients of the parameters, with the last
 * operand as the result's gradient. */
void choose_work(workload *w, const char *name);

#endif
