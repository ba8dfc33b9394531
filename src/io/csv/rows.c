/* Reading the rows of data. Each cell is stored by what its column has held so far; if that turns
 * out wrong for some column, the file is read once more. */
#include "io/csv/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double code_of(tn_table *table, tn_table_field *field, const char *label) {
    const json_t *code = json_object_get(field->codes, label);
    if (code)
        return (double)json_integer_value(code);
    field->codes = field->codes ? field->codes : json_object();
    if (json_object_set_new_nocheck(field->codes, label, json_integer(field->public.label_count)))
        (void)tn_source_no_memory(&table->source);
    return (double)field->public.label_count++;
}

static void note_first(tn_table *table, tn_table_field *field, tn_cell_kind kind, const char *text,
                       int64_t line) {
    field->kinds[kind].line = line;
    field->kinds[kind].text = strndup(text, 60);
    if (!field->kinds[kind].text)
        (void)tn_source_no_memory(&table->source);
    if (kind == TN_CELL_TEXT && !field->public.is_text) {
        field->public.is_text = true;
        field->stale = field->kinds[TN_CELL_MISSING].count < table->rows;
    }
}

static double read_cell(tn_table *table, tn_table_field *field, const char *text, int64_t line) {
    double value;
    tn_cell_kind kind = tn_cell_parse(text, field->decimal, table->plain, &value);
    if (field->kinds[kind].count++ == 0 && !field->kinds[kind].text)
        note_first(table, field, kind, text, line);
    if (field->public.is_text && !field->stale && kind != TN_CELL_MISSING)
        return code_of(table, field, text);
    return value;
}

static bool read_row(void *user, const tn_record *record) {
    tn_table *table = user;
    if (record->count < table->width || record->used > table->width) {
        size_t cells = record->count < table->width ? record->count : record->used;
        return tn_is_comment(record) ||
               tn_source_refuse(
                   &table->source,
                   "line %" PRId64 " (\"%.40s\") has %zu cell%s, but the table has %zu "
                   "column%s%s",
                   record->line, record->text, cells, cells == 1 ? "" : "s", table->width,
                   table->width == 1 ? "" : "s",
                   cells > table->width ? "; a cell that holds the separator needs quotes" : "");
    }
    if (table->rows == table->capacity)
        return tn_source_refuse(&table->source, "the file changed while it was read");
    double *values = table->values + (size_t)table->rows * table->width;
    for (size_t i = 0; i < table->width; i++)
        values[i] =
            read_cell(table, &table->fields[i], record->text + record->starts[i], record->line);
    table->lines[table->rows++] = record->line;
    return !tn_error(table->source.cx);
}

static bool read_pass(tn_table *table) {
    table->rows = 0;
    for (size_t i = 0; i < table->width; i++) {
        table->fields[i].stale = false;
        for (int kind = 0; kind < TN_CELL_KINDS; kind++)
            table->fields[i].kinds[kind].count = 0;
    }
    tn_scan scan = {.separator = table->separator,
                    .first_line = table->first_line,
                    .visit = read_row,
                    .user = table};
    tn_scan_records(&table->source, &scan);
    return tn_scan_check(&table->source, &scan);
}

static bool describe_field(tn_table *table, tn_table_field *field) {
    tn_column *column = &field->public;
    column->missing = field->kinds[TN_CELL_MISSING].count +
                      (column->is_text ? 0 : field->kinds[TN_CELL_PLACEHOLDER].count);
    if (!column->is_text)
        return true;
    const char **labels = calloc((size_t)column->label_count + 1, sizeof *labels);
    if (!labels)
        return tn_source_no_memory(&table->source);
    const char *label;
    json_t *code;
    json_object_foreach(field->codes, label, code) {
        labels[json_integer_value(code)] = label;
    }
    column->labels = labels;
    return true;
}

/* A row of totals would pass for one more sample. */
static bool check_last_row(const tn_table *table) {
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    const tn_table_field *first = &table->fields[0];
    if (!first->public.is_text || first->forced || table->rows < 3 || table->width < 2)
        return true;
    double code = table->values[(size_t)(table->rows - 1) * table->width];
    for (int64_t row = 0; row + 1 < table->rows && !isnan(code); row++)
        code = table->values[(size_t)row * table->width] == code ? NAN : code;
    for (size_t i = 0; !isnan(code) && i < TN_IO_LENGTH(words); i++)
        if (strcasecmp_l(first->public.labels[(size_t)code], words[i], table->plain) == 0)
            return tn_source_refuse(&table->source,
                                    "line %" PRId64 " (\"%s\") looks like a row of totals; delete "
                                    "it, or keep it by naming \"%.60s\" as a text column",
                                    table->lines[table->rows - 1],
                                    first->public.labels[(size_t)code], first->public.name);
    return true;
}

bool tn_table_read_rows(tn_table *table, char decimal) {
    for (size_t i = 0; i < table->width; i++)
        table->fields[i].decimal = decimal;
    if (!read_pass(table) || !tn_table_settle(table, decimal))
        return false;
    bool stale = false;
    for (size_t i = 0; i < table->width; i++)
        stale = stale || table->fields[i].stale;
    if (stale && !read_pass(table))
        return false;
    for (size_t i = 0; i < table->width; i++)
        if (!describe_field(table, &table->fields[i]))
            return false;
    return check_last_row(table);
}
