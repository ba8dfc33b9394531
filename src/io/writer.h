/* What the writers of the formats share. */
#ifndef TN_IO_WRITER_H
#define TN_IO_WRITER_H

#include "io/source.h"

typedef struct {
    tn_source target; /* names the file in errors */
    const char *const *names;
    const tn_tensor *tensors;
    size_t count;
    tn_save_options options;
} tn_save_job;

/* Writes a whole file to a stream, and reports its own failures. */
typedef bool tn_writer(const void *job, FILE *stream);
tn_writer tn_npy_write, tn_npz_write, tn_safetensors_write;

/* Runs the writer on a new file, and then puts that in the place of `path`. */
bool tn_replace_file(const tn_source *target, const char *path, tn_writer *write, const void *job);

/* Runs the writer into a u8 vector: once if `guess` bytes are enough, and otherwise twice. */
tn_tensor tn_write_tensor(const tn_source *target, tn_writer *write, const void *job, size_t guess);

/* Reports errno, and returns false. */
bool tn_refuse_write(const tn_source *target);
bool tn_write_bytes(const tn_source *target, FILE *stream, const void *bytes, size_t size);

/* The elements in row-major order: in place, or in a copy that belongs to the open scope. NULL on
 * failure. */
const void *tn_row_major_bytes(tn_tensor t);
size_t tn_byte_count(tn_tensor t);
bool tn_write_elements(const tn_source *target, FILE *stream, tn_tensor t);

/* The text that comes before a .npy file's elements. Returns its length. */
enum { TN_NPY_HEADER_ROOM = 320 };
size_t tn_npy_header(tn_tensor t, char header[TN_NPY_HEADER_ROOM]);

/* tn_save_with for a given extension, with errors in the name of `call`. */
tn_status tn_save_as(const char *call, const char *path, const char *extension,
                     const char *const *names, const tn_tensor *tensors, size_t count,
                     const tn_save_options *options);

#endif
