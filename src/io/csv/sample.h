/* The first records of a file, cut with the separator that suits them best. */
#ifndef TN_IO_CSV_SAMPLE_H
#define TN_IO_CSV_SAMPLE_H

#include "io/csv/cell.h"
#include "io/csv/records.h"

enum { TN_SAMPLE_RECORDS = 200 };

typedef struct {
    const tn_source *source;
    locale_t plain;
    tn_scan scan;
    tn_record records[TN_SAMPLE_RECORDS];
    size_t count;
    size_t bytes;
    size_t width; /* the usual number of cells */
} tn_sample;

/* NULL on failure. Otherwise it has at least one record. */
tn_sample *tn_sample_take(const tn_source *source, const tn_csv_options *options, locale_t plain);
void tn_sample_free(tn_sample *sample);

tn_cell_kind tn_sample_kind(const tn_sample *sample, size_t record, size_t cell);

/* "# " starts a comment; "#" alone is a common name for a column. */
static inline bool tn_is_comment(const tn_record *record) {
    return record->text[0] == '#' && record->text[1] == ' ';
}

#endif
