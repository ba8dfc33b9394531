#include "io/csv/sample.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_BYTES = 1 << 18, FEWEST_RECORDS = 8 };

/* In order of preference: a comma is the likeliest of them to be part of a cell. */
#define RARER_SEPARATORS "\t;"
static const char separators[] = RARER_SEPARATORS ",";

static bool keep_record(void *user, const tn_record *record) {
    tn_sample *sample = user;
    size_t starts_size = (record->count + 1) * sizeof *record->starts;
    size_t text_size = record->starts[record->count];
    size_t *block = malloc(starts_size + text_size);
    if (!block)
        return tn_source_no_memory(sample->source);
    tn_record *copy = &sample->records[sample->count++];
    *copy = *record;
    copy->starts = memcpy(block, record->starts, starts_size);
    copy->text = memcpy(block + record->count + 1, record->text, text_size);
    sample->bytes += text_size;
    return sample->count < TN_SAMPLE_RECORDS &&
           (sample->bytes < SAMPLE_BYTES || sample->count < FEWEST_RECORDS);
}

void tn_sample_free(tn_sample *sample) {
    for (size_t i = 0; sample && i < sample->count; i++)
        free((size_t *)sample->records[i].starts);
    free(sample);
}

tn_cell_kind tn_sample_kind(const tn_sample *sample, size_t record, size_t cell) {
    double value;
    return tn_cell_parse(tn_record_cell(&sample->records[record], cell), 0, sample->plain, &value);
}

/* The commonest count above 1, unless most records from its first on are single cells. Lines above
 * that first one may be titles, and so do not vote. */
static size_t usual_width(const tn_sample *sample) {
    size_t width = 1, most = 0;
    for (size_t i = 0; i + most < sample->count; i++) {
        size_t count = sample->records[i].count, same = 0, single = 0;
        for (size_t j = i; j < sample->count; j++) {
            same += sample->records[j].count == count && !tn_is_comment(&sample->records[j]);
            single += sample->records[j].count == 1;
        }
        if (count > 1 && same > most && same >= single) {
            width = count;
            most = same;
        }
    }
    return width;
}

static tn_sample *cut(const tn_source *source, char separator, int64_t first_line, locale_t plain) {
    tn_sample *sample = calloc(1, sizeof *sample);
    if (!sample) {
        (void)tn_source_no_memory(source);
        return NULL;
    }
    sample->source = source;
    sample->plain = plain;
    sample->scan =
        (tn_scan){separator, first_line, keep_record, sample, NULL, 0, RARER_SEPARATORS, false};
    tn_scan_records(source, &sample->scan);
    sample->width = usual_width(sample);
    return sample;
}

/* A record of the usual width scores 1, and up to 1 more for cells that are numbers or free of the
 * other separators. */
static double score(const tn_sample *sample) {
    double total = 0;
    for (size_t i = 0; sample->width > 1 && i < sample->count; i++) {
        const tn_record *record = &sample->records[i];
        if (record->count != sample->width)
            continue;
        size_t clean = 0;
        for (size_t cell = 0; cell < record->count; cell++)
            clean += !strpbrk(tn_record_cell(record, cell), separators) ||
                     tn_cell_is_number(tn_sample_kind(sample, i, cell));
        total += 1 + (double)clean / (double)record->count;
    }
    return total;
}

/* Excel's first line "sep=;". */
static char declared_separator(const tn_source *source) {
    char start[16] = "";
    tn_source_read(source, 0, start, source->size < 15 ? source->size : 15);
    const char *line = start + (strncmp(start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    line += *line == '"';
    bool declared = strncmp(line, "sep=", 4) == 0 && !strchr("\"\r\n", line[4]);
    return (char)(declared && line[5] && strchr("\"\r\n", line[5]) ? line[4] : '\0');
}

static tn_sample *cut_best(const tn_source *source, int64_t first_line, locale_t plain) {
    tn_sample *best = cut(source, ',', first_line, plain);
    if (!best || !best->scan.met_rival)
        return best;
    double best_score = 0;
    for (const char *separator = separators; *separator; separator++) {
        tn_sample *sample = cut(source, *separator, first_line, plain);
        double points = sample ? score(sample) : 0;
        bool better = points > best_score || best_score == 0;
        tn_sample_free(better ? best : sample);
        best = better ? sample : best;
        best_score = better ? points : best_score;
    }
    return best;
}

tn_sample *tn_sample_take(const tn_source *source, const tn_csv_options *options, locale_t plain) {
    char declared = declared_separator(source);
    int64_t first_line = options->header_line > 0 ? options->header_line : declared ? 2 : 1;
    char separator = (char)(options->separator ? options->separator : declared);
    tn_sample *sample =
        separator ? cut(source, separator, first_line, plain) : cut_best(source, first_line, plain);
    if (sample && tn_scan_check(source, &sample->scan) &&
        (sample->count > 0 || tn_source_refuse(source, "it has no rows of data")))
        return sample;
    tn_sample_free(sample);
    return NULL;
}
