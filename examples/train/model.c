/* The network, and its file: a checkpoint that also holds the preprocessing and the progress. */
#include "mlp_train.h"

#include <math.h>
#include <string.h>

enum { PIECE = 4096, EXTRAS = 5 };
static const char version_key[] = "mlp_train.model";
static const char version[] = "1";

static tn_optimizer *new_optimizer(const model *net) {
    const char *name = setting(OPTIMIZER);
    double rate = number_setting(RATE);
    if (strcmp(name, "adamw") == 0)
        return tn_adamw(net->current, net->count, rate);
    if (strcmp(name, "adam") == 0)
        return tn_adam(net->current, net->count, rate);
    if (strcmp(name, "rmsprop") == 0)
        return tn_rmsprop(net->current, net->count, rate);
    if (strcmp(name, "sgd") == 0)
        return tn_sgd_with(net->current, net->count, rate, &(tn_sgd_options){.momentum = 0.9});
    die("--optimizer is adamw, adam, rmsprop or sgd, not \"%s\"", shown(name));
}

void build_network(model *net) {
    int64_t widths[MOST_LAYERS + 1] = {input_width(&net->layout)};
    int layers = hidden_sizes(widths + 1) + 1;
    widths[layers] = encoded_width(&net->layout.columns[0]);
    for (int i = 0; i < layers; i++) {
        double bound = 1 / sqrt((double)widths[i]);
        net->best[net->count++] =
            tn_uniform(cx, TN_F32, TN_SHAPE(widths[i + 1], widths[i]), -bound, bound);
        net->best[net->count++] = tn_zeros(cx, TN_F32, TN_SHAPE(widths[i + 1]));
    }
    for (size_t i = 0; i < net->count; i++)
        net->current[i] = tn_param(net->best[i]);
    net->optimizer = new_optimizer(net);
    net->history = allocate(net->epochs + whole_setting(EPOCHS), sizeof *net->history);
}

tn_tensor forward(const model *net, const tn_tensor *weights, tn_tensor inputs) {
    for (size_t i = 0; i + 2 < net->count; i += 2)
        inputs = tn_linear_activated(inputs, weights[i], weights[i + 1], TN_FN_RELU);
    return tn_linear(inputs, weights[net->count - 2], weights[net->count - 1]);
}

tn_tensor infer(const model *net, const tn_tensor *weights, tn_tensor inputs) {
    int64_t rows = tn_shape_of(inputs).dims[0];
    tn_tensor outputs = tn_empty(cx, TN_F32, TN_SHAPE(rows, encoded_width(net->layout.columns)));
    bool recording = tn_set_recording(cx, false);
    for (int64_t start = 0; start < rows; start += PIECE) {
        tn_scope scope = tn_scope_begin(cx);
        tn_assign(tn_slice(outputs, 0, start, start + PIECE, 1),
                  forward(net, weights, tn_slice(inputs, 0, start, start + PIECE, 1)));
        tn_scope_end(scope);
    }
    tn_set_recording(cx, recording);
    return outputs;
}

typedef struct {
    const char *names[4 * MOST_LAYERS + EXTRAS];
    tn_tensor tensors[4 * MOST_LAYERS + EXTRAS];
    size_t count;
} contents;

static void add(contents *file, const char *name, tn_tensor t) {
    file->names[file->count] = name;
    file->tensors[file->count++] = t;
}

/* All that can be restored in place. The best weights are named as in PyTorch's Sequential. */
static contents list_state(model *net) {
    contents file = {0};
    for (size_t i = 0; i < net->count; i++) {
        const char *name = formatted("%zu.%s", i - i % 2, i % 2 ? "bias" : "weight");
        add(&file, name, net->best[i]);
        add(&file, formatted("current/%s", name), net->current[i]);
    }
    add(&file, "run/history", tn_wrap(cx, TN_F64, TN_SHAPE(net->epochs, 2), NULL, net->history));
    add(&file, "run/loss_sum", tn_wrap(cx, TN_F64, TN_SCALAR, NULL, &net->loss_sum));
    return file;
}

