/* Saving: choosing the format, and checking what it is given before any file is touched. */
#include "io/dtypes.h"
#include "io/writer.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

size_t tn_byte_count(tn_tensor t) {
    return (size_t)tn_size(t) * tn_dtype_size(tn_dtype_of(t));
}

const void *tn_row_major_bytes(tn_tensor t) {
    tn_array array;
    tn_data(t, &array);
    bool dense = true;
    int64_t stride = 1;
    for (int i = array.shape.rank - 1; i >= 0; i--) {
        dense = dense && (array.shape.dims[i] == 1 || array.strides[i] == stride);
        stride *= array.shape.dims[i];
    }
    if (!dense)
        tn_data(tn_copy(tn_detach(t)), &array);
    return tn_error(tn_context_of(t)) ? NULL : stride == 0 ? "" : array.data;
}

bool tn_write_elements(const tn_source *target, FILE *stream, tn_tensor t) {
    tn_scope scope = tn_scope_begin(target->cx);
    const void *elements = tn_row_major_bytes(t);
    if (elements)
        tn_write_bytes(target, stream, elements, tn_byte_count(t));
    return tn_scope_end(scope) == TN_OK;
}

static tn_writer *choose_writer(const tn_save_job *job, const char *path) {
    const char *extension = strrchr(path, '.');
    tn_writer *write = !extension                                   ? NULL
                       : strcasecmp(extension, ".npy") == 0         ? tn_npy_write
                       : strcasecmp(extension, ".npz") == 0         ? tn_npz_write
                       : strcasecmp(extension, ".safetensors") == 0 ? tn_safetensors_write
                                                                    : NULL;
    const char *const *metadata = job->options.metadata;
    const char *obstacle =
        !write ? "the extension must be .npy, .npz or .safetensors"
        : write == tn_npy_write && job->count > 1        ? "a .npy file holds one array; use .npz"
        : write != tn_npz_write && job->options.compress ? "only .npz is compressed"
        : write != tn_safetensors_write && metadata && metadata[0] ? "only safetensors has metadata"
                                                                   : NULL;
    return !obstacle || tn_source_misuse(&job->target, "%s", obstacle) ? write : NULL;
}

static bool check_tensors(const tn_save_job *job, bool numpy) {
    for (size_t i = 0; i < job->count; i++) {
        tn_tensor t = job->tensors[i];
        if (!tn_is_valid(t) || tn_context_of(t) != job->target.cx) {
            bool stale = tn_context_of(t) == job->target.cx;
            return tn_source_fail(&job->target, stale ? TN_ERROR_STALE : TN_ERROR_ARGUMENT,
                                  "tensor %zu is %s", i,
                                  stale ? "stale or failed" : "TN_NONE or of another context");
        }
        const tn_dtype_names *names = &tn_foreign_dtypes[tn_dtype_of(t)];
        if (!(numpy ? names->numpy : names->safetensors))
            return tn_source_fail(&job->target, TN_ERROR_DTYPE,
                                  "tensor %zu is %s, which the format lacks; use tn_cast or %s", i,
                                  tn_dtype_name(tn_dtype_of(t)), numpy ? ".safetensors" : ".npz");
    }
    return true;
}

static bool check_names(const tn_save_job *job) {
    json_t *seen = json_object();
    bool good = seen || tn_source_no_memory(&job->target);
    for (size_t i = 0; good && i < job->count; i++) {
        const char *name = job->names[i];
        if (name && json_object_get(seen, name))
            good = tn_source_misuse(&job->target, "two tensors are named \"%.100s\"", name);
        else if (json_object_set_new(seen, name, json_null()) != 0)
            good = tn_source_misuse(&job->target, "name %zu is NULL or not UTF-8", i);
    }
    json_decref(seen);
    return good;
}

/* One block with the pointers and then the texts. */
static const char **number_names(size_t count) {
    enum { ROOM = sizeof "arr_" + 20 };
    const char **names = calloc(count, sizeof *names + ROOM);
    for (size_t i = 0; names && i < count; i++) {
        char *name = (char *)(names + count) + i * ROOM;
        (void)snprintf(name, ROOM, "arr_%zu", i);
        names[i] = name;
    }
    return names;
}

/* Enough for the usual headers, and for data that deflate makes longer. */
static size_t guess_size(const tn_save_job *job) {
    size_t bytes = 0;
    for (size_t i = 0; i < job->count; i++)
        bytes += tn_byte_count(job->tensors[i]) + 512;
    return bytes + (job->options.compress ? bytes / 256 : 0);
}

/* Writes to a new tensor in `memory` unless that is NULL, and otherwise to the path. */
static tn_status save(tn_save_job job, const char *path, const char *extension, tn_tensor *memory) {
    tn_context *cx = job.target.cx;
    if (!job.tensors || tn_error(cx))
        return tn_error(cx);
    if (!path || !extension)
        return tn_fail(cx, TN_ERROR_ARGUMENT, "%s: the file's name is NULL", job.target.call);
    const char **numbered = job.names ? NULL : number_names(job.count);
    job.names = job.names ? job.names : numbered;
    tn_writer *write = choose_writer(&job, extension);
    if (write && (job.names || tn_source_no_memory(&job.target)) &&
        check_tensors(&job, write != tn_safetensors_write) &&
        (write == tn_npy_write || check_names(&job))) {
        if (memory)
            *memory = tn_write_tensor(&job.target, write, &job, guess_size(&job));
        else
            tn_replace_file(&job.target, path, write, &job);
    }
    free(numbered);
    return tn_error(cx);
}

static tn_save_job new_job(const char *call, const char *path, const char *const *names,
                           const tn_tensor *tensors, size_t count, const tn_save_options *options) {
    tn_context *cx = NULL;
    for (size_t i = 0; tensors && i < count && !cx; i++)
        cx = tn_context_of(tensors[i]);
    return (tn_save_job){tn_source_named(cx, call, path ? path : ""), names, tensors, count,
                         options ? *options : (tn_save_options){0}};
}

tn_status tn_save_as(const char *call, const char *path, const char *extension,
                     const char *const *names, const tn_tensor *tensors, size_t count,
                     const tn_save_options *options) {
    return save(new_job(call, path, names, tensors, count, options), path, extension, NULL);
}

tn_status tn_save(const char *path, const char *const *names, const tn_tensor *tensors,
                  size_t count) {
    return tn_save_as(__func__, path, path, names, tensors, count, NULL);
}

tn_status tn_save_with(const char *path, const char *const *names, const tn_tensor *tensors,
                       size_t count, const tn_save_options *options) {
    return tn_save_as(__func__, path, path, names, tensors, count, options);
}

tn_tensor tn_save_memory(const char *extension, const char *const *names, const tn_tensor *tensors,
                         size_t count, const tn_save_options *options) {
    tn_save_job job = new_job(__func__, extension, names, tensors, count, options);
    tn_tensor bytes = tn_failed(job.target.cx);
    save(job, extension, extension, &bytes);
    return bytes;
}
