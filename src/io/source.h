/* The bytes of a file, on disk or in memory, and the errors that name it. */
#ifndef TN_IO_SOURCE_H
#define TN_IO_SOURCE_H

#include <tensor/io.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "tensor-io needs a little-endian machine"
#endif

#define TN_IO_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* What a public call was given to read. */
typedef struct {
    const char *call;
    bool in_memory;
    const char *path;
    const void *bytes;
    size_t size;
} tn_origin;

#define TN_AT_PATH(file) ((tn_origin){.call = __func__, .path = (file)})
#define TN_IN_MEMORY(data, length) ((tn_origin){__func__, true, NULL, (data), (length)})

typedef struct {
    tn_context *cx;
    const char *call;   /* the public function at work */
    char name[256];     /* the path, or its end */
    const char *member; /* the entry at work, or NULL */
    int descriptor;     /* -1 if the bytes are in memory */
    const unsigned char *bytes;
    unsigned char *piped; /* `bytes`, if they are the source's own */
    uint64_t size;
} tn_source;

/* A source without bytes, which only names a file in errors. */
tn_source tn_source_named(tn_context *cx, const char *call, const char *path);

/* Close the source whether or not this succeeds. Its name stays usable after that. */
bool tn_source_open(tn_source *source, tn_context *cx, tn_origin origin);
void tn_source_close(tn_source *source);

/* Reads exactly these bytes. */
bool tn_source_read(const tn_source *source, uint64_t offset, void *buffer, size_t bytes);

/* Fails the context with "call: file: cause", and returns false. */
bool tn_source_fail(const tn_source *source, tn_status status, const char *format, ...)
    TN_PRINTF(3, 4);
#define tn_source_refuse(source, ...) (tn_source_fail(source, TN_ERROR_IO, __VA_ARGS__), false)
#define tn_source_misuse(source, ...) \
    (tn_source_fail(source, TN_ERROR_ARGUMENT, __VA_ARGS__), false)
#define tn_source_no_memory(source) \
    (tn_source_fail(source, TN_ERROR_MEMORY, "out of memory"), false)

/* Grows a malloc'd block to hold at least `count` items, doubling. NULL after a failure, with the
 * old block left as it was. */
void *tn_source_grow(const tn_source *source, void *block, size_t *capacity, size_t count,
                     size_t item_size);

#endif
