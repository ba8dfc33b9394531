/* Where a table starts, and whether its first row holds names. */
#ifndef TN_IO_CSV_HEADER_H
#define TN_IO_CSV_HEADER_H

#include "io/csv/sample.h"

typedef struct {
    const tn_record *names; /* in the sample; NULL if the table has none */
    int64_t first_line;     /* of the data */
    size_t width;
} tn_header;

bool tn_header_find(const tn_sample *sample, const tn_csv_options *options, tn_header *header);

#endif