/* Texts are stored as bytes, since a table need not be valid UTF-8 as metadata must. */
static void add_schema(contents *file, const schema *layout) {
    double(*facts)[4] = allocate(layout->count, sizeof *facts);
    size_t size = 0;
    for (const column *one = layout->columns; one < layout->columns + layout->count; one++)
        for (int64_t i = -1; i < one->label_count; i++)
            size += strlen(i < 0 ? one->name : one->labels[i]) + 1;
    char *texts = allocate((int64_t)size, 1), *next = texts;
    for (const column *one = layout->columns; one < layout->columns + layout->count; one++) {
        memcpy(facts[one - layout->columns],
               (double[]){one->kind, (double)one->label_count, one->mean, one->deviation},
               sizeof *facts);
        for (int64_t i = -1; i < one->label_count; i++)
            next = stpcpy(next, i < 0 ? one->name : one->labels[i]) + 1;
    }
    add(file, "columns/facts", tn_from(cx, TN_F64, TN_SHAPE(layout->count, 4), facts));
    add(file, "columns/texts", tn_from(cx, TN_U8, TN_SHAPE(size), texts));
}

void save_model(model *net, const char *path) {
    contents file = list_state(net);
    add_schema(&file, &net->layout);
    int64_t progress[] = {net->epochs, net->rows_done, net->best_epoch, net->fingerprint};
    add(&file, "run/progress", tn_from(cx, TN_I64, TN_SHAPE(4), progress));
    const char *metadata[2 * STORED_OPTIONS + 3] = {version_key, version}, **next = metadata + 2;
    for (option i = 0; i < STORED_OPTIONS; i++) {
        if (setting(i)) {
            *next++ = option_name(i);
            *next++ = setting(i);
        }
    }
    tn_save_checkpoint(path, file.names, file.tensors, file.count, net->optimizer, metadata);
    check();
}

static void require(bool whole, const char *path) {
    check();
    if (!whole)
        die("%s: the model is damaged", path);
}

static schema read_schema(tn_archive *saved, const char *path) {
    tn_tensor table = tn_reshape(tn_archive_read(saved, "columns/facts"), TN_SHAPE(-1, 4));
    tn_tensor bytes = tn_cast(tn_archive_read(saved, "columns/texts"), TN_U8);
    const double *facts = elements(tn_cast(table, TN_F64));
    const char *next = elements(bytes), *end = next + tn_size(bytes);
    schema layout = {allocate(tn_size(table) / 4, sizeof(column)), tn_size(table) / 4};
    require(layout.count > 1 && end > next && end[-1] == '\0' && facts[0] != IGNORED, path);
    for (column *one = layout.columns; one < layout.columns + layout.count; one++, facts += 4) {
        require(facts[0] == LABELS ? facts[1] >= 1 && facts[1] <= (double)(end - next)
                                   : facts[1] == 0 && (facts[0] == NUMBERS || facts[0] == IGNORED),
                path);
        *one = (column){NULL, (treatment)facts[0], facts[2], facts[3], (int64_t)facts[1], NULL};
        one->labels = allocate(one->label_count, sizeof *one->labels);
        for (int64_t i = -1; i < one->label_count; i++, next += strlen(next) + 1) {
            require(next < end, path);
            *(i < 0 ? &one->name : &one->labels[i]) = next;
        }
    }
    return layout;
}

void load_model(model *net, const char *path) {
    tn_archive *saved = tn_archive_open(cx, path);
    check();
    const char *found = tn_archive_metadata(saved, version_key);
    if (!found)
        die("%s was not saved by mlp_train", path);
    if (strcmp(found, version) != 0)
        die("%s: model format %s needs a newer mlp_train", path, shown(found));
    adopt_settings(saved);
    int64_t progress[4] = {0};
    tn_read(tn_archive_read(saved, "run/progress"), TN_I64, progress, 4);
    require(progress[0] <= tn_size(tn_archive_read(saved, "run/history")) && progress[1] >= 0 &&
                progress[2] >= (progress[0] > 0) && progress[2] <= progress[0],
            path);
    *net = (model){.layout = read_schema(saved, path),
                   .epochs = progress[0],
                   .rows_done = progress[1],
                   .best_epoch = progress[2],
                   .fingerprint = progress[3]};
    build_network(net);
    contents file = list_state(net);
    tn_restore_checkpoint(saved, file.names, file.tensors, file.count, net->optimizer);
    tn_archive_close(saved);
    check();
}
