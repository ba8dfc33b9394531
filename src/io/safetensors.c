/* Safetensors files: the length of a JSON header, that header, and then the arrays' elements, with
 * no gaps. The header gives each array's dtype, shape and offsets, and strings as metadata. */
#include "io/archive.h"
#include "io/dtypes.h"
#include "io/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 100000000, ALIGNMENT = 64, WIDEST_ELEMENT = 8 };
static const char metadata_key[] = "__metadata__";

static json_t *read_header(const tn_source *source, uint64_t *data_start) {
    uint64_t length = 0;
    if (!tn_source_read(source, 0, &length, sizeof length))
        return NULL;
    *data_start = sizeof length + length;
    if (length > LONGEST_HEADER)
        (void)tn_source_refuse(source, "its header of %" PRIu64 " bytes is over the limit of %d",
                               length, LONGEST_HEADER);
    else if (*data_start > source->size)
        (void)tn_source_refuse(source, "the file is cut short inside its header");
    if (tn_error(source->cx))
        return NULL;
    char *text = malloc(length + 1);
    json_t *header = NULL;
    json_error_t error;
    if (!text)
        (void)tn_source_no_memory(source);
    else if (tn_source_read(source, sizeof length, text, length)) {
        header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
        if (!header)
            (void)tn_source_refuse(source, "the safetensors header is damaged: %s", error.text);
    }
    free(text);
    return header;
}

static bool list_metadata(tn_archive *archive, json_t *metadata) {
    const tn_source *source = &archive->source;
    if (!json_is_object(metadata))
        return json_is_null(metadata) || tn_source_refuse(source, "its metadata is not an object");
    archive->metadata_keys = calloc(json_object_size(metadata) + 1, sizeof(const char *));
    if (!archive->metadata_keys)
        return tn_source_no_memory(source);
    archive->metadata = json_incref(metadata);
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value))
            return tn_source_refuse(source, "its metadata \"%.100s\" is not a string", key);
        archive->metadata_keys[count++] = key;
    }
    return true;
}

static bool find_dtype(const tn_source *source, tn_member *member, const char *name) {
    for (int dtype = 0; dtype < TN_DTYPE_COUNT; dtype++) {
        const char *known = tn_foreign_dtypes[dtype].safetensors;
        if (known && strcmp(name, known) == 0) {
            member->entry.dtype = (tn_dtype)dtype;
            return true;
        }
    }
    return tn_member_exclude(source, member, "unsupported dtype %.30s", name);
}

static bool list_array(tn_archive *archive, const char *name, json_t *fields, uint64_t data_start) {
    const tn_source *source = &archive->source;
    tn_member *member = tn_archive_add(archive, name, strlen(name));
    const char *dtype;
    json_t *shape;
    json_int_t begin, end;
    if (!member)
        return false;
    if (json_unpack(fields, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                    &begin, &end) != 0 ||
        !json_is_array(shape) || begin < 0 || end < begin)
        return tn_source_refuse(source, "its header lacks a valid dtype, shape or data_offsets");
    for (size_t i = 0; i < json_array_size(shape); i++) {
        json_t *size = json_array_get(shape, i);
        tn_member_add_axis(member, json_is_integer(size) ? json_integer_value(size) : -1);
    }
    if (!find_dtype(source, member, dtype) || !tn_member_measure(source, member))
        return false;
    if (!member->entry.problem && member->bytes != (uint64_t)(end - begin))
        return tn_source_refuse(source, "its shape needs %" PRIu64 " bytes, but it is given %lld",
                                member->bytes, end - begin);
    member->offset = data_start + (uint64_t)begin;
    member->bytes = (uint64_t)(end - begin);
    return true;
}

typedef struct {
    uint64_t begin, end;
} extent;

