/* From a table to tensors, in the same way for training and for predicting. */
#include "mlp_train.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char character_setting(option which) {
    const char *text = setting(which) ? setting(which) : "";
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        return '\t';
    if (strlen(text) > 1)
        die("--%s takes one character, not \"%s\"", option_name(which), shown(text));
    return *text;
}

static const char **text_columns(const schema *known) {
    const char *const *lists[] = {settings_given(TEXT), settings_given(IGNORE)};
    int64_t room = known->count + 1, count = 0;
    for (int i = 0; i < 2; i++)
        for (const char *const *name = lists[i]; *name; name++)
            room++;
    const char **names = allocate(room, sizeof *names);
    for (int i = 0; i < 2; i++)
        for (const char *const *name = lists[i]; *name; name++)
            names[count++] = *name;
    for (int64_t i = 0; i < known->count; i++)
        if (known->columns[i].kind != NUMBERS || (i == 0 && setting(PREDICT)))
            names[count++] = known->columns[i].name;
    if (setting(TASK) && strcmp(setting(TASK), "classification") == 0)
        names[count] = setting(TARGET);
    return names;
}

tn_table *open_table(const char *path, const schema *known) {
    tn_csv_options options = {character_setting(SEPARATOR), character_setting(DECIMAL), 0,
                              text_columns(known)};
    if (setting(HEADER_LINE))
        options.header_line =
            whole_setting(HEADER_LINE) ? whole_setting(HEADER_LINE) : TN_NO_HEADER;
    tn_table *table = tn_table_open(cx, path, &options);
    check();
    for (const char *const *name = settings_given(TEXT); *name; name++)
        find_column(table, *name);
    return table;
}

int64_t find_column(const tn_table *table, const char *name) {
    int64_t index = name ? tn_table_find(table, name) : -1;
    check();
    if (index >= 0)
        return index;
    const char *list = "";
    for (int64_t i = 0; i < tn_table_columns(table) && i <= 50; i++)
        list = formatted("%s\n  %s", list, i < 50 ? shown(tn_table_column(table, i)->name) : "...");
    if (!name)
        die("name the column to predict with --target. The columns are:%s", list);
    die("the data has no column \"%s\". Its columns are:%s", shown(name), list);
}

const double *cells_of(const tn_table *table, int64_t index) {
    const double *cells = elements(tn_table_read(table, index));
    for (int64_t row = 0; row < tn_table_rows(table); row++)
        if (isinf(cells[row]))
            die("line %" PRId64 ", column \"%s\": infinity cannot be used; leave the cell empty",
                tn_table_line(table, row), shown(tn_table_column(table, index)->name));
    return cells;
}

int64_t encoded_width(const column *input) {
    return input->kind == NUMBERS ? 1 : input->label_count;
}

int64_t input_width(const schema *layout) {
    int64_t width = 0;
    for (int64_t i = 1; i < layout->count; i++)
        width += encoded_width(&layout->columns[i]);
    return width;
}

static const char *label_of(const tn_column *found, double cell) {
    return isnan(cell) ? "" : found->labels[(int64_t)cell];
}

/* For each selected row, its standardised number or its label's place, which is -1 if unknown. */
static double *encode_column(const column *fitted, const tn_table *table, selection rows,
                             FILE *notes) {
    int64_t index = find_column(table, fitted->name);
    const tn_column *found = tn_table_column(table, index);
    const double *cells = cells_of(table, index);
    if (found->is_text && fitted->kind == NUMBERS)
        die("column \"%s\" held numbers in training, but here it holds text such as \"%s\"",
            shown(found->name), shown(found->labels[0]));
    double *codes = allocate(rows.count, sizeof *codes);
    int64_t missing = 0, unknown = 0, example = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        double cell = cells[rows.rows[i]];
        missing += isnan(cell) != 0;
        if (fitted->kind == NUMBERS) {
            codes[i] = isnan(cell) ? 0 : (cell - fitted->mean) / fitted->deviation;
            continue;
        }
        const char *label = label_of(found, cell);
        const char **place = bsearch(&label, fitted->labels, (size_t)fitted->label_count,
                                     sizeof label, compare_labels);
        codes[i] = place ? (double)(place - fitted->labels) : -1;
        if (!place && *label && unknown++ == 0)
            example = rows.rows[i];
    }
    if (notes && missing)
        (void)fprintf(notes, "  %-22s %" PRId64 " missing, filled with %s\n", shown(found->name),
                      missing, fitted->kind == NUMBERS ? "the mean" : "\"(missing)\"");
    if (notes && unknown)
        (void)fprintf(notes,
                      "  %-22s %" PRId64 " with a rare or unknown label, such as \"%s\" on line "
                      "%" PRId64 "\n",
                      shown(found->name), unknown, shown(label_of(found, cells[example])),
                      tn_table_line(table, example));
    return codes;
}

tn_tensor encode_inputs(const schema *layout, const tn_table *table, selection rows, FILE *notes) {
    int64_t width = input_width(layout);
    float *values = allocate(rows.count, (size_t)width * sizeof *values);
    float *first = values;
    for (const column *input = layout->columns + 1; input < layout->columns + layout->count;
         first += encoded_width(input++)) {
        if (input->kind == IGNORED)
            continue;
        tn_scope scope = tn_scope_begin(cx);
        const double *codes = encode_column(input, table, rows, notes);
        for (int64_t i = 0; i < rows.count; i++) {
            if (!isfinite((float)codes[i]))
                die("line %" PRId64 ", column \"%s\": the number is too far from the training rows",
                    tn_table_line(table, rows.rows[i]), shown(input->name));
            if (input->kind == NUMBERS)
                first[i * width] = (float)codes[i];
            else if (codes[i] >= 0)
                first[i * width + (int64_t)codes[i]] = 1;
        }
        tn_scope_end(scope);
    }
    return tn_wrap(cx, TN_F32, TN_SHAPE(rows.count, width), NULL, values);
}

tn_tensor encode_target(const column *target, const tn_table *table, selection rows) {
    tn_tensor codes =
        tn_wrap(cx, TN_F64, TN_SHAPE(rows.count), NULL, encode_column(target, table, rows, NULL));
    return target->kind == LABELS ? tn_cast(codes, TN_I64)
                                  : tn_cast(tn_unsqueeze(codes, 1), TN_F32);
}
