/* Making tensors, and getting values into and out of them. */
#ifndef TENSOR_ARRAY_H
#define TENSOR_ARRAY_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* A copy of row-major `data`, which may be NULL only if the shape is empty. */
TN_API tn_tensor tn_from(tn_context *cx, tn_dtype dtype, tn_shape shape, const void *data);

/* Borrows `data`, which must be aligned for the dtype and outlive the tensor and its views. Strides
 * are in elements, of any sign; NULL means row-major. The tape copies what it needs of it. */
TN_API tn_tensor tn_wrap(tn_context *cx, tn_dtype dtype, tn_shape shape, const int64_t *strides,
                         void *data);

/* As tn_wrap, read-only. Contexts on different threads may wrap the same memory. */
TN_API tn_tensor tn_wrap_const(tn_context *cx, tn_dtype dtype, tn_shape shape,
                               const int64_t *strides, const void *data);

/* As tn_wrap or tn_wrap_const, for memory that has to be given back: release(user) is called once
 * nothing refers to it any more, and at once if this call fails. It must not use the context. */
TN_API tn_tensor tn_adopt(tn_context *cx, const tn_array *array, bool writable,
                          void (*release)(void *user), void *user);

/* A row-major tensor whose values are unspecified until you write them. */
TN_API tn_tensor tn_empty(tn_context *cx, tn_dtype dtype, tn_shape shape);

/* Every element 0. */
TN_API tn_tensor tn_zeros(tn_context *cx, tn_dtype dtype, tn_shape shape);

/* Every element 1. */
TN_API tn_tensor tn_ones(tn_context *cx, tn_dtype dtype, tn_shape shape);

/* Every element `value`, cast to the dtype. */
TN_API tn_tensor tn_full(tn_context *cx, tn_dtype dtype, tn_shape shape, double value);

/* Zeros with the shape and dtype of `t`. */
TN_API tn_tensor tn_zeros_like(tn_tensor t);

/* `value` with the shape and dtype of `t`. */
TN_API tn_tensor tn_full_like(tn_tensor t, double value);

/* start, start + step, ... short of `stop`: ceil((stop - start) / step) values. */
TN_API tn_tensor tn_arange(tn_context *cx, tn_dtype dtype, double start, double stop, double step);

/* `count` evenly spaced values from `start` to `stop`, both included. */
TN_API tn_tensor tn_linspace(tn_context *cx, tn_dtype dtype, double start, double stop,
                             int64_t count);

/* A matrix with ones on its main diagonal. */
TN_API tn_tensor tn_eye(tn_context *cx, tn_dtype dtype, int64_t rows, int64_t columns);

/* Integer labels (...) in [0, classes) to (..., classes), 1 at each label and 0 elsewhere. */
TN_API tn_tensor tn_one_hot(tn_tensor labels, int64_t classes, tn_dtype dtype);

/* A row-major copy that stays on the tape. */
TN_API tn_tensor tn_copy(tn_tensor t);

/* A row-major copy in another dtype, correctly rounded. Float to integer truncates and saturates,
 * with 0 for NaN; integer to integer wraps; complex to real drops the imaginary part. */
TN_API tn_tensor tn_cast(tn_tensor t, tn_dtype dtype);

/* The shape; TN_SCALAR for a handle that is not valid. */
TN_API tn_shape tn_shape_of(tn_tensor t);

/* The dtype; TN_F32 for a handle that is not valid. */
TN_API tn_dtype tn_dtype_of(tn_tensor t);

/* The number of elements; 0 for a handle that is not valid. */
TN_API int64_t tn_size(tn_tensor t);

/* Writes all of `t` to `out`, row-major, cast to `dtype`. `count` must equal tn_size. */
TN_API tn_status tn_read(tn_tensor t, tn_dtype dtype, void *out, size_t count);

/* The value of a real tensor with one element. NaN on failure. */
TN_API double tn_item(tn_tensor t);

/* The tensor's memory and strides, for reading. Valid as long as the tensor is. Go by the strides,
 * or take a tn_copy first: not every result is row-major. */
TN_API tn_status tn_data(tn_tensor t, tn_array *array);

/* The same for writing, under the rules of tn_assign. It counts as a write, and from then on the
 * tape copies what it needs of this storage, as it does for wrapped memory. */
TN_API tn_status tn_mutable_data(tn_tensor t, tn_array *array);

/* Keeps a tensor's memory alive for someone outside the library. */
typedef struct tn_loan tn_loan;

/* Lends the memory of `t` without copying: as tn_mutable_data where that is allowed, and otherwise
 * as tn_data; `writable` tells which. It stays valid until the loan ends, even past the tensor and
 * its context, unless it is wrapped memory that its owner frees. NULL on failure. */
TN_API tn_loan *tn_lend(tn_tensor t, tn_array *array, bool *writable);

/* Ends a loan, from any thread. After tn_context_free, the last one calls the context's allocator.
 */
TN_API void tn_loan_end(tn_loan *loan);

/* Copies `source` into `destination` of the same shape, casting to its dtype. The source is read as
 * if copied first, and the write is not recorded. It is an error to write into a read-only view, a
 * reshape that had to copy or a tracked temporary, and to write a tracked value into any temporary;
 * tn_detach says that the gradient is not wanted. */
TN_API tn_status tn_assign(tn_tensor destination, tn_tensor source);

TN_END_DECLARATIONS

#endif
