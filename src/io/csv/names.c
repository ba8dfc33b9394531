/* Column names, and finding them as people type them. */
#include "io/csv/table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { SEVERAL = -1, ABSENT = -2 };

/* The name in lower case, trimmed, with spaces for underscores and without the "# " that
 * numpy.savetxt puts first. NULL without memory. */
static char *loosen(const tn_table *table, const char *name) {
    name += strncmp(name, "# ", 2) == 0;
    name += strspn(name, " \t");
    size_t left = strlen(name), length = 0;
    while (left > 0 && strchr(" \t", name[left - 1]))
        left--;
    /* A lower-case letter is at most half as long again as its capital. */
    char *loose = malloc(2 * left + MB_LEN_MAX);
    if (!loose)
        return NULL;
    locale_t before = uselocale(table->unicode ? table->unicode : table->plain);
    for (size_t taken; left > 0; name += taken, left -= taken) {
        wchar_t letter;
        mbstate_t state = {0};
        taken = mbrtowc(&letter, name, left, &state);
        if (taken > left) {
            loose[length++] = *name;
            taken = 1;
        } else {
            length += wcrtomb(loose + length,
                              letter == L'_' ? L' ' : (wchar_t)towlower((wint_t)letter), &state);
        }
    }
    uselocale(before);
    loose[length] = '\0';
    return loose;
}

static int64_t look_up(const json_t *names, const char *name) {
    const json_t *column = name ? json_object_get(names, name) : NULL;
    return column ? json_integer_value(column) : ABSENT;
}

static bool enter(json_t *names, const char *name, size_t column) {
    json_int_t value = look_up(names, name) == ABSENT ? (json_int_t)column : SEVERAL;
    return json_object_set_new_nocheck(names, name, json_integer(value)) == 0;
}

static bool name_field(tn_table *table, const tn_record *names, size_t column) {
    char numbered[32];
    (void)snprintf(numbered, sizeof numbered, "column %zu", column + 1);
    const char *given = names ? tn_record_cell(names, column) : "";
    const char *name = table->fields[column].public.name = strdup(*given ? given : numbered);
    char *loose = name ? loosen(table, name) : NULL;
    bool entered = loose && enter(table->exact_names, name, column) &&
                   enter(table->loose_names, loose, column);
    free(loose);
    return entered || tn_source_no_memory(&table->source);
}

static bool is_ascii(const tn_record *record) {
    for (size_t i = 0; i < record->starts[record->count]; i++)
        if ((unsigned char)record->text[i] > SCHAR_MAX)
            return false;
    return true;
}

bool tn_table_name_fields(tn_table *table, const tn_record *names, const tn_csv_options *options) {
    /* Mapping the locale takes as long as reading a few hundred cells. */
    if (names && !is_ascii(names))
        table->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    table->exact_names = json_object();
    table->loose_names = json_object();
    for (size_t column = 0; column < table->width; column++)
        if (!name_field(table, names, column))
            return false;
    for (const char *const *name = options->text_columns; name && *name; name++) {
        int64_t column = tn_table_find(table, *name);
        if (column >= 0)
            table->fields[column].forced = table->fields[column].public.is_text = true;
    }
    return !tn_error(table->source.cx);
}

int64_t tn_table_find(const tn_table *table, const char *name) {
    if (!table || !name)
        return -1;
    int64_t column = look_up(table->exact_names, name);
    if (column == ABSENT) {
        char *loose = loosen(table, name);
        if (!loose)
            (void)tn_source_no_memory(&table->source);
        column = look_up(table->loose_names, loose);
        free(loose);
    }
    if (column == SEVERAL)
        (void)tn_source_refuse(&table->source, "several columns are named \"%.100s\"; rename one",
                               name);
    return column < 0 ? -1 : column;
}
