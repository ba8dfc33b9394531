#include "io/stream.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Deflate spends at least two bits on a run of 258 bytes. */
enum { BEST_RATIO = 1032, LARGEST_STEP = 1 << 30 };

struct tn_gunzip {
    z_stream z;
    uint64_t taken;
    bool between_members;
    unsigned char input[1 << 16];
};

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
    if (!gzipped)
        return true;
    stream->gunzip = calloc(1, sizeof *stream->gunzip);
    return (stream->gunzip && inflateInit2(&stream->gunzip->z, 16 + MAX_WBITS) == Z_OK) ||
           tn_source_no_memory(source);
}

bool tn_stream_open_member(tn_stream *stream, const tn_source *source, zip_t *zip, uint64_t index) {
    *stream = (tn_stream){.source = source};
    zip_stat_t status;
    if (zip_stat_index(zip, index, 0, &status) != 0)
        return tn_source_refuse(source, "%s", zip_strerror(zip));
    if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE)
        return tn_source_refuse(source, "unsupported zip compression method %d",
                                status.comp_method);
    uint64_t ratio = status.comp_method == ZIP_CM_STORE ? 1 : BEST_RATIO;
    stream->most = lesser(status.size, lesser(status.comp_size, source->size) * ratio);
    stream->member = zip_fopen_index(zip, index, 0);
    return stream->member || tn_source_refuse(source, "%s", zip_strerror(zip));
}

void tn_stream_close(tn_stream *stream) {
    if (stream->gunzip)
        inflateEnd(&stream->gunzip->z);
    free(stream->gunzip);
    if (stream->member)
        zip_fclose(stream->member);
}

static bool refill(const tn_source *source, struct tn_gunzip *state) {
    size_t bytes = lesser(sizeof state->input, source->size - state->taken);
    if (bytes == 0)
        return !state->between_members && tn_source_refuse(source, "the file is cut short");
    state->z.next_in = state->input;
    state->z.avail_in = (uInt)bytes;
    state->taken += bytes;
    return tn_source_read(source, state->taken - bytes, state->input, bytes);
}

static size_t gunzip_some(const tn_source *source, struct tn_gunzip *state, void *buffer,
                          size_t bytes) {
    state->z.next_out = buffer;
    state->z.avail_out = (uInt)bytes;
    while (state->z.avail_out > 0 && (state->z.avail_in > 0 || refill(source, state))) {
        int code = inflate(&state->z, Z_NO_FLUSH);
        state->between_members = code == Z_STREAM_END;
        if (state->between_members)
            code = inflateReset(&state->z);
        if (code == Z_MEM_ERROR)
            return tn_source_no_memory(source);
        if (code != Z_OK)
            return tn_source_refuse(source, "the gzip data is damaged");
    }
    return bytes - state->z.avail_out;
}

static size_t step(tn_stream *stream, void *buffer, size_t bytes) {
    if (stream->gunzip)
        return gunzip_some(stream->source, stream->gunzip, buffer, bytes);
    if (stream->member) {
        zip_int64_t got = zip_fread(stream->member, buffer, bytes);
        if (got < 0)
            return tn_source_refuse(stream->source, "the zip data is damaged: %s",
                                    zip_file_strerror(stream->member));
        return (size_t)got;
    }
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
