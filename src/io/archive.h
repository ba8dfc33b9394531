/* An open file of arrays. Each format's reader only lists its members; member.c reads them. */
#ifndef TN_IO_ARCHIVE_H
#define TN_IO_ARCHIVE_H

#include "io/stream.h"

#include <jansson.h>

typedef struct {
    tn_entry entry;  /* owns its strings */
    uint64_t index;  /* in the zip file */
    uint64_t offset; /* of the elements, in the file or the zip member */
    uint64_t bytes;
    bool big_endian;
    bool column_major;
} tn_member;

struct tn_archive {
    tn_source source;
    bool gzipped;
    zip_t *zip;
    tn_member *members;
    size_t count;
    size_t capacity;
    json_t *positions; /* from a name to its place in `members` */
    json_t *metadata;
    const char **metadata_keys;
};

/* Appends a blank member, and has errors name it. NULL on failure. */
tn_member *tn_archive_add(tn_archive *archive, const char *name, size_t length);

/* Marks a member as one that is listed but cannot be read. False only without memory. */
bool tn_member_exclude(const tn_source *source, tn_member *member, const char *format, ...)
    TN_PRINTF(3, 4);

/* Appends a size to the shape. Past TN_MAX_RANK, only the rank grows. */
void tn_member_add_axis(tn_member *member, int64_t size);

/* Checks the shape and sets `bytes`. */
bool tn_member_measure(const tn_source *source, tn_member *member);

/* For a member whose elements fill the rest of the stream: measures it, and checks that it fits. */
bool tn_member_fill_stream(const tn_stream *stream, tn_member *member);

tn_tensor tn_member_read(tn_archive *archive, const tn_member *member);
tn_tensor tn_member_map(tn_archive *archive, const tn_member *member);

#define TN_NPY_MAGIC "\x93NUMPY"

/* These read a header, of which the first four bytes have been taken from the stream. */
bool tn_npy_describe(tn_stream *stream, tn_member *member);
bool tn_idx_describe(tn_stream *stream, const unsigned char *start, tn_member *member);

bool tn_npz_list(tn_archive *archive);
bool tn_safetensors_list(tn_archive *archive);

#endif
