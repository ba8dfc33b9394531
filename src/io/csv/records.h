/* Cutting text into records and cells with libcsv, and counting lines. */
#ifndef TN_IO_CSV_RECORDS_H
#define TN_IO_CSV_RECORDS_H

#include "io/source.h"

typedef struct {
    int64_t line;
    size_t count; /* of cells */
    size_t used;  /* `count`, less the empty cells at the end */
    const char *text;
    const size_t *starts; /* of each cell in `text`, and then of the end */
} tn_record;

/* Without its quotes and the spaces around it. */
static inline const char *tn_record_cell(const tn_record *record, size_t i) {
    return i < record->count ? record->text + record->starts[i] : "";
}

typedef struct {
    char separator;
    int64_t first_line;
    /* Sees each record that is not blank, and returns whether to go on. */
    bool (*visit)(void *user, const tn_record *record);
    void *user;
    /* Set if the text cannot be cut with this separator. That is not yet an error of the context,
     * since another may do. */
    const char *problem;
    int64_t problem_line;
    const char *rivals; /* bytes to look out for, or NULL */
    bool met_rival;
} tn_scan;

void tn_scan_records(const tn_source *source, tn_scan *scan);

/* Turns a scan's problem into an error. Returns whether the context has none. */
bool tn_scan_check(const tn_source *source, const tn_scan *scan);

/* An upper bound on the records that have at least `cells` cells. */
int64_t tn_most_records(const tn_source *source, size_t cells);

#endif
