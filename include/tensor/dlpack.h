/* Sharing tensors with other libraries through DLPack, without copies. Part of tensor-io. The
 * structs are those of <dlpack/dlpack.h>, which only code that looks inside them needs. */
#ifndef TENSOR_DLPACK_H
#define TENSOR_DLPACK_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Lends `t` as tn_lend does, until the result's deleter is called, on any thread. This struct
 * cannot say "read-only", so a tensor that may not be written is refused. NULL on failure. */
TN_API struct DLManagedTensor *tn_to_dlpack(tn_tensor t);

/* The same for DLPack 1.x, where a tensor that may not be written is flagged as read-only. */
TN_API struct DLManagedTensorVersioned *tn_to_dlpack_versioned(tn_tensor t);

/* A tensor over the CPU memory of `managed`, which it takes over: the deleter is called once
 * nothing refers to the memory any more, and at once if this call fails. */
TN_API tn_tensor tn_from_dlpack(tn_context *cx, struct DLManagedTensor *managed);

/* The same for DLPack 1.x, honouring its read-only flag. */
TN_API tn_tensor tn_from_dlpack_versioned(tn_context *cx, struct DLManagedTensorVersioned *managed);

TN_END_DECLARATIONS

#endif
