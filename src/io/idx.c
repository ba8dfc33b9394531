/* IDX files: 00 00 type rank, the sizes, and then the elements, all big-endian. */
#include <errno.h>
#include <string.h>
#include <tensor/io.h>
#include <zlib.h>

enum { FIRST_PIECE = 1 << 20 };

typedef struct {
    tn_context *cx;
    const char *path;
    gzFile file;
} source;

static tn_status refuse(const source *in, const char *cause) {
    return tn_fail(in->cx, TN_ERROR_IO, "tn_load: %s: %s", in->path, cause);
}

/* A short read is the stream's fault if it reports one, and otherwise the end of the data. */
static tn_status check_stream(const source *in) {
    int code = Z_OK;
    gzerror(in->file, &code);
    if (code == Z_OK)
        return TN_OK;
    return refuse(in, code == Z_ERRNO       ? strerror(errno)
                      : code == Z_BUF_ERROR ? "the file is cut short"
                                            : "the gzip data is damaged");
}

static tn_status read_exactly(const source *in, void *buffer, size_t bytes) {
    if (gzfread(buffer, 1, bytes, in->file) == bytes)
        return TN_OK;
    return check_stream(in) ? tn_error(in->cx) : refuse(in, "the file is cut short");
}

static tn_status read_header(const source *in, tn_dtype *dtype, tn_shape *shape, int64_t *bytes) {
    static const tn_dtype dtypes[] = {[0x08] = TN_U8,  [0x09] = TN_I8,  [0x0B] = TN_I16,
                                      [0x0C] = TN_I32, [0x0D] = TN_F32, [0x0E] = TN_F64};
    unsigned char word[4];
    if (read_exactly(in, word, sizeof word))
        return tn_error(in->cx);
    if (word[0] || word[1] || word[2] > 0x0E || dtypes[word[2]] == TN_BOOL)
        return refuse(in, "this is not an IDX file");
    if (word[3] > TN_MAX_RANK)
        return refuse(in, "it has more than 8 axes");
    *dtype = dtypes[word[2]];
    *shape = (tn_shape){word[3], {0}};
    *bytes = (int64_t)tn_dtype_size(*dtype);
    for (int i = 0; i < shape->rank; i++) {
        if (read_exactly(in, word, sizeof word))
            return tn_error(in->cx);
        shape->dims[i] = (int64_t)word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];
        if (__builtin_mul_overflow(*bytes, shape->dims[i], bytes))
            return refuse(in, "its header gives an impossible size");
    }
    return TN_OK;
}

/* Memory is taken as data arrives, in pieces that double, so that a damaged header costs little. */
static tn_tensor read_elements(const source *in, tn_dtype dtype, int64_t count) {
    tn_tensor pieces[64];
    size_t made = 0;
    size_t size = tn_dtype_size(dtype);
    int64_t done = 0;
    do {
        int64_t length = count - done < done + FIRST_PIECE ? count - done : done + FIRST_PIECE;
        tn_array piece;
        pieces[made] = tn_empty(in->cx, dtype, TN_SHAPE(length));
        if (tn_mutable_data(pieces[made++], &piece) ||
            read_exactly(in, piece.data, (size_t)length * size))
            break;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
        for (unsigned char *element = piece.data, *end = element + (size_t)length * size;
             size > 1 && element < end; element += size) {
            for (size_t i = 0; i < size / 2; i++) {
                unsigned char byte = element[i];
                element[i] = element[size - 1 - i];
                element[size - 1 - i] = byte;
            }
        }
#endif
        done += length;
    } while (done < count);
    return tn_concat(pieces, made, 0);
}

static tn_tensor read_idx(const source *in) {
    tn_dtype dtype = TN_U8;
    tn_shape shape = TN_SCALAR;
    int64_t bytes = 0;
    if (read_header(in, &dtype, &shape, &bytes))
        return tn_failed(in->cx);
    tn_tensor flat = read_elements(in, dtype, bytes / (int64_t)tn_dtype_size(dtype));
    /* Reading to the very end also has zlib verify the checksum. */
    if (tn_error(in->cx) == TN_OK && gzgetc(in->file) != -1)
        refuse(in, "it holds more data than its header says");
    check_stream(in);
    return tn_reshape(flat, shape);
}

tn_tensor tn_load(tn_context *cx, const char *path, const char *name) {
    if (!path)
        tn_fail(cx, TN_ERROR_ARGUMENT, "tn_load: `path` is NULL");
    if (!path || tn_error(cx))
        return tn_failed(cx);
    source in = {cx, path, gzopen(path, "rbe")};
    if (!in.file) {
        refuse(&in, strerror(errno));
        return tn_failed(cx);
    }
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor result = read_idx(&in);
    if (name)
        refuse(&in, "an IDX file holds one array, without a name; pass NULL");
    gzclose(in.file);
    return tn_scope_return(scope, result);
}
