/* DLPack, in the unversioned form and in that of 1.x. */
#include "io/dtypes.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <tensor/io.h>

/* Headers before 1.0, such as Debian 12's, lack this part of the ABI. */
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_FLAG_BITMASK_READ_ONLY 1U
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

typedef struct DLManagedTensorVersioned versioned;

typedef struct {
    DLManagedTensor plain;
    versioned with_version;
    tn_array array;
    tn_loan *loan;
    bool writable;
} export;

static void end_export(export *lent) {
    tn_loan_end(lent->loan);
    free(lent);
}

static void delete_plain(DLManagedTensor *self) {
    end_export(self->manager_ctx);
}

static void delete_versioned(versioned *self) {
    end_export(self->manager_ctx);
}

static export *start_export(const char *call, tn_tensor t) {
    export *lent = calloc(1, sizeof *lent);
    if (lent)
        lent->loan = tn_lend(t, &lent->array, &lent->writable);
    else
        tn_fail(tn_context_of(t), TN_ERROR_MEMORY, "%s: out of memory", call);
    if (!lent || !lent->loan) {
        free(lent);
        return NULL;
    }
    tn_array *array = &lent->array;
    DLTensor tensor = {.data = array->data,
                       .device = {kDLCPU, 0},
                       .ndim = array->shape.rank,
                       .dtype = {tn_foreign_dtypes[array->dtype].dlpack,
                                 (uint8_t)(8 * tn_dtype_size(array->dtype)), 1},
                       .shape = array->shape.dims,
                       .strides = array->strides};
    lent->plain = (DLManagedTensor){tensor, lent, delete_plain};
    lent->with_version = (versioned){
        {1, 0}, lent, delete_versioned, lent->writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY, tensor};
    return lent;
}

DLManagedTensor *tn_to_dlpack(tn_tensor t) {
    export *lent = start_export(__func__, t);
    if (!lent || lent->writable)
        return lent ? &lent->plain : NULL;
    end_export(lent);
    tn_fail(tn_context_of(t), TN_ERROR_ARGUMENT,
            "%s: the tensor may not be written, which only tn_to_dlpack_versioned can say; use "
            "that, or export tn_keep of it",
            __func__);
    return NULL;
}

versioned *tn_to_dlpack_versioned(tn_tensor t) {
    export *lent = start_export(__func__, t);
    return lent ? &lent->with_version : NULL;
}

static tn_status describe(tn_context *cx, const char *call, const DLTensor *from, tn_array *array) {
    if (from->device.device_type != kDLCPU && from->device.device_type != kDLCUDAHost &&
        from->device.device_type != kDLROCMHost)
        return tn_fail(cx, TN_ERROR_ARGUMENT, "%s: device type %d is not CPU memory", call,
                       (int)from->device.device_type);
    int dtype = 0;
    while (dtype < TN_DTYPE_COUNT && (tn_foreign_dtypes[dtype].dlpack != from->dtype.code ||
                                      8 * tn_dtype_size((tn_dtype)dtype) != from->dtype.bits))
        dtype++;
    if (dtype == TN_DTYPE_COUNT || from->dtype.lanes != 1)
        return tn_fail(cx, TN_ERROR_DTYPE, "%s: unsupported dtype: code %d, %d bits, %d lanes",
                       call, from->dtype.code, from->dtype.bits, from->dtype.lanes);
    if (from->ndim < 0 || from->ndim > TN_MAX_RANK || (from->ndim > 0 && !from->shape))
        return tn_fail(cx, TN_ERROR_SHAPE, "%s: it has %d axes, and needs a shape of 0 to %d", call,
                       from->ndim, TN_MAX_RANK);
    *array = (tn_array){from->data ? (char *)from->data + from->byte_offset : NULL,
                        (tn_dtype)dtype,
                        {from->ndim, {0}},
                        {0}};
    /* Unsigned, since a product that wraps belongs to a shape that tn_adopt refuses. */
    uint64_t stride = 1;
    for (int i = from->ndim - 1; i >= 0; i--) {
        array->shape.dims[i] = from->shape[i];
        array->strides[i] = from->strides ? from->strides[i] : (int64_t)stride;
        stride *= (uint64_t)from->shape[i];
    }
    return TN_OK;
}

static void release_plain(void *user) {
    DLManagedTensor *managed = user;
    if (managed && managed->deleter)
        managed->deleter(managed);
}

static void release_versioned(void *user) {
    versioned *managed = user;
    if (managed && managed->deleter)
        managed->deleter(managed);
}

tn_tensor tn_from_dlpack(tn_context *cx, DLManagedTensor *managed) {
    tn_array array = {0};
    if (managed)
        describe(cx, __func__, &managed->dl_tensor, &array);
    else
        tn_fail(cx, TN_ERROR_ARGUMENT, "%s: `managed` is NULL", __func__);
    return tn_adopt(cx, &array, true, release_plain, managed);
}

tn_tensor tn_from_dlpack_versioned(tn_context *cx, versioned *managed) {
    tn_array array = {0};
    bool writable = false;
    if (!managed)
        tn_fail(cx, TN_ERROR_ARGUMENT, "%s: `managed` is NULL", __func__);
    else if (managed->version.major != 1)
        tn_fail(cx, TN_ERROR_ARGUMENT, "%s: unsupported DLPack version %u", __func__,
                (unsigned)managed->version.major);
    else if (describe(cx, __func__, &managed->dl_tensor, &array) == TN_OK)
        writable = !(managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY);
    return tn_adopt(cx, &array, writable, release_versioned, managed);
}
