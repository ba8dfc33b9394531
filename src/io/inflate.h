/* Undoing deflate, in a gzip file or in a member of a zip file, and checking the result's CRC. */
#ifndef TN_IO_INFLATE_H
#define TN_IO_INFLATE_H

#include "io/source.h"

#include <zip.h>

typedef struct tn_inflater tn_inflater;

/* For a gzip file, or with `member` for its compressed bytes and the CRC that the zip file lists.
 * NULL after raising the error. Release it with free. */
tn_inflater *tn_inflater_new(const tn_source *source, zip_file_t *member, uint32_t crc);

/* Returns how many bytes it gave: fewer than asked only at the end, or after raising an error. */
size_t tn_inflate(tn_inflater *inflater, void *buffer, uint32_t bytes);

/* zip_fread, which gives 0 after raising an error. */
size_t tn_zip_read(const tn_source *source, zip_file_t *member, void *buffer, size_t bytes);

#endif
