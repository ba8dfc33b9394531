/* Work on the file that the work's argument names. */
#include "work.h"

#include <string.h>
#include <tensor/io.h>

static tn_tensor load(const workload *w) {
    return strstr(w->argument, ".csv") ? tn_load_csv(w->cx, w->argument, NULL)
                                       : tn_load(w->cx, w->argument, NULL);
}

/* A sum of one element per page, so that mapping a file is not free. */
static tn_tensor touch_mapped(const workload *w) {
    tn_archive *archive = tn_archive_open(w->cx, w->argument);
    tn_tensor flat = tn_reshape(tn_archive_map(archive, NULL), TN_SHAPE(-1));
    tn_archive_close(archive);
    return tn_sum(tn_slice(flat, 0, 0, TN_END, 1024), TN_ALL);
}

/* clang-format off */
#define WORK(X) \
    X(load, load(w)) \
    X(map, touch_mapped(w)) \
    X(encode, tn_save_memory(strchr(w->argument, '.'), NULL, x, 1, NULL))
/* clang-format on */
DEFINE_WORKS(file_works, WORK)
