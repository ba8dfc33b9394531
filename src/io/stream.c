#include "io/stream.h"

#include <stdlib.h>
#include <string.h>

/* Deflate spends at least two bits on a run of 258 bytes. */
enum { BEST_RATIO = 1032, LARGEST_STEP = 1 << 30 };

static uint64_t lesser(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

bool tn_is_gzip(const tn_source *source) {
    unsigned char start[3];
    return source->size >= sizeof start && tn_source_read(source, 0, start, sizeof start) &&
           memcmp(start, "\x1f\x8b\x08", sizeof start) == 0;
}

bool tn_stream_open(tn_stream *stream, const tn_source *source, bool gzipped) {
    *stream = (tn_stream){.source = source, .most = source->size * (gzipped ? BEST_RATIO : 1)};
    stream->inflater = gzipped ? tn_inflater_new(source, NULL, 0) : NULL;
    return !gzipped || stream->inflater;
}

bool tn_stream_open_member(tn_stream *stream, const tn_source *source, zip_t *zip, uint64_t index) {
    *stream = (tn_stream){.source = source};
    zip_stat_t status;
    if (zip_stat_index(zip, index, 0, &status) != 0)
        return tn_source_refuse(source, "%s", zip_strerror(zip));
    if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE)
        return tn_source_refuse(source, "unsupported zip compression method %d",
                                status.comp_method);
    bool deflated = status.comp_method == ZIP_CM_DEFLATE;
    stream->most =
        lesser(status.size, lesser(status.comp_size, source->size) * (deflated ? BEST_RATIO : 1));
    stream->member = zip_fopen_index(zip, index, deflated ? ZIP_FL_COMPRESSED : 0);
    if (!stream->member)
        return tn_source_refuse(source, "%s", zip_strerror(zip));
    stream->inflater = deflated ? tn_inflater_new(source, stream->member, status.crc) : NULL;
    return !deflated || stream->inflater;
}

void tn_stream_close(tn_stream *stream) {
    free(stream->inflater);
    if (stream->member)
        zip_fclose(stream->member);
}

static size_t step(tn_stream *stream, void *buffer, size_t bytes) {
    if (stream->inflater)
        return tn_inflate(stream->inflater, buffer, (uint32_t)bytes);
    if (stream->member)
        return tn_zip_read(stream->source, stream->member, buffer, bytes);
    bytes = lesser(bytes, stream->most - stream->position);
    return tn_source_read(stream->source, stream->position, buffer, bytes) ? bytes : 0;
}

size_t tn_stream_some(tn_stream *stream, void *buffer, size_t bytes) {
    size_t done = 0;
    for (size_t got = 1; got > 0 && done < bytes && !tn_error(stream->source->cx); done += got) {
        got = step(stream, (char *)buffer + done, lesser(bytes - done, LARGEST_STEP));
        stream->position += got;
    }
    return tn_error(stream->source->cx) ? 0 : done;
}

bool tn_stream_read(tn_stream *stream, void *buffer, size_t bytes) {
    return tn_stream_some(stream, buffer, bytes) == bytes ||
           tn_source_refuse(stream->source, "the file is cut short");
}

bool tn_stream_skip(tn_stream *stream, uint64_t bytes) {
    char unwanted[512];
    for (; bytes > sizeof unwanted; bytes -= sizeof unwanted)
        if (!tn_stream_read(stream, unwanted, sizeof unwanted))
            return false;
    return tn_stream_read(stream, unwanted, bytes);
}

bool tn_stream_finish(tn_stream *stream) {
    char extra;
    if (tn_stream_some(stream, &extra, 1) > 0)
        return tn_source_refuse(stream->source, "it holds more data than its header says");
    return !tn_error(stream->source->cx);
}
