/* libtensor's side of the comparison with other libraries. compare.py drives it through its
 * standard input and output:
 *
 *   reset THREADS                    starts over in a new context
 *   operand DTYPE LAYOUT ROLE RANK SIZES...   then the row-major bytes
 *   choose NAME COUNT NUMBERS...     runs the work once; answers with a count and as many doubles
 *   time SECONDS                     answers with the seconds per run
 */
#include "measure.h"
#include "work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 4096 };

static char *word(void) {
    char *text = strtok(NULL, " \n");
    if (!text)
        exit(2);
    return text;
}

static int64_t number(void) {
    return strtoll(word(), NULL, 10);
}

static void read_operand(workload *w) {
    tn_dtype dtype = TN_BOOL;
    for (const char *name = word(); dtype < TN_C128 && strcmp(tn_dtype_name(dtype), name) != 0;)
        dtype++;
    const char *layout = word();
    bool learns = strcmp(word(), "parameter") == 0;
    tn_shape shape = {(int)number(), {0}};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = number();
    tn_tensor buffer = tn_empty(w->cx, dtype, shape);
    tn_array array;
    tn_mutable_data(buffer, &array);
    require_ok(w->cx);
    if (fread(array.data, tn_dtype_size(dtype), (size_t)tn_size(buffer), stdin) !=
        (size_t)tn_size(buffer))
        exit(2);
    tn_tensor t = learns ? tn_param(buffer) : tn_keep(buffer);
    tn_free(buffer);
    if (learns)
        w->params[w->param_count++] = t;
    if (strcmp(layout, "transposed") == 0)
        t = tn_transpose(t, -2, -1);
    else if (strcmp(layout, "pixels") == 0)
        t = tn_moveaxis(t, -1, 1);
    else if (strcmp(layout, "sliced") == 0)
        t = tn_slice(t, -1, 0, TN_END, 2);
    w->x[w->count++] = t;
}

static void run_in_scope(void *subject) {
    workload *w = subject;
    tn_scope scope = tn_scope_begin(w->cx);
    w->run(w);
    tn_scope_end(scope);
}

static void answer_with_sample(workload *w) {
    static double values[SAMPLES];
    tn_scope scope = tn_scope_begin(w->cx);
    tn_tensor flat = tn_reshape(tn_detach(w->run(w)), TN_SHAPE(-1));
    tn_tensor sample = tn_slice(flat, 0, 0, TN_END, tn_size(flat) / SAMPLES + 1);
    size_t count = (size_t)tn_size(sample);
    tn_read(sample, TN_F64, values, count);
    tn_scope_end(scope);
    require_ok(w->cx);
    printf("%zu\n", count);
    (void)fwrite(values, sizeof *values, count, stdout);
}

int main(void) {
    static workload w;
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        const char *command = strtok(line, " \n");
        if (strcmp(command, "reset") == 0) {
            tn_context_free(w.cx);
            w = (workload){.cx = tn_context_new(NULL)};
            tn_set_threads(w.cx, (int)number());
        } else if (strcmp(command, "operand") == 0) {
            read_operand(&w);
        } else if (strcmp(command, "choose") == 0) {
            choose_work(&w, word());
            for (int64_t i = 0, count = number(); i < count; i++)
                w.n[i] = number();
            require_ok(w.cx);
            answer_with_sample(&w);
        } else {
            double seconds = 0;
            race(&(contender){run_in_scope, &w, 0}, 1, 1, strtod(word(), NULL), &seconds);
            require_ok(w.cx);
            printf("%.9e\n", seconds);
        }
        (void)fflush(stdout);
    }
    tn_context_free(w.cx);
    return 0;
}
