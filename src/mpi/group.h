/* How the ranks keep in step. Each call starts with one exchange of a fixed size, in which they
 * compare what they are about to do and whether they can, so no later message can go unmatched. */
#ifndef TN_MPI_GROUP_H
#define TN_MPI_GROUP_H

#include <tensor/mpi.h>

/* What a rank is about to do. */
typedef struct {
    const char *call;
    uint64_t digest; /* of the arguments that must be the same on all ranks */
} tn_intent;

void tn_digest_number(tn_intent *intent, uint64_t number);

/* Takes in the shapes and dtypes, and refuses a tensor that is not valid. */
void tn_digest_tensors(tn_intent *intent, tn_context *cx, const tn_tensor *tensors, size_t count);

/* Whether all ranks are free of errors and mean the same. If not, each has an error now. */
bool tn_concur(tn_mpi_group *group, const tn_intent *intent);

/* Raises the error for a code that is not MPI_SUCCESS, after which the group is closed. */
bool tn_check_mpi(tn_mpi_group *group, int code);

/* Counts a call's time, and returns its status. */
tn_status tn_finish_call(tn_mpi_group *group, double start);

/* Sums f32 or f64 elements over the ranks, in place. */
bool tn_sum_over_ranks(tn_mpi_group *group, void *data, tn_dtype dtype, int64_t count);

/* MPI counts in ints, so longer messages go in pieces of this many elements. */
#define TN_LONGEST_MESSAGE (INT64_C(1) << 27)

double tn_clock(void);

#endif
