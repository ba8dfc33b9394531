/* Files of arrays: NumPy's .npy and .npz, safetensors and IDX. Link with the pkg-config package
 * tensor-io. A missing, damaged or unsupported file is a TN_ERROR_IO that names the file and the
 * cause. This header brings in the rest of the package. */
#ifndef TENSOR_IO_H
#define TENSOR_IO_H

#include <tensor/dlpack.h>
#include <tensor/table.h>
#include <tensor/tensor.h>

TN_BEGIN_DECLARATIONS

/* Reads an array into a row-major tensor. The content tells the format; .npy and IDX files may be
 * gzipped. `name` picks an array in a file that holds several; NULL means the only one. */
TN_API tn_tensor tn_load(tn_context *cx, const char *path, const char *name);

/* As tn_load, from the bytes of a file. They are not needed afterwards. */
TN_API tn_tensor tn_load_memory(tn_context *cx, const void *bytes, size_t size, const char *name);

/* Writes one or more tensors in the format that the extension names: .npy (one tensor; its name is
 * not stored), .npz or .safetensors. NULL `names` means "arr_0", "arr_1" and so on. The file is
 * replaced as by tn_write_file. NumPy's formats have no bf16, and safetensors has no c128. */
TN_API tn_status tn_save(const char *path, const char *const *names, const tn_tensor *tensors,
                         size_t count);

typedef struct {
    /* For safetensors: key, value, key, value, ..., NULL, all in UTF-8. May be NULL. */
    const char *const *metadata;
    bool compress; /* for .npz: deflate the arrays */
} tn_save_options;

/* tn_save with options, which may be NULL. One that the format cannot honour is an error. */
TN_API tn_status tn_save_with(const char *path, const char *const *names, const tn_tensor *tensors,
                              size_t count, const tn_save_options *options);

/* The bytes that tn_save_with would write for an extension such as ".npz", as a u8 vector. */
TN_API tn_tensor tn_save_memory(const char *extension, const char *const *names,
                                const tn_tensor *tensors, size_t count,
                                const tn_save_options *options);

/* Replaces a file by these bytes, atomically: after a kill, a crash or a full disk, the path holds
 * either the old file or the new one, whole. Permissions and symbolic links are kept. */
TN_API tn_status tn_write_file(tn_context *cx, const char *path, const void *bytes, size_t size);

/* --- Archives: a file opened once, to list it and to read several arrays. */

typedef struct tn_archive tn_archive;

typedef struct {
    const char *name; /* "" for the one array of a .npy or IDX file */
    /* NULL if the entry can be read. Otherwise why not, and dtype and shape mean nothing. */
    const char *problem;
    tn_dtype dtype;
    tn_shape shape;
} tn_entry;

/* Opens any file that tn_load reads, and checks its headers. NULL on failure, which the calls below
 * take for an empty archive. Close it before its context is freed. */
TN_API tn_archive *tn_archive_open(tn_context *cx, const char *path);

/* As tn_archive_open, for the bytes of a file, which must outlive the archive. */
TN_API tn_archive *tn_archive_open_memory(tn_context *cx, const void *bytes, size_t size);

/* Closes the archive, which owns its entries and strings. Tensors taken from it stay. */
TN_API void tn_archive_close(tn_archive *archive);

/* The number of entries. */
TN_API size_t tn_archive_count(const tn_archive *archive);

/* An entry, in the order of the file; NULL past the last. */
TN_API const tn_entry *tn_archive_entry(const tn_archive *archive, size_t index);

/* The entry with this name, or NULL. Sets no error. */
TN_API const tn_entry *tn_archive_find(const tn_archive *archive, const char *name);

/* Reads an array, as tn_load does. */
TN_API tn_tensor tn_archive_read(tn_archive *archive, const char *name);

/* As tn_archive_read, but maps the array instead of copying it where a .npy or safetensors file
 * holds it aligned, row-major and little-endian. Writes to the tensor never reach the file. While
 * the tensor lives the file may be replaced, as tn_save does, but not changed in place: a program
 * that touches a page which was cut off gets SIGBUS. */
TN_API tn_tensor tn_archive_map(tn_archive *archive, const char *name);

/* The value of a safetensors metadata key, or NULL. */
TN_API const char *tn_archive_metadata(const tn_archive *archive, const char *key);

/* A metadata key, in the order of the file; NULL past the last. */
TN_API const char *tn_archive_metadata_key(const tn_archive *archive, size_t index);

/* --- Checkpoints: plain safetensors files from which training goes on bit for bit. */

/* Saves named tensors, the state of `opt` unless that is NULL, the state of the context's generator
 * and a format version, whatever the extension. `metadata` is as in tn_save_options. Names that
 * start with "optimizer/" or "generator/" are reserved. */
TN_API tn_status tn_save_checkpoint(const char *path, const char *const *names,
                                    const tn_tensor *tensors, size_t count, tn_optimizer *opt,
                                    const char *const *metadata);

/* Copies a checkpoint's arrays into the named tensors, whose shapes and dtypes they must have, and
 * restores the generator and, unless it is NULL, `opt`. It does all of that or nothing. Other
 * arrays in the file are passed over. */
TN_API tn_status tn_restore_checkpoint(tn_archive *archive, const char *const *names,
                                       const tn_tensor *tensors, size_t count, tn_optimizer *opt);

TN_END_DECLARATIONS

#endif
