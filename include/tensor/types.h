/* The value types of the API: handles, statuses, dtypes, shapes and axes. */
#ifndef TENSOR_TYPES_H
#define TENSOR_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define TN_API __attribute__((visibility("default")))
#define TN_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define TN_API
#define TN_PRINTF(text, first)
#endif

/* clang-format off */
#ifdef __cplusplus
#define TN_BEGIN_DECLARATIONS extern "C" {
#define TN_END_DECLARATIONS }
#define TN_LITERAL(type, ...) (type{__VA_ARGS__})
#define TN_WIDEN_1(a) static_cast<int64_t>(a)
#else
#define TN_BEGIN_DECLARATIONS
#define TN_END_DECLARATIONS
#define TN_LITERAL(type, ...) ((type){__VA_ARGS__})
#define TN_WIDEN_1(a) (int64_t)(a)
#endif
/* clang-format on */

TN_BEGIN_DECLARATIONS

#define TN_MAX_RANK 8

/* Memory, tape, random generator and error. One thread uses it at a time. */
typedef struct tn_context tn_context;

/* A checked handle. Copy it freely; its fields are private. */
typedef struct {
    void *node;
    uint64_t serial;
} tn_tensor;

/* No tensor, for optional arguments. All of its bytes are zero. */
#define TN_NONE TN_LITERAL(tn_tensor, NULL, 0)

typedef enum {
    TN_OK,
    TN_ERROR_SHAPE,     /* shapes or axes do not fit */
    TN_ERROR_DTYPE,     /* the op is not defined for the dtype */
    TN_ERROR_ARGUMENT,  /* any other bad argument, such as an index out of range */
    TN_ERROR_STALE,     /* the tensor, the storage it views, or the scope is gone */
    TN_ERROR_MEMORY,    /* the allocator failed or the memory limit was reached */
    TN_ERROR_IO,        /* a file is missing, damaged or unsupported */
    TN_ERROR_GRADIENT,  /* the derivative asked for cannot be given */
    TN_ERROR_NOT_FINITE /* NaN or infinity in a gradient, or anywhere in anomaly mode */
} tn_status;

/* TN_BOOL is one byte. Complex values are (real, imaginary) pairs of f32 or f64. */
typedef enum {
    TN_BOOL,
    TN_I8,
    TN_U8,
    TN_I16,
    TN_U16,
    TN_I32,
    TN_U32,
    TN_I64,
    TN_U64,
    TN_F16,
    TN_BF16,
    TN_F32,
    TN_F64,
    TN_C64,
    TN_C128
} tn_dtype;

#define TN_DTYPE_COUNT 15

typedef struct {
    int rank;
    int64_t dims[TN_MAX_RANK];
} tn_shape;

/* The axes of a reduction. Make it with the macros below or tn_axes_from. */
typedef struct {
    int count;
    bool all;
    bool keepdims;
    int64_t axes[TN_MAX_RANK];
} tn_axes;

/* A strided array in memory: element (i, j, ...) is i * strides[0] + j * strides[1] + ... elements
 * away from `data`. */
typedef struct {
    void *data;
    tn_dtype dtype;
    tn_shape shape;
    int64_t strides[TN_MAX_RANK];
} tn_array;

/* Expands one to eight integers of any type to their count and their values as int64_t. */
#define TN_WIDEN_2(a, ...) TN_WIDEN_1(a), TN_WIDEN_1(__VA_ARGS__)
#define TN_WIDEN_3(a, ...) TN_WIDEN_1(a), TN_WIDEN_2(__VA_ARGS__)
#define TN_WIDEN_4(a, ...) TN_WIDEN_1(a), TN_WIDEN_3(__VA_ARGS__)
#define TN_WIDEN_5(a, ...) TN_WIDEN_1(a), TN_WIDEN_4(__VA_ARGS__)
#define TN_WIDEN_6(a, ...) TN_WIDEN_1(a), TN_WIDEN_5(__VA_ARGS__)
#define TN_WIDEN_7(a, ...) TN_WIDEN_1(a), TN_WIDEN_6(__VA_ARGS__)
#define TN_WIDEN_8(a, ...) TN_WIDEN_1(a), TN_WIDEN_7(__VA_ARGS__)
#define TN_NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define TN_COUNT(...) TN_NINTH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define TN_WIDEN(...)                                                                             \
    TN_NINTH(__VA_ARGS__, TN_WIDEN_8, TN_WIDEN_7, TN_WIDEN_6, TN_WIDEN_5, TN_WIDEN_4, TN_WIDEN_3, \
             TN_WIDEN_2, TN_WIDEN_1, 0)                                                           \
    (__VA_ARGS__)

/* TN_SHAPE(2, 3) is two rows of three; TN_SCALAR has rank 0. */
#define TN_SHAPE(...) TN_LITERAL(tn_shape, TN_COUNT(__VA_ARGS__), {TN_WIDEN(__VA_ARGS__)})
#define TN_SCALAR TN_LITERAL(tn_shape, 0, {0})

/* Every axis; the listed axes; the listed axes, left in the result with size 1. */
#define TN_ALL TN_LITERAL(tn_axes, 0, true, false, {0})
#define TN_AXES(...) \
    TN_LITERAL(tn_axes, TN_COUNT(__VA_ARGS__), false, false, {TN_WIDEN(__VA_ARGS__)})
#define TN_KEEPDIMS(...) \
    TN_LITERAL(tn_axes, TN_COUNT(__VA_ARGS__), false, true, {TN_WIDEN(__VA_ARGS__)})

/* A shape from `rank` sizes. A bad rank gives a shape that every op refuses. */
TN_API tn_shape tn_shape_from(int rank, const int64_t *dims);

/* `count` axes. A count of 0 means every axis if `axes` is NULL, and no axis otherwise. */
TN_API tn_axes tn_axes_from(int count, const int *axes, bool keepdims);

/* Bytes per element, or 0 for a value that is no dtype. */
TN_API size_t tn_dtype_size(tn_dtype dtype);

/* "f32", "u8", "bool" and so on; "invalid" for a value that is no dtype. */
TN_API const char *tn_dtype_name(tn_dtype dtype);

/* Looks a pair up in the promotion ladder. TN_ERROR_DTYPE for u64 with a signed integer. */
TN_API tn_status tn_result_type(tn_dtype a, tn_dtype b, tn_dtype *result);

TN_END_DECLARATIONS

#endif
