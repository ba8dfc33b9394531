/* Data-parallel training. Link with the pkg-config package tensor-mpi.
 *
 * Every function here is collective: all ranks of the group call it, in the same order, and they
 * call it also while an error is pending, since that is how the others learn of it. A failure on
 * any rank then fails the call on all, with that rank's status and message. A rank may give up at
 * any point by calling tn_mpi_leave, which fails whichever call the others make next. */
#ifndef TENSOR_MPI_H
#define TENSOR_MPI_H

#include <mpi.h>
#include <tensor/tensor.h>

TN_BEGIN_DECLARATIONS

/* The ranks that train together. You provide its memory, so joining cannot fail for lack of any. */
typedef struct {
    int rank, size;
    size_t bucket_bytes; /* of gradients per message; 1 MiB unless all ranks set another */
    uint64_t bytes;      /* of tensors and gradients that this rank has passed to MPI so far */
    double seconds;      /* that it has spent in these calls, waiting included */

    /* Private. */
    tn_context *cx;
    MPI_Comm comm;
    bool open;
} tn_mpi_group;

/* Forms a group on a duplicate of the caller's communicator, after MPI_Init. Whatever it returns,
 * the group must be left. */
TN_API tn_status tn_mpi_join(tn_mpi_group *group, tn_context *cx, MPI_Comm comm);

/* Leaves the group, before tn_context_free and MPI_Finalize. Returns the error of any rank. */
TN_API tn_status tn_mpi_leave(tn_mpi_group *group);

/* Returns the error of any rank, and leaves it in every context. */
TN_API tn_status tn_mpi_agree(tn_mpi_group *group);

/* Overwrites writable tensors, such as those of tn_model_state, with those of rank `root`: all of
 * them or none. Their shapes and dtypes must be the same on every rank. */
TN_API tn_status tn_mpi_broadcast(tn_mpi_group *group, const tn_tensor *tensors, size_t count,
                                  int root);

/* Replaces each parameter's gradient by the weighted mean over the ranks. For a loss that is a
 * mean, `weight` is what this rank divided by: its number of examples. A rank with weight 0 adds
 * nothing, whatever its gradients hold. A missing gradient counts as zeros, and stays missing if it
 * is on every rank. A failure clears the gradients on all. */
TN_API tn_status tn_mpi_average_gradients(tn_mpi_group *group, const tn_tensor *params,
                                          size_t count, double weight);

/* The weighted mean of a number, such as a loss, over the ranks. NaN on failure. */
TN_API double tn_mpi_mean(tn_mpi_group *group, double value, double weight);

TN_END_DECLARATIONS

#endif
