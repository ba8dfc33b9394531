/* A table being read, and what is known of each column. */
#ifndef TN_IO_CSV_TABLE_H
#define TN_IO_CSV_TABLE_H

#include "io/csv/header.h"

#include <jansson.h>

typedef struct {
    int64_t count;
    int64_t line; /* of the first one */
    char *text;   /* of the first one */
} tn_tally;

typedef struct {
    char decimal; /* 0 until it is known */
    bool forced;  /* to be text, by the options */
    bool stale;   /* the values read so far took it for something else */
    tn_column public;
    json_t *codes; /* from a label to its index; owns the labels' text */
    tn_tally kinds[TN_CELL_KINDS];
} tn_table_field;

struct tn_table {
    tn_source source;
    locale_t plain;   /* "C" */
    locale_t unicode; /* for letter case, if a name goes beyond ASCII */
    char separator;
    int64_t first_line;
    size_t width;
    tn_table_field *fields;
    json_t *exact_names, *loose_names; /* from a name to its column, or to -1 for several */
    int64_t rows, capacity;
    double *values; /* (capacity, width) */
    int64_t *lines; /* (capacity) */
    tn_loan *values_loan, *lines_loan;
};

/* Gives the fields their names, and marks those that the options force to be text. */
bool tn_table_name_fields(tn_table *table, const tn_record *names, const tn_csv_options *options);

/* Fills `values`, `lines` and the fields' descriptions. */
bool tn_table_read_rows(tn_table *table, char decimal);

/* After a first reading: settles each field's kind and decimal mark, marking those that were read
 * wrongly as stale, or refuses the file. */
bool tn_table_settle(tn_table *table, char decimal);

#endif
