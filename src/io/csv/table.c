/* The public face of the CSV reader. */
#include "io/csv/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool check_options(const tn_source *source, const tn_csv_options *options) {
    if (options->decimal && options->decimal != '.' && options->decimal != ',')
        return tn_source_misuse(source, "the decimal mark must be a point or a comma");
    if (options->separator && strchr("\"\r\n", options->separator))
        return tn_source_misuse(source, "the separator cannot be a quote or a line end");
    return options->header_line >= TN_NO_HEADER ||
           tn_source_misuse(source, "the header line cannot be %" PRId64, options->header_line);
}

static bool lay_out(tn_table *table, const tn_csv_options *options) {
    tn_sample *sample = tn_sample_take(&table->source, options, table->plain);
    tn_header header;
    if (sample && tn_header_find(sample, options, &header)) {
        table->separator = sample->scan.separator;
        table->first_line = header.first_line;
        table->fields = calloc(header.width, sizeof *table->fields);
        table->width = table->fields ? header.width : 0;
        if (table->fields || tn_source_no_memory(&table->source))
            tn_table_name_fields(table, header.names, options);
    }
    tn_sample_free(sample);
    return table->width > 0 && !tn_error(table->source.cx);
}

/* The cells are in the context's memory, under its limit. A loan keeps them past any scope. */
static void *borrow(tn_tensor t, tn_loan **loan) {
    tn_array array = {0};
    bool writable;
    *loan = tn_lend(t, &array, &writable);
    return array.data;
}

/* Leaves the table's storage in `values`, as a temporary of the open scope. */
static tn_table *read_table(tn_context *cx, tn_origin origin, const tn_csv_options *options,
                            tn_tensor *values) {
    static const tn_csv_options defaults;
    options = options ? options : &defaults;
    tn_table *table = calloc(1, sizeof *table);
    if (!table) {
        tn_fail(cx, TN_ERROR_MEMORY, "%s: out of memory", origin.call);
        return NULL;
    }
    tn_source *source = &table->source;
    table->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (tn_source_open(source, cx, origin) && (table->plain || tn_source_no_memory(source)) &&
        check_options(source, options) && lay_out(table, options)) {
        table->capacity = tn_most_records(source, table->width);
        *values = tn_empty(cx, TN_F64, TN_SHAPE(table->capacity, table->width));
        table->values = borrow(*values, &table->values_loan);
        table->lines = borrow(tn_empty(cx, TN_I64, TN_SHAPE(table->capacity)), &table->lines_loan);
        if (!tn_error(cx))
            tn_table_read_rows(table, options->decimal);
    }
    tn_source_close(source);
    if (!tn_error(cx))
        return table;
    tn_table_close(table);
    return NULL;
}

static tn_table *open_table(tn_context *cx, tn_origin origin, const tn_csv_options *options) {
    tn_tensor values;
    tn_scope scope = tn_scope_begin(cx);
    tn_table *table = read_table(cx, origin, options, &values);
    tn_scope_end(scope);
    return table;
}

tn_table *tn_table_open(tn_context *cx, const char *path, const tn_csv_options *options) {
    return open_table(cx, TN_AT_PATH(path), options);
}

tn_table *tn_table_open_memory(tn_context *cx, const void *bytes, size_t size,
                               const tn_csv_options *options) {
    return open_table(cx, TN_IN_MEMORY(bytes, size), options);
}

tn_tensor tn_load_csv(tn_context *cx, const char *path, const tn_csv_options *options) {
    tn_tensor values = tn_failed(cx);
    tn_scope scope = tn_scope_begin(cx);
    tn_table *table = read_table(cx, TN_AT_PATH(path), options, &values);
    for (int64_t i = 0; i < tn_table_columns(table); i++) {
        const tn_table_field *field = &table->fields[i];
        const tn_tally *text = &field->kinds[TN_CELL_TEXT];
        if (field->public.is_text)
            (void)tn_source_refuse(&table->source,
                                   "line %" PRId64 ", column \"%.60s\": \"%s\" is text, which "
                                   "needs tn_table_open",
                                   text->count ? text->line : table->first_line, field->public.name,
                                   text->count ? text->text : "");
    }
    values = tn_slice(values, 0, 0, tn_table_rows(table), 1);
    tn_table_close(table);
    return tn_scope_return(scope, values);
}

void tn_table_close(tn_table *table) {
    if (!table)
        return;
    for (size_t i = 0; i < table->width; i++) {
        tn_table_field *field = &table->fields[i];
        for (int kind = 0; kind < TN_CELL_KINDS; kind++)
            free(field->kinds[kind].text);
        free((char *)field->public.name);
        free((char **)field->public.labels);
        json_decref(field->codes);
    }
    free(table->fields);
    json_decref(table->exact_names);
    json_decref(table->loose_names);
    tn_loan_end(table->values_loan);
    tn_loan_end(table->lines_loan);
    if (table->plain)
        freelocale(table->plain);
    if (table->unicode)
        freelocale(table->unicode);
    free(table);
}

int64_t tn_table_rows(const tn_table *table) {
    return table ? table->rows : 0;
}

int64_t tn_table_columns(const tn_table *table) {
    return table ? (int64_t)table->width : 0;
}

const tn_column *tn_table_column(const tn_table *table, int64_t column) {
    return column >= 0 && column < tn_table_columns(table) ? &table->fields[column].public : NULL;
}

int64_t tn_table_line(const tn_table *table, int64_t row) {
    return row >= 0 && row < tn_table_rows(table) ? table->lines[row] : 0;
}

tn_tensor tn_table_read(const tn_table *table, int64_t column) {
    if (!table)
        return tn_failed(NULL);
    tn_context *cx = table->source.cx;
    if (!tn_table_column(table, column)) {
        tn_fail(cx, TN_ERROR_ARGUMENT, "%s: %s: there is no column %" PRId64 " among %zu", __func__,
                table->source.name, column, table->width);
        return tn_failed(cx);
    }
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor cells = tn_wrap_const(cx, TN_F64, TN_SHAPE(table->rows),
                                    &(int64_t){(int64_t)table->width}, table->values + column);
    return tn_scope_return(scope, tn_copy(cells));
}

tn_tensor tn_table_read_all(const tn_table *table) {
    return table ? tn_from(table->source.cx, TN_F64, TN_SHAPE(table->rows, table->width),
                           table->values)
                 : tn_failed(NULL);
}
