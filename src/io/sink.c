/* Runs a writer into a tensor of bytes. */
#include "io/writer.h"

#include <string.h>

/* What does not fit is only counted. */
typedef struct {
    char *bytes;
    size_t room, position, size;
} sink;

static ssize_t put(void *cookie, const char *bytes, size_t size) {
    sink *out = cookie;
    if (out->position + size <= out->room)
        memcpy(out->bytes + out->position, bytes, size);
    out->position += size;
    out->size = out->position > out->size ? out->position : out->size;
    return (ssize_t)size;
}

static int seek(void *cookie, off64_t *offset, int whence) {
    sink *out = cookie;
    *offset += (off64_t)(whence == SEEK_SET ? 0 : whence == SEEK_CUR ? out->position : out->size);
    out->position = (size_t)*offset;
    return 0;
}

tn_tensor tn_write_tensor(const tn_source *target, tn_writer *write, const void *job,
                          size_t guess) {
    for (size_t room = guess; !tn_error(target->cx);) {
        tn_scope scope = tn_scope_begin(target->cx);
        tn_tensor all = tn_empty(target->cx, TN_U8, TN_SHAPE(room));
        tn_array array;
        tn_mutable_data(all, &array);
        sink out = {array.data, room, 0, 0};
        FILE *stream =
            tn_error(target->cx)
                ? NULL
                : fopencookie(&out, "w", (cookie_io_functions_t){.write = put, .seek = seek});
        if (stream)
            write(job, stream);
        if (!stream || fclose(stream) != 0)
            (void)tn_source_no_memory(target);
        if (out.size <= room) {
            tn_tensor used = tn_slice(all, 0, 0, (int64_t)out.size, 1);
            return tn_scope_return(scope, out.size < room - room / 8 ? tn_copy(used) : used);
        }
        tn_scope_end(scope);
        room = out.size;
    }
    return tn_failed(target->cx);
}
