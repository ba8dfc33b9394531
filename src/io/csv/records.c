#include "io/csv/records.h"
#include "io/stream.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE = 1 << 15, LONGEST_RECORD = 64 << 20, MOST_CELLS = 1 << 20 };

typedef struct {
    const tn_source *source;
    tn_scan *scan;
    struct csv_parser parser;
    tn_record record;
    char *text;
    size_t *starts;
    size_t length, text_room, starts_room;
    int64_t line;
    bool after_return; /* so that CR LF counts as one line end */
    bool has_nul;
    bool stopped;
} scanner;

static void give_up(scanner *in, int64_t line, const char *problem) {
    if (!in->stopped) {
        in->scan->problem = problem;
        in->scan->problem_line = line;
    }
    in->stopped = true;
}

static void count_line_end(scanner *in, int byte) {
    in->line += byte == '\r' || (byte == '\n' && !in->after_return);
    in->after_return = byte == '\r';
}

static int64_t record_line(const scanner *in) {
    return in->record.count ? in->record.line : in->line;
}

/* The length of the space, tab or no-break space at one end of a cell, or 0. */
static size_t padding(const char *byte, const char *pair) {
    if (*byte == ' ' || *byte == '\t')
        return 1;
    return pair && pair[0] == '\xC2' && pair[1] == '\xA0' ? 2 : 0;
}

static bool make_room(scanner *in, size_t length) {
    if (in->length + length > LONGEST_RECORD || in->record.count == MOST_CELLS) {
        give_up(in, record_line(in), "the row is over the limit of 64 MiB or 1,048,576 cells");
        return false;
    }
    char *text = tn_source_grow(in->source, in->text, &in->text_room, in->length + length + 1, 1);
    in->text = text ? text : in->text;
    size_t *starts = tn_source_grow(in->source, in->starts, &in->starts_room, in->record.count + 2,
                                    sizeof *starts);
    in->starts = starts ? starts : in->starts;
    in->stopped = !text || !starts;
    return !in->stopped;
}

static inline void add_cell(scanner *in, const char *cell, size_t length) {
    for (size_t cut; length && (cut = padding(cell, length > 1 ? cell : NULL)); length -= cut)
        cell += cut;
    for (size_t cut;
         length && (cut = padding(cell + length - 1, length > 1 ? cell + length - 2 : NULL));)
        length -= cut;
    bool fits = in->length + length < in->text_room && in->record.count + 1 < in->starts_room &&
                in->length + length <= LONGEST_RECORD && in->record.count < MOST_CELLS;
    if (!fits && !make_room(in, length))
        return;
    in->starts[in->record.count++] = in->length;
    if (length) {
        memcpy(in->text + in->length, cell, length);
        in->record.used = in->record.count;
    }
    in->length += length;
    in->text[in->length++] = '\0';
}

/* From libcsv, which alone meets cells that hold line ends. */
static void take_cell(void *bytes, size_t length, void *user) {
    scanner *in = user;
    const char *cell = bytes;
    if (in->stopped)
        return;
    in->record.line = record_line(in);
    for (size_t i = 0; i < length; i++)
        count_line_end(in, cell[i]);
    in->after_return = false;
    add_cell(in, cell, length);
}

/* A NUL inside a cell would cut it short. */
static bool holds_nul(const scanner *in) {
    size_t ends = 0;
    for (size_t i = 0; i < in->length; i++)
        ends += in->text[i] == '\0';
    return ends > in->record.count;
}

static void take_line_end(int byte, void *user) {
    scanner *in = user;
    if (in->record.used && in->has_nul && holds_nul(in))
        give_up(in, in->record.line, "it holds a NUL byte; save the table as CSV in UTF-8");
    if (in->record.used && !in->stopped) {
        in->starts[in->record.count] = in->length;
        in->record.text = in->text;
        in->record.starts = in->starts;
        in->stopped = !in->scan->visit(in->scan->user, &in->record);
    }
    in->record = (tn_record){0};
    in->length = 0;
    count_line_end(in, byte);
}

/* Strict mode keeps a stray quote from swallowing the rows after it. It also objects to a quote
 * inside an unquoted cell (5" disk), which is harmless, so that byte goes through leniently. */
static void parse(scanner *in, const char *bytes, size_t size) {
    struct csv_parser *parser = &in->parser;
    size_t done = 0;
    while (!in->stopped && (done += csv_parse(parser, bytes + done, size - done, take_cell,
                                              take_line_end, in)) < size) {
        if (csv_error(parser) != CSV_EPARSE) {
            in->stopped = !tn_source_no_memory(in->source);
        } else if (parser->quoted) {
            give_up(in, record_line(in),
                    "a quoted cell goes on after its closing quote; write a quote inside a cell "
                    "as \"\"");
        } else {
            unsigned char options = (unsigned char)csv_get_opts(parser);
            csv_set_opts(parser, (unsigned char)(options & ~CSV_STRICT));
            done += csv_parse(parser, bytes + done, 1, take_cell, take_line_end, in);
            csv_set_opts(parser, options);
        }
    }
    if (csv_get_buffer_size(parser) > LONGEST_RECORD)
        give_up(in, record_line(in), "a cell is over the limit of 64 MiB; is a quote not closed?");
}

