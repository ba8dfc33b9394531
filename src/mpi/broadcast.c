/* Giving every rank one rank's tensors. They arrive in copies, which are made beforehand, so that
 * nothing can fail once the first tensor has changed. */
#include "mpi/group.h"

typedef struct {
    tn_tensor tensor;
    tn_array array;
} staging;

static void send_bytes(tn_mpi_group *group, char *data, int64_t bytes, int root) {
    for (int64_t done = 0; done < bytes && group->open; done += TN_LONGEST_MESSAGE) {
        int length = (int)(bytes - done < TN_LONGEST_MESSAGE ? bytes - done : TN_LONGEST_MESSAGE);
        tn_check_mpi(group, MPI_Bcast(data + done, length, MPI_BYTE, root, group->comm));
    }
    group->bytes += (uint64_t)bytes;
}

tn_status tn_mpi_broadcast(tn_mpi_group *group, const tn_tensor *tensors, size_t count, int root) {
    if (!group)
        return TN_ERROR_ARGUMENT;
    double start = tn_clock();
    tn_context *cx = group->cx;
    tn_intent intent = {__func__, (uint64_t)root};
    tn_digest_tensors(&intent, cx, tensors, count);
    if (root < 0 || root >= group->size)
        tn_fail(cx, TN_ERROR_ARGUMENT, "%s: there is no rank %d of %d", __func__, root,
                group->size);
    tn_scope scope = tn_scope_begin(cx);
    bool recording = tn_set_recording(cx, false);
    tn_array list = {0};
    tn_mutable_data(tn_empty(cx, TN_U8, TN_SHAPE(count, sizeof(staging))), &list);
    staging *copies = list.data;
    for (size_t i = 0; i < count && tn_error(cx) == TN_OK; i++) {
        /* Assigning a tensor to itself changes nothing, but shows that it can be written. */
        tn_assign(tensors[i], tensors[i]);
        copies[i].tensor = tn_copy(tensors[i]);
        tn_mutable_data(copies[i].tensor, &copies[i].array);
    }
    if (tn_concur(group, &intent))
        for (size_t i = 0; i < count; i++)
            send_bytes(group, copies[i].array.data,
                       tn_size(tensors[i]) * (int64_t)tn_dtype_size(copies[i].array.dtype), root);
    for (size_t i = 0; i < count && group->rank != root && tn_error(cx) == TN_OK; i++)
        tn_assign(tensors[i], copies[i].tensor);
    tn_set_recording(cx, recording);
    tn_scope_end(scope);
    return tn_finish_call(group, start);
}
