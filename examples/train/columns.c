/* Deciding what to do with each column. Means, deviations and input labels come from the training
 * rows alone, so that nothing of the held-out rows leaks into the model. */
#include "mlp_train.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_LABELS = 100, MOST_CLASSES = 1000 };

int compare_labels(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void fit_numbers(column *fitted, const double *cells, selection training) {
    double sum = 0, squares = 0, count = 0, first = NAN;
    for (int64_t i = 0; i < training.count; i++) {
        double cell = cells[training.rows[i]];
        first = isnan(first) ? cell : first;
        sum += isnan(cell) ? 0 : cell - first;
        count += !isnan(cell);
    }
    fitted->mean = count ? first + sum / count : 0;
    for (int64_t i = 0; i < training.count; i++)
        if (!isnan(cells[training.rows[i]]))
            squares += pow(cells[training.rows[i]] - fitted->mean, 2);
    fitted->deviation = count ? sqrt(squares / count) : 0;
    if (!isfinite(fitted->deviation))
        die("the numbers in column \"%s\" are too large to standardise", shown(fitted->name));
}

/* Keeps the commonest labels among those seen twice. */
static void fit_labels(column *fitted, const tn_column *found, const double *cells,
                       selection training) {
    int64_t *counts = allocate(found->label_count + 1, sizeof *counts);
    for (int64_t i = 0; i < training.count; i++) {
        double cell = cells[training.rows[i]];
        counts[isnan(cell) ? found->label_count : (int64_t)cell]++;
    }
    const int64_t *order = elements(
        tn_argsort(tn_from(cx, TN_I64, TN_SHAPE(found->label_count + 1), counts), 0, true));
    fitted->labels = allocate(MOST_LABELS, sizeof *fitted->labels);
    for (int64_t i = 0; i <= found->label_count && i < MOST_LABELS && counts[order[i]] > 1; i++)
        fitted->labels[fitted->label_count++] =
            order[i] < found->label_count ? found->labels[order[i]] : "";
    qsort(fitted->labels, (size_t)fitted->label_count, sizeof *fitted->labels, compare_labels);
}

/* In a file sorted by its target, a row number would give the answer away. */
static bool is_identifier(const char *name, const double *cells, int64_t rows) {
    static const char *const names[] = {"id", "index", "row", "no", "#", "column 1", "unnamed: 0"};
    size_t length = strlen(name);
    const char *end = name + (length > 3 ? length - 3 : 0);
    bool named = !strcasecmp(end, "_id") || !strcasecmp(end, " id") ||
                 (length > 3 && !strcmp(end + 1, "Id"));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        named = named || strcasecmp(name, names[i]) == 0;
    if (!named)
        return false;
    const double *sorted = elements(tn_sort(tn_from(cx, TN_F64, TN_SHAPE(rows), cells), 0, false));
    for (int64_t i = 0; i < rows; i++)
        if (sorted[i] != floor(sorted[i]) || (i > 0 && sorted[i] == sorted[i - 1]))
            return false;
    return true;
}

static const char *list_labels(const column *fitted) {
    const char *list = "";
    for (int64_t i = 0; i < fitted->label_count && i < 8; i++)
        list = formatted("%s%s%s", list, i ? ", " : "",
                         *fitted->labels[i] ? shown(fitted->labels[i]) : "(missing)");
    return formatted("%s%s", list, fitted->label_count > 8 ? ", ..." : "");
}

/* A class with one row is often another class mistyped. */
static const char *note_lone_class(const tn_table *table, int64_t index) {
    const tn_column *found = tn_table_column(table, index);
    const double *cells = cells_of(table, index);
    int64_t *counts = allocate(found->label_count, sizeof *counts);
    for (int64_t row = 0; row < tn_table_rows(table); row++)
        if (!isnan(cells[row]))
            counts[(int64_t)cells[row]]++;
    for (int64_t row = 0; row < tn_table_rows(table); row++)
        if (!isnan(cells[row]) && counts[(int64_t)cells[row]] == 1)
            return formatted("; \"%s\" is only on line %" PRId64,
                             shown(found->labels[(int64_t)cells[row]]), tn_table_line(table, row));
    return "";
}

static const char *fit_target(column *fitted, const tn_table *table, int64_t index,
                              selection training) {
    const tn_column *found = tn_table_column(table, index);
    if (!found->is_text) {
        fit_numbers(fitted, cells_of(table, index), training);
        if (fitted->deviation == 0)
            die("the target \"%s\" has one value in all training rows", shown(found->name));
        return formatted("target for regression: mean %.5g, deviation %.5g", fitted->mean,
                         fitted->deviation);
    }
    if (setting(TASK) && strcmp(setting(TASK), "regression") == 0)
        die("regression needs numbers, but \"%s\" holds text", shown(found->name));
    if (found->label_count < 2 || found->label_count > MOST_CLASSES)
        die("classification needs 2 to %d classes, but \"%s\" has %" PRId64, MOST_CLASSES,
            shown(found->name), found->label_count);
    size_t count = (size_t)(fitted->label_count = found->label_count);
    fitted->labels = memcpy(allocate(found->label_count, sizeof *found->labels), found->labels,
                            count * sizeof *found->labels);
    qsort(fitted->labels, count, sizeof *fitted->labels, compare_labels);
    return formatted("target with %zu classes: %s%s", count, list_labels(fitted),
                     note_lone_class(table, index));
}

static const char *ignore(column *fitted, const char *reason) {
    *fitted = (column){.name = fitted->name, .kind = IGNORED};
    return formatted("ignored: %s", reason);
}

static const char *fit_input(column *fitted, const tn_table *table, int64_t index,
                             selection training) {
    const tn_column *found = tn_table_column(table, index);
    for (const char *const *name = settings_given(IGNORE); *name; name++)
        if (find_column(table, *name) == index)
            return ignore(fitted, "as asked");
    const double *cells = cells_of(table, index);
    int64_t rows = tn_table_rows(table);
    if (found->missing == rows)
        return ignore(fitted, "it is empty");
    if (found->is_text) {
        fit_labels(fitted, found, cells, training);
        if (found->label_count > 20 && 2 * found->label_count > rows - found->missing)
            return ignore(fitted, formatted("text that rarely repeats, such as \"%s\"",
                                            shown(found->labels[0])));
        if (fitted->label_count == 0 || (found->label_count == 1 && !found->missing))
            return ignore(fitted, "it does not tell the training rows apart");
        return formatted("one-hot, %" PRId64 " labels: %s", fitted->label_count,
                         list_labels(fitted));
    }
    if (is_identifier(found->name, cells, rows))
        return ignore(fitted, "it numbers the rows");
    fit_numbers(fitted, cells, training);
    if (fitted->deviation == 0)
        return ignore(fitted, "it does not tell the training rows apart");
    return formatted("standardised: mean %.5g, deviation %.5g", fitted->mean, fitted->deviation);
}

schema fit_schema(const tn_table *table, int64_t target, selection training) {
    schema layout = {allocate(tn_table_columns(table), sizeof(column)), tn_table_columns(table)};
    for (int64_t i = 0; i < layout.count; i++) {
        int64_t index = i == 0 ? target : i - (i <= target);
        const tn_column *found = tn_table_column(table, index);
        column *fitted = &layout.columns[i];
        *fitted = (column){.name = found->name, .kind = found->is_text ? LABELS : NUMBERS};
        const char *report = (i == 0 ? fit_target : fit_input)(fitted, table, index, training);
        printf("  %-22s %s\n", shown(found->name), report);
    }
    if (input_width(&layout) == 0)
        die("no column is left to predict from");
    return layout;
}