static bool ends_line(char byte) {
    return (byte == '\n') | (byte == '\r');
}

/* False, with nothing taken, unless quotes come only in pairs around whole cells. */
static bool split_line(scanner *in, const char *cell, const char *end) {
    const char separator = in->scan->separator;
    const bool has_quotes = memchr(cell, '"', (size_t)(end - cell));
    in->record.line = in->line;
    in->after_return = false;
    while (!in->stopped) {
        bool quoted = has_quotes && *cell == '"';
        cell += quoted;
        const char *stop = memchr(cell, quoted ? '"' : separator, (size_t)(end - cell));
        const char *next = stop ? stop + quoted : end;
        size_t length = (size_t)((stop ? stop : end) - cell);
        if (quoted ? !stop || (next < end && *next != separator)
                   : has_quotes && memchr(cell, '"', length)) {
            in->record = (tn_record){0};
            in->length = 0;
            return false;
        }
        add_cell(in, cell, length);
        if (next == end)
            break;
        cell = next + 1;
    }
    return true;
}

/* Most lines need no state machine, which takes a third of the time. The first line end goes
 * through libcsv, to finish the line that it may hold part of. */
static void parse_piece(scanner *in, const char *bytes, size_t size) {
    in->has_nul = in->has_nul || memchr(bytes, '\0', size);
    for (const char *rival = in->scan->rivals; rival && *rival; rival++)
        in->scan->met_rival = in->scan->met_rival || memchr(bytes, *rival, size);
    const char *line = bytes, *end = bytes + size;
    for (const char *feed; !in->stopped && (feed = memchr(line, '\n', (size_t)(end - line)));
         line = feed + 1) {
        const char *stop = memchr(line, '\r', (size_t)(feed - line));
        if (line == bytes || in->parser.quoted || (stop && stop + 1 < feed) || ends_line(*line) ||
            !split_line(in, line, stop ? stop : feed))
            parse(in, line, (size_t)(feed + 1 - line));
        else
            take_line_end('\n', in);
    }
    parse(in, line, (size_t)(end - line));
}

/* Returns how many bytes of the byte-order mark and of unwanted lines a piece starts with. */
static size_t skip_lead(scanner *in, const char *bytes, size_t size, bool first) {
    size_t skipped = first && size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (skipped < size && in->line < in->scan->first_line)
        count_line_end(in, bytes[skipped++]);
    return skipped;
}

void tn_scan_records(const tn_source *source, tn_scan *scan) {
    scanner in = {.source = source, .scan = scan, .line = 1};
    csv_init(&in.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&in.parser, (unsigned char)scan->separator);
    csv_set_blk_size(&in.parser, PIECE);
    tn_stream stream;
    tn_stream_open(&stream, source, tn_is_gzip(source));
    char piece[PIECE];
    for (size_t size; !in.stopped && (size = tn_stream_some(&stream, piece, sizeof piece));) {
        size_t skipped = skip_lead(&in, piece, size, stream.position == size);
        parse_piece(&in, piece + skipped, size - skipped);
    }
    in.stopped = in.stopped || tn_error(source->cx);
    if (!in.stopped && csv_fini(&in.parser, take_cell, take_line_end, &in) != 0)
        give_up(&in, record_line(&in), "a quote is never closed");
    tn_stream_close(&stream);
    csv_free(&in.parser);
    free(in.text);
    free(in.starts);
}

bool tn_scan_check(const tn_source *source, const tn_scan *scan) {
    if (scan->problem)
        return tn_source_refuse(source, "line %" PRId64 ": %s", scan->problem_line, scan->problem);
    return !tn_error(source->cx);
}

int64_t tn_most_records(const tn_source *source, size_t cells) {
    tn_stream stream;
    tn_stream_open(&stream, source, tn_is_gzip(source));
    char piece[1 + PIECE] = {'\n'};
    uint64_t lines = 0;
    for (size_t size; (size = tn_stream_some(&stream, piece + 1, PIECE)); piece[0] = piece[size]) {
        uint16_t starts = 0;
        for (size_t i = 0; i < size; i++)
            starts = (uint16_t)(starts + (ends_line(piece[i]) > ends_line(piece[i + 1])));
        lines += starts;
    }
    uint64_t fitting = stream.position / cells + 1;
    tn_stream_close(&stream);
    return (int64_t)(lines < fitting ? lines : fitting);
}
