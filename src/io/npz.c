/* NumPy's .npz files: a zip file with a member NAME.npy for each array. */
#include "io/archive.h"
#include "io/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 65535 - (sizeof ".npy" - 1) };

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Takes over `bytes`, which may be NULL after a failure. */
static zip_t *open_zip(zip_source_t *bytes, int flags, zip_error_t *error) {
    zip_t *zip = bytes ? zip_open_from_source(bytes, flags, error) : NULL;
    if (!zip)
        zip_source_free(bytes);
    return zip;
}

static zip_source_t *bytes_of(const tn_source *source, zip_error_t *error) {
    if (source->descriptor < 0)
        return zip_source_buffer_create(source->bytes, source->size, 0, error);
    int copy = fcntl(source->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy >= 0 ? fdopen(copy, "rb") : NULL;
    zip_source_t *bytes = file ? zip_source_filep_create(file, 0, -1, error) : NULL;
    if (!file)
        zip_error_set(error, ZIP_ER_OPEN, errno);
    if (!bytes && copy >= 0)
        (void)(file ? fclose(file) : close(copy));
    return bytes;
}

static bool list_member(tn_archive *archive, uint64_t index) {
    tn_source *source = &archive->source;
    source->member = NULL;
    const char *name = zip_get_name(archive->zip, index, 0);
    if (!name)
        return tn_source_refuse(source, "%s", zip_strerror(archive->zip));
    if (ends_with(name, "/data.pkl"))
        return tn_source_refuse(source, "it is a pickle from torch.save; save the weights with "
                                        "safetensors.torch.save_file instead");
    if (ends_with(name, "/"))
        return true;
    size_t length = strlen(name) - (ends_with(name, ".npy") ? strlen(".npy") : 0);
    tn_member *member = tn_archive_add(archive, name, length);
    if (!member)
        return false;
    member->index = index;
    tn_stream stream;
    char start[4];
    if (tn_stream_open_member(&stream, source, archive->zip, index)) {
        if (tn_stream_some(&stream, start, sizeof start) == sizeof start &&
            memcmp(start, TN_NPY_MAGIC, sizeof start) == 0)
            tn_npy_describe(&stream, member);
        else
            tn_member_exclude(source, member, "this member of the zip file is not a .npy array");
    }
    tn_stream_close(&stream);
    return !tn_error(source->cx);
}

bool tn_npz_list(tn_archive *archive) {
    zip_error_t error;
    zip_error_init(&error);
    archive->zip = open_zip(bytes_of(&archive->source, &error), ZIP_RDONLY, &error);
    bool listed = archive->zip ||
                  tn_source_refuse(&archive->source, "the zip file is cut short or damaged: %s",
                                   zip_error_strerror(&error));
    zip_error_fini(&error);
    for (zip_int64_t i = 0; listed && i < zip_get_num_entries(archive->zip, 0); i++)
        listed = list_member(archive, (uint64_t)i);
    return listed;
}

typedef struct {
    FILE *stream;
    zip_error_t error;
} outlet;

static zip_int64_t checked(outlet *out, zip_int64_t result) {
    if (result < 0)
        zip_error_set(&out->error, ZIP_ER_WRITE, errno);
    return result;
}

/* Shows libzip the stream as an empty file to fill. Left to itself, it would rename a file of its
 * own into place without syncing it. */
static zip_int64_t serve(void *user, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    outlet *out = user;
    const zip_source_args_seek_t *seek = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        zip_stat_init(data);
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&out->error, data, size);
    case ZIP_SOURCE_WRITE:
        return checked(out, fwrite(data, 1, size, out->stream) == size ? (zip_int64_t)size : -1);
    case ZIP_SOURCE_SEEK_WRITE:
        return checked(out, fseeko(out->stream, seek->offset, seek->whence));
    case ZIP_SOURCE_TELL_WRITE:
        return checked(out, ftello(out->stream));
    default:
        return 0;
    }
}

/* libzip reads the header and the elements only when the archive is closed. */
static bool add_member(const tn_save_job *job, zip_t *zip, size_t i, char *header) {
    tn_tensor t = job->tensors[i];
    const void *elements = tn_row_major_bytes(t);
    char *name;
    if (strlen(job->names[i]) > LONGEST_NAME)
        return tn_source_misuse(&job->target, "name %zu is over the limit of %d bytes", i,
                                LONGEST_NAME);
    if (!elements || asprintf(&name, "%s.npy", job->names[i]) < 0)
        return tn_source_no_memory(&job->target);
    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)header, tn_npy_header(t, header)},
                                     {(zip_uint8_t *)elements, tn_byte_count(t)}};
    zip_source_t *content = zip_source_buffer_fragment(zip, parts, parts[1].length ? 2 : 1, 0);
    zip_int64_t index = content ? zip_file_add(zip, name, content, ZIP_FL_ENC_UTF_8) : -1;
    free(name);
    if (index < 0)
        zip_source_free(content);
    /* Level 6 is zlib's default and NumPy's; libzip's own is the far slower 9. */
    zip_int32_t method = job->options.compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    return (index >= 0 && zip_set_file_compression(zip, (zip_uint64_t)index, method, 6) == 0) ||
           tn_source_refuse(&job->target, "%s", zip_strerror(zip));
}

bool tn_npz_write(const void *argument, FILE *stream) {
    const tn_save_job *job = argument;
    char *headers = calloc(job->count, TN_NPY_HEADER_ROOM);
    if (!headers)
        return tn_source_no_memory(&job->target);
    outlet out = {.stream = stream};
    zip_error_init(&out.error);
    zip_t *zip = open_zip(zip_source_function_create(serve, &out, &out.error),
                          ZIP_CREATE | ZIP_TRUNCATE, &out.error);
    bool written = zip || tn_source_refuse(&job->target, "%s", zip_error_strerror(&out.error));
    tn_scope scope = tn_scope_begin(job->target.cx);
    for (size_t i = 0; written && i < job->count; i++)
        written = add_member(job, zip, i, headers + i * TN_NPY_HEADER_ROOM);
    if (written && zip_close(zip) != 0)
        written = tn_source_refuse(&job->target, "%s", zip_strerror(zip));
    if (zip && !written)
        zip_discard(zip);
    tn_scope_end(scope);
    zip_error_fini(&out.error);
    free(headers);
    return written;
}
