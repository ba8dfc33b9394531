/* The course of a run: read, split, train, save and score, or else predict.
 *
 *     cc columns.c encode.c main.c model.c output.c settings.c support.c train.c \
 *         $(pkg-config --cflags --libs tensor-io) -o mlp_train
 */
#include "mlp_train.h"

#include <inttypes.h>
#include <libgen.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_file(const char *left, const char *right) {
    struct stat a, b;
    return left && right &&
           (strcmp(left, right) == 0 || (stat(left, &a) == 0 && stat(right, &b) == 0 &&
                                         a.st_dev == b.st_dev && a.st_ino == b.st_ino));
}

/* Before training, so that a mistyped path costs neither the run nor the data. */
static void check_destination(option which, const char *data) {
    const char *path = setting(which);
    struct stat status;
    if (!path)
        return;
    if (same_file(path, data) || same_file(path, setting(PREDICT)) ||
        (which != SAVE && (same_file(path, setting(SAVE)) || same_file(path, setting(RESUME)))))
        die("--%s %s would overwrite a file that this run needs", option_name(which), path);
    if (stat(path, &status) == 0 ? S_ISDIR(status.st_mode) || access(path, W_OK) != 0
                                 : access(dirname(formatted("%s", path)), W_OK) != 0)
        die("--%s %s: no file can be written there", option_name(which), path);
}

static selection rows_with_target(const tn_table *table, int64_t target) {
    const double *cells = cells_of(table, target);
    selection kept = {allocate(tn_table_rows(table), sizeof(int64_t)), 0};
    int64_t first_gap = -1;
    for (int64_t row = 0; row < tn_table_rows(table); row++) {
        if (!isnan(cells[row]))
            kept.rows[kept.count++] = row;
        else if (first_gap < 0)
            first_gap = row;
    }
    if (first_gap >= 0)
        printf("rows left out for a missing target: %" PRId64 ", the first on line %" PRId64 "\n",
               tn_table_rows(table) - kept.count, tn_table_line(table, first_gap));
    return kept;
}

/* The split has a stream of its own, and leaves a resumed generator as it is. */
static selection shuffled(selection rows) {
    tn_generator before = tn_generator_state(cx);
    tn_seed(cx, ~(uint64_t)whole_setting(SEED));
    tn_tensor all = tn_wrap(cx, TN_I64, TN_SHAPE(rows.count), NULL, rows.rows);
    rows.rows = elements(tn_take(all, tn_permutation(cx, rows.count), 0));
    tn_set_generator_state(cx, before);
    return rows;
}

/* FNV-1a, which tells a resumed run whether the data is still the same. */
static uint64_t hash(uint64_t state, tn_tensor t) {
    const unsigned char *bytes = elements(t);
    for (size_t i = 0, size = (size_t)tn_size(t) * tn_dtype_size(tn_dtype_of(t)); i < size; i++)
        state = (state ^ bytes[i]) * 0x100000001B3;
    return state;
}

static dataset part_of(dataset all, int64_t start, int64_t stop) {
    return (dataset){tn_slice(all.inputs, 0, start, stop, 1),
                     tn_slice(all.targets, 0, start, stop, 1)};
}

static void save_interrupted(model *net) {
    const char *path = setting(SAVE) ? setting(SAVE) : setting(RESUME);
    for (int number = 1; !path; number++) {
        path = formatted("interrupted-%d.safetensors", number);
        path = access(path, F_OK) == 0 ? NULL : path;
    }
    save_model(net, path);
    printf("interrupted in epoch %" PRId64 "; go on with --resume %s\n", net->epochs + 1, path);
}

static int finish(model *net, int interruption, dataset test) {
    if (interruption) {
        save_interrupted(net);
        return 128 + interruption;
    }
    printf("stopped after %" PRId64 " epochs; keeping epoch %" PRId64 ", validation loss %.4f\n",
           net->epochs, net->best_epoch, net->history[net->best_epoch - 1][1]);
    if (setting(SAVE))
        save_model(net, setting(SAVE));
    if (setting(PLOT))
        write_plot(net, setting(PLOT));
    report_test(net, test);
    return 0;
}

static int run_training(model *net, const tn_table *table) {
    bool resumed = net->layout.columns;
    int64_t target = find_column(table, resumed ? net->layout.columns[0].name : setting(TARGET));
    if (resumed && setting(TARGET) && find_column(table, setting(TARGET)) != target)
        die("the model predicts \"%s\", which cannot change", shown(net->layout.columns[0].name));
    for (const char *const *name = settings_given(IGNORE); *name; name++)
        if (find_column(table, *name) == target)
            die("the target cannot be ignored");
    selection rows = shuffled(rows_with_target(table, target));
    int64_t test = llround(fmax(1, number_setting(TEST) * (double)rows.count));
    int64_t validation = llround(fmax(1, number_setting(VALIDATION) * (double)rows.count));
    int64_t training = rows.count - test - validation;
    if (training < 2)
        die("%" PRId64 " rows with a target are too few to train, validate and test on",
            rows.count);
    printf("%" PRId64 " rows: %" PRId64 " for training, %" PRId64 " for validation, %" PRId64
           " for the test\n",
           rows.count, training, validation, test);
    if (!resumed) {
        net->layout = fit_schema(table, target, (selection){rows.rows, training});
        tn_seed(cx, (uint64_t)whole_setting(SEED));
        build_network(net);
    }
    dataset all = {encode_inputs(&net->layout, table, rows, stdout),
                   encode_target(&net->layout.columns[0], table, rows)};
    int64_t fingerprint = (int64_t)(hash(hash(0xCBF29CE484222325, all.inputs), all.targets) >> 1);
    if (resumed && fingerprint != net->fingerprint)
        die("this is not the data that %s was trained on", setting(RESUME));
    net->fingerprint = fingerprint;
    int interruption =
        train(net, part_of(all, 0, training), part_of(all, training, training + validation));
    return finish(net, interruption, part_of(all, training + validation, rows.count));
}

static int run_prediction(const model *net, const tn_table *table) {
    if (net->best_epoch == 0)
        die("%s has not finished an epoch; go on with --resume", setting(PREDICT));
    int64_t count = tn_table_rows(table);
    selection rows = {elements(tn_arange(cx, TN_I64, 0, (double)count, 1)), count};
    write_predictions(net, table, encode_inputs(&net->layout, table, rows, stderr),
                      setting(OUTPUT));
    return 0;
}

int main(int argc, char **argv) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    cx = tn_context_new(NULL);
    const char *data = parse_arguments(argc, argv);
    check_destination(SAVE, data);
    check_destination(PLOT, data);
    check_destination(OUTPUT, data);
    model net = {0};
    if (setting(PREDICT) || setting(RESUME))
        load_model(&net, setting(setting(PREDICT) ? PREDICT : RESUME));
    tn_table *table = open_table(data, &net.layout);
    int status = setting(PREDICT) ? run_prediction(&net, table) : run_training(&net, table);
    check();
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output");
    tn_table_close(table);
    tn_context_free(cx);
    return status;
}
