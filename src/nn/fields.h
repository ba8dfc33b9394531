/* The named arrays that make up the state of a model or an optimizer, and restoring them. */
#ifndef TN_NN_FIELDS_H
#define TN_NN_FIELDS_H

#include "grad/frame.h"

typedef struct {
    tn_array array;
    double limit; /* if positive, the field is a scalar that must lie in [0, limit] */
} tn_field;

/* Three lists of one length. All zero is empty. */
typedef struct {
    size_t count;
    size_t capacity;
    tn_field *fields;
    tn_tensor *tensors;
    char **names;
} tn_fields;

TN_INLINE tn_named tn_fields_named(const tn_fields *list) {
    return (tn_named){(const char *const *)list->names, list->tensors, list->count};
}

/* Appends a field with a name in printf's manner. False, with nothing added, without memory. */
bool tn_fields_add(tn_context *cx, tn_fields *list, const tn_field *field, const char *format, ...)
    TN_PRINTF(4, 5);

/* Drops the fields from number `count` on. */
void tn_fields_cut(tn_context *cx, tn_fields *list, size_t count);

void tn_fields_free(tn_context *cx, tn_fields *list);

/* The position of a name, or list->count. The search starts at `hint`. */
size_t tn_fields_find(const tn_fields *list, const char *name, size_t hint);

/* Copies into each field the given tensor of its name, or changes nothing and lists what is wrong.
 * Given names that do not start with `prefix` are passed over. */
tn_status tn_fields_restore(tn_context *cx, const tn_fields *list, const char *prefix,
                            const tn_named *given);

#endif
