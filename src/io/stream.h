/* Reading from front to back: a plain file, a gzipped one, or a member of a zip file. */
#ifndef TN_IO_STREAM_H
#define TN_IO_STREAM_H

#include "io/inflate.h"

typedef struct {
    const tn_source *source;
    uint64_t position;
    uint64_t most; /* it cannot hold more bytes than this; a plain file holds just as many */
    tn_inflater *inflater;
    zip_file_t *member;
} tn_stream;

bool tn_is_gzip(const tn_source *source);

/* Close the stream whether or not these succeed. */
bool tn_stream_open(tn_stream *stream, const tn_source *source, bool gzipped);
bool tn_stream_open_member(tn_stream *stream, const tn_source *source, zip_t *zip, uint64_t index);
void tn_stream_close(tn_stream *stream);

/* Returns how many bytes were read: fewer than asked only at the end, and 0 after a failure. */
size_t tn_stream_some(tn_stream *stream, void *buffer, size_t bytes);

bool tn_stream_read(tn_stream *stream, void *buffer, size_t bytes);
bool tn_stream_skip(tn_stream *stream, uint64_t bytes);

/* Checks that nothing is left, which also has the checksum verified. */
bool tn_stream_finish(tn_stream *stream);

#endif
