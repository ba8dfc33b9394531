/* Deciding, from all of a column's cells, whether it is text and which decimal mark it uses. */
#include "io/csv/table.h"

#include <inttypes.h>

#define CELL_AT "line %" PRId64 ", column \"%.60s\": \"%s\" "

/* A little text among numbers is a slip rather than a sign that they are labels. */
static bool check_text(const tn_table *table, const tn_table_field *field) {
    const tn_tally *text = &field->kinds[TN_CELL_TEXT];
    int64_t numbers = 0;
    for (int kind = TN_CELL_PLAIN; kind < TN_CELL_KINDS; kind++)
        numbers += field->kinds[kind].count;
    if (field->forced || (numbers < 9 * text->count && (text->count > 1 || numbers < 2)))
        return true;
    return tn_source_refuse(&table->source,
                            CELL_AT
                            "is not a number, as %" PRId64 " other cells there are; "
                            "correct it, leave it empty, or name the column as a text column",
                            text->line, field->public.name, text->text, numbers);
}

static const tn_tally *sure_of(const tn_table_field *field, char mark) {
    return &field->kinds[mark == '.' ? TN_CELL_POINT : TN_CELL_COMMA];
}

static const tn_tally *unsure_of(const tn_table_field *field, char mark) {
    return &field->kinds[mark == '.' ? TN_CELL_POINT_OR_GROUP : TN_CELL_COMMA_OR_GROUP];
}

static char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

/* The mark on which the columns of numbers agree, or 0. */
static char common_mark(const tn_table *table) {
    bool points = false, commas = false;
    for (size_t i = 0; i < table->width; i++) {
        const tn_table_field *field = &table->fields[i];
        points = points || (!field->public.is_text && sure_of(field, '.')->count);
        commas = commas || (!field->public.is_text && sure_of(field, ',')->count);
    }
    return (char)(points == commas ? '\0' : points ? '.' : ',');
}

static bool settle_mark(const tn_table *table, tn_table_field *field, char given, char common) {
    int64_t points = sure_of(field, '.')->count, commas = sure_of(field, ',')->count;
    char mark = (char)(given                  ? given
                       : points + commas == 0 ? common
                       : points >= commas     ? '.'
                                              : ',');
    /* Semicolons are what spreadsheets write where the point groups thousands. */
    if (!mark && !unsure_of(field, ',')->count &&
        (table->separator != ';' || !unsure_of(field, '.')->count))
        mark = '.';
    if (!mark) {
        const tn_tally *cell = unsure_of(field, unsure_of(field, ',')->count ? ',' : '.');
        return tn_source_refuse(&table->source,
                                CELL_AT "could have three decimals or a group of thousands; set "
                                        "the decimal mark option",
                                cell->line, field->public.name, cell->text);
    }
    const tn_tally *stray = sure_of(field, other_mark(mark));
    if (stray->count)
        return tn_source_refuse(&table->source,
                                CELL_AT "does not go with the column's decimal mark, \"%c\"",
                                stray->line, field->public.name, stray->text, mark);
    field->stale = !given && unsure_of(field, other_mark(mark))->count;
    field->decimal = mark;
    return true;
}

bool tn_table_settle(tn_table *table, char decimal) {
    char common = common_mark(table);
    for (size_t i = 0; i < table->width; i++) {
        tn_table_field *field = &table->fields[i];
        if (field->public.is_text ? !check_text(table, field)
                                  : !settle_mark(table, field, decimal, common))
            return false;
    }
    return true;
}
