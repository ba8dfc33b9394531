/* What a cell's text is, and its value if it is a number. */
#ifndef TN_IO_CSV_CELL_H
#define TN_IO_CSV_CELL_H

#include <locale.h>
#include <stdbool.h>

typedef enum {
    TN_CELL_MISSING,     /* empty, or NA */
    TN_CELL_PLACEHOLDER, /* "-" or "?": missing among numbers, but a label among text */
    TN_CELL_TEXT,
    TN_CELL_PLAIN,          /* a number with no decimal mark */
    TN_CELL_POINT,          /* 1.5 or 1,234.5 */
    TN_CELL_COMMA,          /* 1,5 or 1.234,5 */
    TN_CELL_POINT_OR_GROUP, /* 1.234 */
    TN_CELL_COMMA_OR_GROUP, /* 1,234 */
    TN_CELL_KINDS
} tn_cell_kind;

static inline bool tn_cell_is_number(tn_cell_kind kind) {
    return kind >= TN_CELL_PLAIN;
}

/* Sets `value` to the number, correctly rounded, or to NaN. The mark in 1.234 or 1,234 groups
 * thousands if `decimal` is the other mark; 0 is neither. `plain` is the "C" locale. */
tn_cell_kind tn_cell_parse(const char *text, char decimal, locale_t plain, double *value);

#endif
