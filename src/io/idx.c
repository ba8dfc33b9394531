/* IDX files: 00 00 type rank, the sizes, and then the elements, all big-endian. */
#include "io/archive.h"
#include "io/dtypes.h"

bool tn_idx_describe(tn_stream *stream, const unsigned char *start, tn_member *member) {
    int dtype = 0;
    while (dtype < TN_DTYPE_COUNT && (!start[2] || tn_foreign_dtypes[dtype].idx != start[2]))
        dtype++;
    if (dtype == TN_DTYPE_COUNT)
        return tn_source_refuse(stream->source, "it starts like IDX, but 0x%02X is no IDX type",
                                start[2]);
    member->entry.dtype = (tn_dtype)dtype;
    member->big_endian = true;
    for (int i = 0; i < start[3]; i++) {
        uint32_t size;
        if (!tn_stream_read(stream, &size, sizeof size))
            return false;
        tn_member_add_axis(member, __builtin_bswap32(size));
    }
    return tn_member_fill_stream(stream, member);
}