static int compare_extents(const void *left, const void *right) {
    const extent *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

static bool check_coverage(const tn_archive *archive, uint64_t reached) {
    const tn_source *source = &archive->source;
    extent *extents = calloc(archive->count + 1, sizeof *extents);
    if (!extents)
        return tn_source_no_memory(source);
    for (size_t i = 0; i < archive->count; i++) {
        const tn_member *member = &archive->members[i];
        extents[i] = (extent){member->offset, member->offset + member->bytes};
    }
    qsort(extents, archive->count, sizeof *extents, compare_extents);
    size_t joined = 0;
    while (joined < archive->count && extents[joined].begin == reached)
        reached = extents[joined++].end;
    free(extents);
    if (joined < archive->count)
        return tn_source_refuse(source, "its arrays overlap or leave a gap at byte %" PRIu64,
                                reached);
    if (reached > source->size)
        return tn_source_refuse(
            source, "the file is cut short: its header promises %" PRIu64 " bytes", reached);
    return reached == source->size ||
           tn_source_refuse(source, "it holds more data than its header says");
}

bool tn_safetensors_list(tn_archive *archive) {
    uint64_t data_start = 0;
    json_t *header = read_header(&archive->source, &data_start);
    bool listed = header != NULL;
    const char *key;
    json_t *value;
    json_object_foreach(header, key, value) {
        listed = listed &&
                 (strcmp(key, metadata_key) == 0 ? list_metadata(archive, value)
                                                 : list_array(archive, key, value, data_start));
        archive->source.member = NULL;
    }
    json_decref(header);
    return listed && check_coverage(archive, data_start);
}

static bool describe_metadata(const tn_save_job *job, json_t *header) {
    const char *const *pair = job->options.metadata;
    if (!pair || !*pair)
        return true;
    json_t *metadata = json_object();
    if (json_object_set_new(header, metadata_key, metadata) != 0)
        return tn_source_no_memory(&job->target);
    for (; *pair; pair += 2)
        if (json_object_get(metadata, pair[0]) ||
            json_object_set_new(metadata, pair[0], json_string(pair[1])) != 0)
            return tn_source_misuse(&job->target,
                                    "metadata \"%.100s\" is repeated, has no value or is not UTF-8",
                                    pair[0]);
    return true;
}

/* The elements are stored widest first, which aligns every array without gaps. */
static bool describe_arrays(const tn_save_job *job, json_t *header) {
    size_t next[WIDEST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < job->count; i++)
        for (size_t width = 1; width < tn_dtype_size(tn_dtype_of(job->tensors[i])); width *= 2)
            next[width] += tn_byte_count(job->tensors[i]);
    for (size_t i = 0; i < job->count; i++) {
        if (strcmp(job->names[i], metadata_key) == 0)
            return tn_source_misuse(&job->target, "the format reserves the name %s", metadata_key);
        tn_dtype dtype = tn_dtype_of(job->tensors[i]);
        tn_shape shape = tn_shape_of(job->tensors[i]);
        json_t *sizes = json_array();
        bool whole = true;
        for (int axis = 0; axis < shape.rank; axis++)
            whole = whole && json_array_append_new(sizes, json_integer(shape.dims[axis])) == 0;
        size_t begin = next[tn_dtype_size(dtype)];
        size_t end = next[tn_dtype_size(dtype)] += tn_byte_count(job->tensors[i]);
        json_t *fields =
            json_pack("{s:s, s:o, s:[II]}", "dtype", tn_foreign_dtypes[dtype].safetensors, "shape",
                      sizes, "data_offsets", (json_int_t)begin, (json_int_t)end);
        if (json_object_set_new(header, job->names[i], fields) != 0 || !whole)
            return tn_source_no_memory(&job->target);
    }
    return true;
}

static bool write_header(const tn_source *target, FILE *stream, const json_t *header) {
    size_t length = json_dumpb(header, NULL, 0, JSON_COMPACT);
    /* The data starts on a cache line, which is where copies and mapped arrays run fastest. */
    int spaces = (int)(-(sizeof(uint64_t) + length) % ALIGNMENT);
    uint64_t padded = length + (size_t)spaces;
    if (padded > LONGEST_HEADER)
        return tn_source_misuse(target, "the names and metadata are over the limit of %d bytes",
                                LONGEST_HEADER);
    if (length == 0)
        return tn_source_no_memory(target);
    return tn_write_bytes(target, stream, &padded, sizeof padded) &&
           (json_dumpf(header, stream, JSON_COMPACT) == 0 || tn_refuse_write(target)) &&
           (fprintf(stream, "%*s", spaces, "") == spaces || tn_refuse_write(target));
}

bool tn_safetensors_write(const void *argument, FILE *stream) {
    const tn_save_job *job = argument;
    json_t *header = json_object();
    bool written = describe_metadata(job, header) && describe_arrays(job, header) &&
                   write_header(&job->target, stream, header);
    json_decref(header);
    for (size_t width = WIDEST_ELEMENT; width > 0; width /= 2)
        for (size_t i = 0; written && i < job->count; i++)
            if (tn_dtype_size(tn_dtype_of(job->tensors[i])) == width)
                written = tn_write_elements(&job->target, stream, job->tensors[i]);
    return written;
}
