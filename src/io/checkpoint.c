/* Checkpoints: the user's tensors under their own names, the optimizer's under "optimizer/", and
 * the generator's seed and counter as "generator/state". */
#include "io/archive.h"
#include "io/writer.h"

#include <stdlib.h>
#include <string.h>

static const char version_key[] = "libtensor.checkpoint";
static const char version[] = "1";
static const char optimizer_prefix[] = "optimizer/";
static const char generator_name[] = "generator/state";

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

typedef struct {
    const char **names; /* owned */
    tn_tensor *tensors;
    size_t count;
} list;

static bool reserve(const tn_source *source, list *items, size_t room) {
    *items = (list){calloc(room + 1, sizeof(char *)), calloc(room + 1, sizeof(tn_tensor)), 0};
    return (items->names && items->tensors) || tn_source_no_memory(source);
}

static void append(const tn_source *source, list *items, const char *prefix, const char *name,
                   tn_tensor t) {
    char *joined;
    if (asprintf(&joined, "%s%s", prefix, name) < 0) {
        (void)tn_source_no_memory(source);
        return;
    }
    items->names[items->count] = joined;
    items->tensors[items->count++] = t;
}

static void release(list *items) {
    for (size_t i = 0; i < items->count; i++)
        free((char *)items->names[i]);
    free(items->names);
    free(items->tensors);
}

static bool check_names(const tn_source *source, const char *const *names, const tn_tensor *tensors,
                        size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!names || !names[i] || !tensors || tn_context_of(tensors[i]) != source->cx)
            return tn_source_misuse(source, "tensor %zu has no name or is of another context", i);
        if (starts_with(names[i], optimizer_prefix) || starts_with(names[i], "generator/"))
            return tn_source_misuse(source, "the name \"%.100s\" is reserved", names[i]);
    }
    return !tn_error(source->cx);
}

static const char **with_version(const char *const *metadata) {
    size_t count = 0;
    while (metadata && metadata[count])
        count++;
    const char **pairs = calloc(count + 3, sizeof *pairs);
    for (size_t i = 0; pairs && i < count + 2; i++)
        pairs[i] = i == 0 ? version_key : i == 1 ? version : metadata[i - 2];
    return pairs;
}

tn_status tn_save_checkpoint(const char *path, const char *const *names, const tn_tensor *tensors,
                             size_t count, tn_optimizer *opt, const char *const *metadata) {
    tn_context *cx = tensors && count ? tn_context_of(tensors[0]) : NULL;
    tn_source target = tn_source_named(cx, __func__, path ? path : "");
    if (!cx || !check_names(&target, names, tensors, count))
        return tn_error(cx);
    tn_scope scope = tn_scope_begin(cx);
    tn_named state = {0};
    if (opt && tn_optimizer_state(opt, &state) != TN_OK)
        (void)tn_source_misuse(&target, "the optimizer's context has a pending error");
    list items;
    const char **pairs = with_version(metadata);
    if (reserve(&target, &items, count + state.count) && (pairs || tn_source_no_memory(&target))) {
        tn_generator generator = tn_generator_state(cx);
        append(&target, &items, "", generator_name,
               tn_from(cx, TN_U64, TN_SHAPE(2), (uint64_t[]){generator.seed, generator.counter}));
        for (size_t i = 0; i < count; i++)
            append(&target, &items, "", names[i], tensors[i]);
        for (size_t i = 0; i < state.count; i++)
            append(&target, &items, optimizer_prefix, state.names[i], state.tensors[i]);
        tn_save_as(__func__, path, ".safetensors", items.names, items.tensors, items.count,
                   &(tn_save_options){.metadata = pairs});
    }
    release(&items);
    free(pairs);
    return tn_scope_end(scope);
}

static bool check_version(const tn_archive *archive) {
    const char *found = tn_archive_metadata(archive, version_key);
    if (!found)
        return tn_source_refuse(&archive->source, "it is not a checkpoint");
    return strcmp(found, version) == 0 ||
           tn_source_refuse(&archive->source,
                            "checkpoint format %.20s needs a newer libtensor; this one reads %s",
                            found, version);
}

static tn_tensor read_like(tn_archive *archive, const char *name, tn_tensor like) {
    tn_tensor t = tn_archive_read(archive, name);
    archive->source.call = "tn_restore_checkpoint";
    tn_shape stored = tn_shape_of(t), wanted = tn_shape_of(like);
    if (tn_dtype_of(t) != tn_dtype_of(like))
        tn_source_fail(&archive->source, TN_ERROR_DTYPE, "\"%.100s\" is stored as %s, not as %s",
                       name, tn_dtype_name(tn_dtype_of(t)), tn_dtype_name(tn_dtype_of(like)));
    if (stored.rank != wanted.rank)
        tn_source_fail(&archive->source, TN_ERROR_SHAPE, "\"%.100s\" has %d axes, not %d", name,
                       stored.rank, wanted.rank);
    for (int i = 0; i < stored.rank; i++)
        if (stored.dims[i] != wanted.dims[i])
            tn_source_fail(&archive->source, TN_ERROR_SHAPE,
                           "\"%.100s\" has size %lld along axis %d, not %lld", name,
                           (long long)stored.dims[i], i, (long long)wanted.dims[i]);
    /* Assigning a tensor to itself changes nothing, and fails if the real write would. */
    tn_assign(like, tn_detach(like));
    return t;
}

static void restore_optimizer(tn_archive *archive, list *items, tn_optimizer *opt) {
    const tn_source *source = &archive->source;
    size_t first = items->count;
    for (size_t i = 0; i < archive->count; i++) {
        const char *name = archive->members[i].entry.name;
        if (starts_with(name, optimizer_prefix))
            append(source, items, "", name + strlen(optimizer_prefix),
                   tn_archive_read(archive, name));
    }
    if (items->count == first)
        (void)tn_source_refuse(source, "it was saved without an optimizer");
    else if (!tn_error(source->cx) &&
             tn_optimizer_restore(opt, items->names + first, items->tensors + first,
                                  items->count - first) != TN_OK)
        (void)tn_source_misuse(source, "the optimizer is of another context");
}

tn_status tn_restore_checkpoint(tn_archive *archive, const char *const *names,
                                const tn_tensor *tensors, size_t count, tn_optimizer *opt) {
    if (!archive)
        return TN_ERROR_ARGUMENT;
    tn_source *source = &archive->source;
    tn_context *cx = source->cx;
    source->call = __func__;
    if (!check_names(source, names, tensors, count) || !check_version(archive))
        return tn_error(cx);
    tn_scope scope = tn_scope_begin(cx);
    uint64_t generator[2] = {0};
    tn_read(read_like(archive, generator_name, tn_empty(cx, TN_U64, TN_SHAPE(2))), TN_U64,
            generator, 2);
    list items;
    if (reserve(source, &items, count + archive->count)) {
        for (size_t i = 0; i < count; i++)
            append(source, &items, "", names[i], read_like(archive, names[i], tensors[i]));
        /* This is the last step that can fail. */
        if (opt)
            restore_optimizer(archive, &items, opt);
        for (size_t i = 0; i < count; i++)
            tn_assign(tensors[i], items.tensors[i]);
    }
    if (!tn_error(cx))
        tn_set_generator_state(cx, (tn_generator){generator[0], generator[1]});
    release(&items);
    return tn_scope_end(scope);
}
