#include "nn/fields.h"

#include "core/copy.h"

#include <string.h>

enum { ENTRY_BYTES = sizeof(tn_field) + sizeof(tn_tensor) + sizeof(char *) };

static bool grow(tn_context *cx, tn_fields *list) {
    size_t capacity = list->capacity ? 2 * list->capacity : 16;
    tn_field *fields = tn_allocate_many(&cx->rt, capacity, ENTRY_BYTES);
    if (!fields)
        return false;
    tn_tensor *tensors = (tn_tensor *)(fields + capacity);
    char **names = (char **)(tensors + capacity);
    for (size_t i = 0; i < list->count; i++) {
        fields[i] = list->fields[i];
        tensors[i] = list->tensors[i];
        names[i] = list->names[i];
    }
    tn_release(&cx->rt, list->fields, list->capacity * ENTRY_BYTES);
    *list = (tn_fields){list->count, capacity, fields, tensors, names};
    return true;
}

bool tn_fields_add(tn_context *cx, tn_fields *list, const tn_field *field, const char *format,
                   ...) {
    if (cx->rt.status || (list->count == list->capacity && !grow(cx, list)))
        return false;
    va_list values;
    va_start(values, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *name = tn_allocate(&cx->rt, bytes);
    if (!name)
        return false;
    va_start(values, format);
    (void)vsnprintf(name, bytes, format, values);
    va_end(values);
    list->fields[list->count] = *field;
    list->tensors[list->count] = TN_NONE;
    list->names[list->count++] = name;
    return true;
}

void tn_fields_cut(tn_context *cx, tn_fields *list, size_t count) {
    while (list->count > count) {
        char *name = list->names[--list->count];
        tn_release(&cx->rt, name, strlen(name) + 1);
    }
}

void tn_fields_free(tn_context *cx, tn_fields *list) {
    tn_fields_cut(cx, list, 0);
    tn_release(&cx->rt, list->fields, list->capacity * ENTRY_BYTES);
    *list = (tn_fields){0};
}

size_t tn_fields_find(const tn_fields *list, const char *name, size_t hint) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[(hint + i) % list->count], name) == 0)
            return (hint + i) % list->count;
    return list->count;
}

/* As many faults as an error message has room for, and a count of the rest. */
typedef struct {
    char text[600];
    size_t length;
    size_t unlisted;
    tn_status status; /* of the first */
} fault_list;

static TN_PRINTF(3, 4) void note(fault_list *faults, tn_status status, const char *format, ...) {
    char *end = faults->text + faults->length;
    size_t room = sizeof faults->text - faults->length;
    va_list values;
    va_start(values, format);
    size_t length = (size_t)vsnprintf(end, room, format, values);
    va_end(values);
    if (length < room) {
        faults->length += length;
    } else {
        *end = '\0';
        faults->unlisted++;
    }
    faults->status = faults->status ? faults->status : status;
}

static void compare(fault_list *faults, const char *name, const tn_field *field, tn_tensor given) {
    const tn_array *array = tn_array_of(given);
    if (!tn_same_shape(&array->shape, &field->array.shape))
        note(faults, TN_ERROR_SHAPE, "; \"%s\" is %s, not %s", name, TN_TEXT(&array->shape),
             TN_TEXT(&field->array.shape));
    else if (tn_is_complex(array->dtype) != tn_is_complex(field->array.dtype) ||
             tn_is_exact(array->dtype) != tn_is_exact(field->array.dtype))
        note(faults, TN_ERROR_DTYPE, "; \"%s\" is %s, not %s", name, tn_dtype_name(array->dtype),
             tn_dtype_name(field->array.dtype));
    else if (field->limit > 0 && !(tn_item(given) >= 0 && tn_item(given) <= field->limit))
        note(faults, TN_ERROR_ARGUMENT, "; \"%s\" cannot be %g", name, tn_item(given));
}

/* Sets sources[i] to the tensor given for field i. */
static void match(tn_context *cx, const tn_fields *list, const char *prefix, const tn_named *given,
                  tn_tensor *sources) {
    fault_list faults = {0};
    fault_list strangers = {0};
    size_t place = 0;
    for (size_t i = 0; i < given->count && tn_require(cx, given->names[i], "a name"); i++) {
        const char *name = given->names[i];
        if (strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        place = tn_fields_find(list, name, place);
        if (place == list->count) {
            note(&strangers, TN_ERROR_ARGUMENT, "; \"%s\" is unknown", name);
        } else if (!tn_is_none(sources[place])) {
            note(&faults, TN_ERROR_ARGUMENT, "; \"%s\" is given twice", name);
        } else if (tn_accept(cx, &given->tensors[i], 1)) {
            sources[place] = given->tensors[i];
            compare(&faults, name, &list->fields[place], sources[place]);
        }
    }
    for (size_t i = 0; i < list->count; i++)
        if (tn_is_none(sources[i]))
            note(&faults, TN_ERROR_ARGUMENT, "; \"%s\" is missing", list->names[i]);
    if (strangers.status)
        note(&faults, strangers.status, "%s", strangers.text);
    if (faults.unlisted + strangers.unlisted > 0)
        tn_raise(&cx->rt, faults.status, "nothing was restored%s; and more", faults.text);
    else if (faults.status)
        tn_raise(&cx->rt, faults.status, "nothing was restored%s", faults.text);
}

tn_status tn_fields_restore(tn_context *cx, const tn_fields *list, const char *prefix,
                            const tn_named *given) {
    if (given->count > 0 &&
        !(tn_require(cx, given->names, "names") && tn_require(cx, given->tensors, "tensors")))
        return cx->rt.status;
    tn_tensor *sources = tn_allocate_many(&cx->rt, list->count, sizeof *sources);
    if (!sources)
        return cx->rt.status;
    memset(sources, 0, list->count * sizeof *sources);
    match(cx, list, prefix, given, sources);
    /* A source may be another of the fields, which could be overwritten before it is read. */
    for (size_t i = 0; i < list->count && cx->rt.status == TN_OK; i++) {
        const tn_node *source = sources[i].node;
        if (source->holder == TN_OWNED || source->view || source->storage->borrowed)
            sources[i] = tn_snapshot(cx, &source->array, source->array.dtype);
    }
    for (size_t i = 0; i < list->count && cx->rt.status == TN_OK; i++)
        tn_core_copy(&cx->rt, &list->fields[i].array, tn_array_of(sources[i]));
    tn_release(&cx->rt, sources, list->count * sizeof *sources);
    return cx->rt.status;
}
