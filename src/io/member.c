/* One array of a file: its size, and its way into a tensor. */
#include "io/archive.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_ELEMENTS (INT64_C(1) << 56)

bool tn_member_exclude(const tn_source *source, tn_member *member, const char *format, ...) {
    if (member->entry.problem)
        return true;
    char problem[160];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(problem, sizeof problem, format, values);
    va_end(values);
    member->entry.shape = TN_SCALAR;
    member->entry.problem = strdup(problem);
    return member->entry.problem || tn_source_no_memory(source);
}

void tn_member_add_axis(tn_member *member, int64_t size) {
    tn_shape *shape = &member->entry.shape;
    if (shape->rank < TN_MAX_RANK)
        shape->dims[shape->rank] = size;
    shape->rank++;
}

bool tn_member_measure(const tn_source *source, tn_member *member) {
    tn_shape *shape = &member->entry.shape;
    if (member->entry.problem)
        *shape = TN_SCALAR;
    if (shape->rank > TN_MAX_RANK)
        return tn_member_exclude(source, member, "it has %d axes, and the limit is %d", shape->rank,
                                 TN_MAX_RANK);
    int64_t count = 1;
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] == 0)
            empty = true;
        else if (shape->dims[i] < 0 || __builtin_mul_overflow(count, shape->dims[i], &count) ||
                 count > MOST_ELEMENTS)
            return tn_source_refuse(source, "its header gives an impossible size");
    }
    member->bytes = empty ? 0 : (uint64_t)count * tn_dtype_size(member->entry.dtype);
    return true;
}

bool tn_member_fill_stream(const tn_stream *stream, tn_member *member) {
    member->offset = stream->position;
    if (!tn_member_measure(stream->source, member))
        return false;
    if (member->entry.problem)
        return true;
    uint64_t end = member->offset + member->bytes;
    if (end > stream->most)
        return tn_source_refuse(
            stream->source, "the file is cut short: its header promises %" PRIu64 " bytes", end);
    return end == stream->most || (stream->inflater && !stream->member) ||
           tn_source_refuse(stream->source, "it holds more data than its header says");
}

/* The size of a number: half an element for complex dtypes. */
static size_t word_size(tn_dtype dtype) {
    return tn_dtype_size(dtype) / (dtype == TN_C64 || dtype == TN_C128 ? 2 : 1);
}

#define SWAP_WORDS(bits)                                                       \
    for (uint##bits##_t *word = data, *end = word + count; word < end; word++) \
    *word = __builtin_bswap##bits(*word)

static void make_native(const tn_member *member, void *data) {
    size_t size = word_size(member->entry.dtype);
    size_t count = member->bytes / size;
    if (member->entry.dtype == TN_BOOL)
        for (uint8_t *flag = data, *end = flag + count; flag < end; flag++)
            *flag = *flag != 0;
    if (member->big_endian && size == 2)
        SWAP_WORDS(16);
    if (member->big_endian && size == 4)
        SWAP_WORDS(32);
    if (member->big_endian && size == 8)
        SWAP_WORDS(64);
}

static bool read_elements(const tn_archive *archive, const tn_member *member, void *data) {
    const tn_source *source = &archive->source;
    if (!archive->zip && !archive->gzipped)
        return tn_source_read(source, member->offset, data, member->bytes);
    tn_stream stream;
    bool read = (archive->zip ? tn_stream_open_member(&stream, source, archive->zip, member->index)
                              : tn_stream_open(&stream, source, true)) &&
                tn_stream_skip(&stream, member->offset) &&
                tn_stream_read(&stream, data, member->bytes) && tn_stream_finish(&stream);
    tn_stream_close(&stream);
    return read;
}

tn_tensor tn_member_read(tn_archive *archive, const tn_member *member) {
    tn_context *cx = archive->source.cx;
    tn_shape stored = member->entry.shape;
    for (int i = 0; member->column_major && i < stored.rank; i++)
        stored.dims[i] = member->entry.shape.dims[stored.rank - 1 - i];
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor t = tn_empty(cx, member->entry.dtype, stored);
    tn_array array;
    if (tn_mutable_data(t, &array) == TN_OK && read_elements(archive, member, array.data))
        make_native(member, array.data);
    return tn_scope_return(scope, member->column_major ? tn_copy(tn_permute(t, TN_ALL)) : t);
}

typedef struct {
    void *start;
    size_t length;
} mapping;

static void unmap(void *user) {
    mapping *pages = user;
    munmap(pages->start, pages->length);
    free(pages);
}

static bool can_map(const tn_archive *archive, const tn_member *member) {
    return archive->source.descriptor >= 0 && !archive->zip && !archive->gzipped &&
           !member->big_endian && !member->column_major && member->bytes > 0 &&
           member->entry.dtype != TN_BOOL && member->offset % word_size(member->entry.dtype) == 0;
}

tn_tensor tn_member_map(tn_archive *archive, const tn_member *member) {
    mapping *pages = can_map(archive, member) ? malloc(sizeof *pages) : NULL;
    size_t lead = member->offset % (size_t)sysconf(_SC_PAGESIZE);
    void *start = pages ? mmap(NULL, lead + member->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE,
                               archive->source.descriptor, (off_t)(member->offset - lead))
                        : MAP_FAILED;
    if (!pages || start == MAP_FAILED) {
        free(pages);
        return tn_member_read(archive, member);
    }
    *pages = (mapping){start, lead + member->bytes};
    tn_array array = {(char *)start + lead, member->entry.dtype, member->entry.shape, {0}};
    int64_t stride = 1;
    for (int i = array.shape.rank - 1; i >= 0; i--) {
        array.strides[i] = stride;
        stride *= array.shape.dims[i];
    }
    return tn_adopt(archive->source.cx, &array, true, unmap, pages);
}
