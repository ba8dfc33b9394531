/* Gathers runs of any length and alignment into the whole lines that go around the caches. */
#include "kernels/kernels.h"

#include <string.h>

static void flush(tn_stream *stream) {
    if (stream->waiting > 0)
        memcpy(stream->end - stream->waiting, stream->line, stream->waiting);
    stream->waiting = 0;
}

void tn_stream_write(const tn_kernels *kernels, tn_stream *stream, char *to, const char *from,
                     size_t bytes, const char *coming) {
    const tn_lane *lane = kernels->lanes[TN_F32];
    if (to != stream->end)
        flush(stream);
    stream->end = to + bytes;
    size_t head = -(uintptr_t)to % TN_ALIGNMENT;
    head = head < bytes ? head : bytes;
    if (stream->waiting > 0) {
        memcpy(stream->line + stream->waiting, from, head);
        stream->waiting += head;
        if (stream->waiting < TN_ALIGNMENT)
            return;
        lane->stream(to + head - TN_ALIGNMENT, stream->line, TN_ALIGNMENT, coming);
    } else if (head > 0) {
        memcpy(to, from, head);
    }
    stream->waiting = (bytes - head) % TN_ALIGNMENT;
    lane->stream(to + head, from + head, bytes - head - stream->waiting, coming + head);
    if (stream->waiting > 0)
        memcpy(stream->line, from + bytes - stream->waiting, stream->waiting);
}

void tn_stream_finish(tn_stream *stream) {
    flush(stream);
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}
