/* Telling a file's format from its content, and finding its arrays by name. */
#include "io/archive.h"

#include <stdlib.h>
#include <string.h>

tn_member *tn_archive_add(tn_archive *archive, const char *name, size_t length) {
    tn_source *source = &archive->source;
    tn_member *members = tn_source_grow(source, archive->members, &archive->capacity,
                                        archive->count + 1, sizeof *members);
    if (!members)
        return NULL;
    archive->members = members;
    tn_member *member = &members[archive->count++];
    *member = (tn_member){.entry.name = strndup(name, length)};
    source->member = member->entry.name;
    if (tn_archive_find(archive, member->entry.name))
        (void)tn_source_refuse(source, "two arrays have this name");
    else if (json_object_set_new_nocheck(archive->positions, member->entry.name,
                                         json_integer((json_int_t)archive->count - 1)))
        (void)tn_source_no_memory(source);
    return tn_error(source->cx) ? NULL : member;
}

/* Files that people take for weights or arrays. */
static bool refuse_stranger(const tn_source *source, const unsigned char *start) {
    static const struct {
        const char *start;
        const char *what;
    } strangers[] = {
        {"\x80", "a Python pickle; save it with safetensors or numpy.save"},
        {"\x89HDF", "an HDF5 file; save it with safetensors or numpy.save"},
        {"vers", "a Git LFS pointer; fetch the file with git lfs pull"},
        {"<", "a web page; the download may have failed"},
    };
    const char *known = "not a .npy, .npz, safetensors or IDX file";
    for (size_t i = 0; i < TN_IO_LENGTH(strangers); i++)
        if (memcmp(start, strangers[i].start, strlen(strangers[i].start)) == 0)
            return tn_source_refuse(source, "%s: it looks like %s", known, strangers[i].what);
    return tn_source_refuse(source, "%s; for CSV, use tn_load_csv or tn_table_open", known);
}

static bool describe_only_array(tn_archive *archive, tn_stream *stream) {
    unsigned char start[4];
    tn_member *member = tn_archive_add(archive, "", 0);
    if (!member || !tn_stream_read(stream, start, sizeof start))
        return false;
    if (memcmp(start, TN_NPY_MAGIC, sizeof start) == 0)
        return tn_npy_describe(stream, member);
    if (start[0] == 0 && start[1] == 0)
        return tn_idx_describe(stream, start, member);
    return refuse_stranger(&archive->source, start);
}

static bool list(tn_archive *archive) {
    tn_source *source = &archive->source;
    unsigned char start[9] = {0};
    if (!tn_source_read(source, 0, start,
                        source->size < sizeof start ? source->size : sizeof start))
        return false;
    /* Safetensors comes first, since the length that it starts with can spell any other magic. */
    if (memcmp(start + 4, "\0\0\0\0{", 5) == 0)
        return tn_safetensors_list(archive);
    if (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0)
        return tn_npz_list(archive);
    archive->gzipped = tn_is_gzip(source);
    tn_stream stream;
    bool listed =
        tn_stream_open(&stream, source, archive->gzipped) && describe_only_array(archive, &stream);
    tn_stream_close(&stream);
    return listed;
}

static tn_archive *open_archive(tn_context *cx, tn_origin origin) {
    tn_archive *archive = calloc(1, sizeof *archive);
    if (!archive) {
        tn_fail(cx, TN_ERROR_MEMORY, "%s: out of memory", origin.call);
        return NULL;
    }
    archive->positions = json_object();
    if (!tn_source_open(&archive->source, cx, origin) || !list(archive)) {
        tn_archive_close(archive);
        return NULL;
    }
    archive->source.member = NULL;
    return archive;
}

tn_archive *tn_archive_open(tn_context *cx, const char *path) {
    return open_archive(cx, TN_AT_PATH(path));
}

tn_archive *tn_archive_open_memory(tn_context *cx, const void *bytes, size_t size) {
    return open_archive(cx, TN_IN_MEMORY(bytes, size));
}

