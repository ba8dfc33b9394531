/* Models and optimizers in files. */
#include <tensor/model_io.h>

static void *scratch(tn_context *cx, size_t count, size_t size) {
    tn_array array = {0};
    tn_mutable_data(tn_empty(cx, TN_U8, TN_SHAPE(count, size)), &array);
    return tn_error(cx) == TN_OK ? array.data : NULL;
}

/* Restores the model, or the optimizer if there is none, from all that a file holds. */
static tn_status load(tn_context *cx, tn_model *model, tn_optimizer *opt, const char *path) {
    tn_scope scope = tn_scope_begin(cx);
    tn_archive *archive = tn_archive_open(cx, path);
    size_t count = tn_archive_count(archive);
    const char **names = scratch(cx, count, sizeof *names);
    tn_tensor *tensors = scratch(cx, count, sizeof *tensors);
    for (size_t i = 0; names && tensors && i < count; i++) {
        names[i] = tn_archive_entry(archive, i)->name;
        tensors[i] = tn_archive_read(archive, names[i]);
    }
    if (model)
        tn_model_restore(model, names, tensors, count);
    else
        tn_optimizer_restore(opt, names, tensors, count);
    tn_archive_close(archive);
    return tn_scope_end(scope);
}

tn_status tn_save_model(const tn_model *model, const char *path) {
    tn_named state = tn_model_state(model);
    if (state.count == 0)
        return tn_fail(tn_model_context(model), TN_ERROR_ARGUMENT, "%s: the model is empty",
                       __func__);
    return tn_save(path, state.names, state.tensors, state.count);
}

tn_status tn_load_model(tn_model *model, const char *path) {
    return model ? load(tn_model_context(model), model, NULL, path) : TN_ERROR_ARGUMENT;
}

tn_status tn_save_optimizer(tn_optimizer *opt, const char *path) {
    tn_scope scope = tn_scope_begin(tn_optimizer_context(opt));
    tn_named state;
    if (tn_optimizer_state(opt, &state) == TN_OK)
        tn_save(path, state.names, state.tensors, state.count);
    return tn_scope_end(scope);
}

tn_status tn_load_optimizer(tn_optimizer *opt, const char *path) {
    return opt ? load(tn_optimizer_context(opt), NULL, opt, path) : TN_ERROR_ARGUMENT;
}
