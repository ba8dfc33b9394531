/* The libFuzzer target for files of arrays. It is built once per format, with MAGIC_AT and MAGIC
 * keeping the inputs in that format's parser. What loads must survive being saved and loaded. */
#include <stdlib.h>
#include <string.h>
#include <tensor/io.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#ifndef MAGIC
#define MAGIC_AT 0
#define MAGIC ""
#endif

static void require(bool condition) {
    if (!condition)
        abort();
}

static void check_round_trip(tn_context *cx, tn_tensor t) {
    const char *extension = tn_dtype_of(t) == TN_BF16 ? ".safetensors" : ".npy";
    tn_array file, before, after;
    tn_data(tn_save_memory(extension, NULL, &t, 1, NULL), &file);
    tn_data(tn_load_memory(cx, file.data, (size_t)file.shape.dims[0], NULL), &after);
    tn_data(t, &before);
    if (tn_error(cx) == TN_ERROR_MEMORY)
        return;
    require(tn_error(cx) == TN_OK && before.dtype == after.dtype);
    size_t bytes = (size_t)tn_size(t) * tn_dtype_size(before.dtype);
    require(bytes == 0 || memcmp(before.data, after.data, bytes) == 0);
}

static void check_refusal(tn_context *cx) {
    require(tn_error(cx) == TN_ERROR_MEMORY ||
            (tn_error(cx) == TN_ERROR_IO && strstr(tn_error_message(cx), "(memory)")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < MAGIC_AT + sizeof MAGIC - 1 || memcmp(data + MAGIC_AT, MAGIC, sizeof MAGIC - 1) != 0)
        return 0;
    tn_context *cx = tn_context_new(NULL);
    tn_set_memory_limit(cx, 64 << 20);
    tn_archive *archive = tn_archive_open_memory(cx, data, size);
    if (!archive)
        check_refusal(cx);
    for (size_t i = 0; tn_archive_metadata_key(archive, i); i++)
        require(tn_archive_metadata(archive, tn_archive_metadata_key(archive, i)));
    for (size_t i = 0; i < tn_archive_count(archive); i++) {
        tn_tensor t = tn_archive_read(archive, tn_archive_entry(archive, i)->name);
        if (tn_error(cx))
            check_refusal(cx);
        else
            check_round_trip(cx, t);
        tn_error_clear(cx);
    }
    tn_archive_close(archive);
    tn_context_free(cx);
    return 0;
}
