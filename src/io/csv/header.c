#include "io/csv/header.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    size_t filled, numbers, texts;
} census;

static census count_cells(const tn_sample *sample, size_t row) {
    census cells = {0};
    for (size_t i = 0; i < sample->records[row].used; i++) {
        tn_cell_kind kind = tn_sample_kind(sample, row, i);
        cells.filled += *tn_record_cell(&sample->records[row], i) != '\0';
        cells.numbers += tn_cell_is_number(kind);
        cells.texts += kind == TN_CELL_TEXT;
    }
    return cells;
}

/* The widest of the records from `row` on that have no value past `limit` cells. */
static size_t used_width(const tn_sample *sample, size_t row, size_t limit) {
    size_t width = 0;
    for (; row < sample->count; row++) {
        size_t used = sample->records[row].used;
        width = used > width && used <= limit ? used : width;
    }
    return width;
}

static bool has_text_over_numbers(const tn_sample *sample, size_t row) {
    for (size_t cell = 0; cell < sample->records[row].used; cell++) {
        if (tn_sample_kind(sample, row, cell) != TN_CELL_TEXT)
            continue;
        size_t numbers = 0, texts = 0;
        for (size_t below = row + 1; below < sample->count; below++) {
            tn_cell_kind kind = tn_sample_kind(sample, below, cell);
            numbers += tn_cell_is_number(kind);
            texts += kind == TN_CELL_TEXT;
        }
        if (numbers > 0 && numbers >= 2 * texts)
            return true;
    }
    return false;
}

static size_t count_recurring_texts(const tn_sample *sample, size_t row) {
    size_t count = 0;
    for (size_t cell = 0; cell < sample->records[row].used; cell++) {
        const char *text = tn_record_cell(&sample->records[row], cell);
        bool recurs = false;
        for (size_t below = row + 1; below < sample->count && !recurs; below++)
            recurs = strcmp(text, tn_record_cell(&sample->records[below], cell)) == 0;
        count += recurs && tn_sample_kind(sample, row, cell) == TN_CELL_TEXT;
    }
    return count;
}

/* Names 0, 1, 2, ... as pandas gives them: after the index's empty name, or over fractions. */
static bool numbers_the_columns(const tn_sample *sample, size_t row) {
    const tn_record *record = &sample->records[row];
    size_t first = *tn_record_cell(record, 0) == '\0';
    for (size_t cell = first; cell < record->used; cell++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%zu", cell - first);
        if (strcmp(tn_record_cell(record, cell), number) != 0)
            return false;
    }
    bool fractions = row + 1 < sample->count && record->used > 1;
    for (size_t cell = 0; fractions && cell < record->used; cell++)
        fractions = tn_sample_kind(sample, row + 1, cell) > TN_CELL_PLAIN;
    return first || fractions;
}

/* Titles and notes are narrower than the table or mostly empty. A comment counts only directly
 * above the data, where numpy.savetxt puts the names. */
static bool may_start_table(const tn_sample *sample, size_t row, size_t width) {
    const tn_record *record = &sample->records[row];
    census cells = count_cells(sample, row);
    bool last = row + 1 == sample->count;
    if (record->count < width || (record->used > sample->width && !last && cells.filled < width))
        return false;
    if (tn_is_comment(record))
        return !last && !tn_is_comment(record + 1) && record->count == sample->width &&
               count_cells(sample, row + 1).numbers > 0;
    if (record->used > sample->width && !last)
        return count_cells(sample, row + 1).numbers > 0 || record[1].count != sample->width ||
               !has_text_over_numbers(sample, row + 1);
    return cells.texts == 0 || 2 * (cells.filled + (record->text[0] == '\0')) > width;
}

/* A row of group names or of export details gives way to fuller names below it, and any row to
 * names that a blank line or their width sets apart. */
static bool gives_way(const tn_sample *sample, size_t row, size_t width) {
    const tn_record *record = &sample->records[row];
    if (row + 1 == sample->count || !may_start_table(sample, row + 1, width))
        return false;
    census own = count_cells(sample, row), next = count_cells(sample, row + 1);
    bool set_apart = record[1].line > record->line + 1 || record->used > width;
    return next.numbers == 0 && has_text_over_numbers(sample, row + 1) &&
           (next.texts > own.filled || (next.texts == width && set_apart));
}

/* Without names, lines passed over may have been the names, cut another way than the data. */
static bool check_nothing_lost(const tn_sample *sample, size_t row) {
    const tn_record *above = NULL;
    for (size_t i = 0; i < row; i++)
        above = tn_is_comment(&sample->records[i]) ? above : &sample->records[i];
    return !above ||
           tn_source_refuse(sample->source,
                            "line %" PRId64 " (\"%.40s\") has %zu cell%s, but the rows below have "
                            "%zu, so it could be a title or the column names; set the separator or "
                            "the header line option",
                            above->line, above->text, above->used, above->used == 1 ? "" : "s",
                            sample->width);
}

static bool holds_names(const tn_sample *sample, size_t row) {
    census cells = count_cells(sample, row);
    if (cells.texts == 0)
        return numbers_the_columns(sample, row);
    if (has_text_over_numbers(sample, row))
        return true;
    size_t recurring = count_recurring_texts(sample, row);
    /* One name may well be a label too, as in a column "spam". */
    if (cells.numbers == 0)
        return recurring < 2 || 2 * recurring <= cells.texts;
    return recurring == 0 &&
           tn_source_refuse(sample->source,
                            "line %" PRId64 " has numbers like the rows below, so it could be data "
                            "or the column names; set the header line option",
                            sample->records[row].line);
}

bool tn_header_find(const tn_sample *sample, const tn_csv_options *options, tn_header *header) {
    size_t width = used_width(sample, sample->count / 2, sample->width);
    size_t row = 0;
    bool named = options->header_line > 0;
    if (options->header_line == TN_NO_HEADER) {
        while (row + 1 < sample->count && tn_is_comment(&sample->records[row]))
            row++;
    } else if (!named) {
        while (row + 1 < sample->count &&
               (!may_start_table(sample, row, width) || gives_way(sample, row, width)))
            row++;
        named = holds_names(sample, row);
        if (!named)
            check_nothing_lost(sample, row);
    } else if (sample->records[0].line != options->header_line) {
        return tn_source_refuse(sample->source, "the header line, %" PRId64 ", is blank",
                                options->header_line);
    }
    if (tn_error(sample->source->cx))
        return false;
    if (named && row + 1 == sample->count)
        return tn_source_refuse(sample->source,
                                "it has no rows of data below the names on line %" PRId64,
                                sample->records[row].line);
    const tn_record *first = &sample->records[row];
    *header =
        (tn_header){named ? first : NULL, first[named].line, used_width(sample, row, first->count)};
    return true;
}
