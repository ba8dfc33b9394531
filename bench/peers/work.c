#include "work.h"

#include "measure.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static tn_tensor run_backward(workload *w) {
    tn_tensor result = w->forward(w);
    tn_tensor gradients[LENGTH(w->params)];
    tn_set_recording(w->cx, false);
    tn_vjp(&result, &w->x[w->count - 1], 1, w->params, w->param_count, gradients);
    tn_set_recording(w->cx, true);
    return gradients[0];
}

void choose_work(workload *w, const char *name) {
    static const char prefix[] = "backward:";
    bool backward = strncmp(name, prefix, strlen(prefix)) == 0;
    name += backward ? strlen(prefix) : 0;
    size_t length = strcspn(name, ":");
    const named_work *const lists[] = {array_works, layer_works, network_works, file_works};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const named_work *known = lists[i]; known->name; known++)
            if (length == strlen(known->name) && strncmp(name, known->name, length) == 0)
                w->forward = known->run;
    w->run = backward ? run_backward : w->forward;
    if (name[length]) {
        char symbol[64];
        (void)snprintf(w->argument, sizeof w->argument, "%s", name + length + 1);
        (void)snprintf(symbol, sizeof symbol, "tn_%s", w->argument);
        w->function.address = dlsym(RTLD_DEFAULT, symbol);
    }
    if (!w->forward)
        tn_fail(w->cx, TN_ERROR_ARGUMENT, "no work is called %s", name);
}
