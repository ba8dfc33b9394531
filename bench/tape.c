/* The cost per op of recording and going backward, on one-element tensors, as the tape grows. */
#include "measure.h"

#include <stdio.h>

typedef struct {
    tn_context *cx;
    tn_tensor weight, shift;
    int ops;
} tape;

static void record_and_sweep(void *subject) {
    const tape *t = subject;
    tn_scope scope = tn_scope_begin(t->cx);
    tn_tensor y = t->weight;
    for (int i = 0; i < t->ops; i += 3)
        y = tn_tanh(tn_add(tn_mul(y, t->weight), t->shift));
    tn_backward(y);
    tn_scope_end(scope);
}

int main(void) {
    printf("tanh(y * w + b), repeated\n%10s %12s %14s\n", "ops", "ns per op", "bytes per op");
    for (int ops = 99; ops < 1000000; ops *= 10) {
        tape t = {.cx = tn_context_new(NULL), .ops = ops};
        t.weight = tn_param(tn_ones(t.cx, TN_F32, TN_SHAPE(1)));
        t.shift = tn_param(tn_full(t.cx, TN_F32, TN_SHAPE(1), 1e-9));
        double seconds = 0;
        race(&(contender){record_and_sweep, &t, 0}, 1, 7, 0.02, &seconds);
        require_ok(t.cx);
        printf("%10d %12.0f %14zu\n", ops, seconds / ops * 1e9,
               tn_memory_usage(t.cx).peak / (size_t)ops);
        tn_context_free(t.cx);
    }
    return 0;
}