void tn_archive_close(tn_archive *archive) {
    if (!archive)
        return;
    for (size_t i = 0; i < archive->count; i++) {
        free((char *)archive->members[i].entry.name);
        free((char *)archive->members[i].entry.problem);
    }
    if (archive->zip)
        zip_discard(archive->zip);
    json_decref(archive->positions);
    json_decref(archive->metadata);
    free(archive->metadata_keys);
    free(archive->members);
    tn_source_close(&archive->source);
    free(archive);
}

size_t tn_archive_count(const tn_archive *archive) {
    return archive ? archive->count : 0;
}

const tn_entry *tn_archive_entry(const tn_archive *archive, size_t index) {
    return index < tn_archive_count(archive) ? &archive->members[index].entry : NULL;
}

const tn_entry *tn_archive_find(const tn_archive *archive, const char *name) {
    json_t *position = archive && name ? json_object_get(archive->positions, name) : NULL;
    return position ? &archive->members[json_integer_value(position)].entry : NULL;
}

const char *tn_archive_metadata(const tn_archive *archive, const char *key) {
    return archive && key ? json_string_value(json_object_get(archive->metadata, key)) : NULL;
}

const char *tn_archive_metadata_key(const tn_archive *archive, size_t index) {
    bool exists = archive && index < json_object_size(archive->metadata);
    return exists ? archive->metadata_keys[index] : NULL;
}

static void refuse_name(const tn_archive *archive, const char *name) {
    const tn_source *source = &archive->source;
    char names[256] = "";
    size_t shown = 0;
    for (size_t length = 0; archive->members && shown < archive->count && length < 160; shown++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s\"%.80s\"",
                                   shown ? ", " : "", archive->members[shown].entry.name);
    const char *more = shown < archive->count ? ", ..." : "";
    if (!archive->members)
        (void)tn_source_refuse(source, "it holds no arrays");
    else if (!name)
        (void)tn_source_refuse(source, "it holds %zu arrays, so name one: %s%s", archive->count,
                               names, more);
    else if (archive->count == 1 && !*archive->members[0].entry.name)
        (void)tn_source_refuse(source, "it holds one array, without a name; pass NULL");
    else
        (void)tn_source_refuse(source, "it has no array \"%.100s\", only %s%s", name, names, more);
}

static tn_tensor fetch(tn_archive *archive, const char *call, const char *name, bool mapped) {
    if (!archive)
        return tn_failed(NULL);
    tn_source *source = &archive->source;
    tn_tensor t = tn_failed(source->cx);
    source->call = call;
    const tn_entry *entry = !name && archive->count == 1 ? tn_archive_entry(archive, 0)
                                                         : tn_archive_find(archive, name);
    source->member = entry ? entry->name : NULL;
    if (!entry)
        refuse_name(archive, name);
    else if (entry->problem)
        (void)tn_source_refuse(source, "%s", entry->problem);
    else
        t = (mapped ? tn_member_map : tn_member_read)(archive, (const tn_member *)entry);
    source->member = NULL;
    return t;
}

tn_tensor tn_archive_read(tn_archive *archive, const char *name) {
    return fetch(archive, __func__, name, false);
}

tn_tensor tn_archive_map(tn_archive *archive, const char *name) {
    return fetch(archive, __func__, name, true);
}

static tn_tensor load(tn_context *cx, tn_origin origin, const char *name) {
    tn_archive *archive = open_archive(cx, origin);
    tn_tensor t = archive ? fetch(archive, origin.call, name, false) : tn_failed(cx);
    tn_archive_close(archive);
    return t;
}

tn_tensor tn_load(tn_context *cx, const char *path, const char *name) {
    return load(cx, TN_AT_PATH(path), name);
}

tn_tensor tn_load_memory(tn_context *cx, const void *bytes, size_t size, const char *name) {
    return load(cx, TN_IN_MEMORY(bytes, size), name);
}
