/* NumPy's .npy files: the magic, a version, the length of a Python dictionary that gives `descr`,
 * `fortran_order` and `shape`, that dictionary, and then the elements. */
#include "io/archive.h"
#include "io/dtypes.h"
#include "io/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 1 << 20, PREFIX = 10, ALIGNMENT = 64 };

typedef struct {
    const tn_source *source;
    tn_member *member;
    const char *next;
} parser;

static bool take(parser *in, const char *token) {
    in->next += strspn(in->next, " \t\r\n");
    bool found = strncmp(in->next, token, strlen(token)) == 0;
    in->next += found ? strlen(token) : 0;
    return found;
}

/* Keeps as much of the string as fits. */
static bool take_string(parser *in, char *text, size_t room) {
    (void)take(in, "u");
    const char *end = take(in, "'") || take(in, "\"") ? strchr(in->next, in->next[-1]) : NULL;
    if (!end)
        return false;
    (void)snprintf(text, room, "%.*s", (int)(end - in->next), in->next);
    in->next = end + 1;
    return true;
}

static bool take_dtype(parser *in) {
    char text[32];
    if (take(in, "["))
        return tn_member_exclude(in->source, in->member,
                                 "unsupported dtype: records with fields; save each field alone");
    if (!take_string(in, text, sizeof text))
        return false;
    const char *code = text + (*text && strchr("<>|=", *text));
    in->member->big_endian = *text == '>';
    for (int dtype = 0; dtype < TN_DTYPE_COUNT; dtype++) {
        const char *name = tn_foreign_dtypes[dtype].numpy;
        if (name && strcmp(code, name) == 0) {
            in->member->entry.dtype = (tn_dtype)dtype;
            return true;
        }
    }
    const char *kind = *code == 'O'                   ? " (Python objects)"
                       : *code == 'U' || *code == 'S' ? " (text)"
                       : *code == 'M' || *code == 'm' ? " (dates or times)"
                                                      : "";
    return tn_member_exclude(in->source, in->member, "unsupported dtype '%s'%s", text, kind);
}

static bool take_order(parser *in) {
    in->member->column_major = take(in, "True");
    return in->member->column_major || take(in, "False");
}

static bool take_shape(parser *in) {
    if (!take(in, "("))
        return false;
    while (!take(in, ")")) {
        if (*in->next < '0' || *in->next > '9')
            return false;
        /* A size that overflows becomes the largest, which is refused as impossible. */
        char *end;
        tn_member_add_axis(in->member, strtoll(in->next, &end, 10));
        in->next = end + (*end == 'L');
        if (!take(in, ","))
            return take(in, ")");
    }
    return true;
}

static bool take_dictionary(parser *in) {
    static const struct {
        const char *key;
        bool (*take_value)(parser *in);
    } fields[] = {{"descr", take_dtype}, {"fortran_order", take_order}, {"shape", take_shape}};
    bool seen[TN_IO_LENGTH(fields)] = {false};
    if (!take(in, "{"))
        return false;
    for (size_t taken = 0; taken < TN_IO_LENGTH(fields); taken++) {
        char key[16];
        if ((taken > 0 && !take(in, ",")) || !take_string(in, key, sizeof key) || !take(in, ":"))
            return false;
        size_t i = 0;
        while (i < TN_IO_LENGTH(fields) && strcmp(key, fields[i].key) != 0)
            i++;
        if (i == TN_IO_LENGTH(fields) || seen[i] || !fields[i].take_value(in))
            return false;
        if (in->member->entry.problem)
            return true;
        seen[i] = true;
    }
    (void)take(in, ",");
    return take(in, "}") && take(in, "") && *in->next == '\0';
}

bool tn_npy_describe(tn_stream *stream, tn_member *member) {
    const tn_source *source = stream->source;
    unsigned char rest[4];
    uint32_t length = 0;
    if (!tn_stream_read(stream, rest, sizeof rest))
        return false;
    if (memcmp(rest, &TN_NPY_MAGIC[4], 2) != 0)
        return tn_source_refuse(source, "the .npy header is damaged");
    if (rest[2] < 1 || rest[2] > 3 || rest[3] != 0)
        return tn_source_refuse(source, "unsupported .npy version %d.%d", rest[2], rest[3]);
    if (!tn_stream_read(stream, &length, rest[2] == 1 ? 2 : 4))
        return false;
    if (length > LONGEST_HEADER)
        return tn_source_refuse(
            source, "its header of %" PRIu32 " bytes is over the limit of 1 MiB", length);
    char *text = calloc(length + 1, 1);
    if (!text)
        return tn_source_no_memory(source);
    parser in = {source, member, text};
    bool parsed =
        tn_stream_read(stream, text, length) &&
        (take_dictionary(&in) ||
         tn_source_refuse(source, "the .npy header is damaged at its byte %td", in.next - text));
    free(text);
    return parsed && tn_member_fill_stream(stream, member);
}

size_t tn_npy_header(tn_tensor t, char header[TN_NPY_HEADER_ROOM]) {
    tn_dtype dtype = tn_dtype_of(t);
    tn_shape shape = tn_shape_of(t);
    char *end = header + PREFIX;
    end += sprintf(end, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   tn_dtype_size(dtype) == 1 ? '|' : '<', tn_foreign_dtypes[dtype].numpy);
    for (int i = 0; i < shape.rank; i++)
        end += sprintf(end, "%s%" PRId64, i ? ", " : "", shape.dims[i]);
    end += sprintf(end, "%s), }", shape.rank == 1 ? "," : "");
    while ((end + 1 - header) % ALIGNMENT != 0)
        *end++ = ' ';
    *end++ = '\n';
    uint16_t length = (uint16_t)(end - header - PREFIX);
    memcpy(header, TN_NPY_MAGIC "\1", PREFIX - sizeof length);
    memcpy(header + PREFIX - sizeof length, &length, sizeof length);
    return PREFIX + (size_t)length;
}

bool tn_npy_write(const void *argument, FILE *stream) {
    const tn_save_job *job = argument;
    char header[TN_NPY_HEADER_ROOM];
    return tn_write_bytes(&job->target, stream, header, tn_npy_header(job->tensors[0], header)) &&
           tn_write_elements(&job->target, stream, job->tensors[0]);
}
