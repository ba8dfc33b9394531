/* Joining and leaving a group, and spreading errors through it. */
#include "mpi/group.h"

#include <stdio.h>
#include <time.h>

double tn_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

tn_status tn_finish_call(tn_mpi_group *group, double start) {
    group->seconds += tn_clock() - start;
    return tn_error(group->cx);
}

bool tn_check_mpi(tn_mpi_group *group, int code) {
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    tn_fail(group->cx, TN_ERROR_IO, "MPI failed: %s", text);
    group->open = false;
    return false;
}

/* A step of FNV-1a, on a whole word. */
void tn_digest_number(tn_intent *intent, uint64_t number) {
    intent->digest = (intent->digest ^ (number + 1)) * UINT64_C(0x100000001b3);
}

void tn_digest_tensors(tn_intent *intent, tn_context *cx, const tn_tensor *tensors, size_t count) {
    tn_digest_number(intent, count);
    for (size_t i = 0; i < count && tn_error(cx) == TN_OK; i++) {
        if (!tensors || !tn_is_valid(tensors[i]) || tn_context_of(tensors[i]) != cx) {
            tn_fail(cx, TN_ERROR_ARGUMENT,
                    "%s: tensor %zu is not a valid one of the group's context", intent->call, i);
            return;
        }
        tn_shape shape = tn_shape_of(tensors[i]);
        tn_digest_number(intent, (uint64_t)tn_dtype_of(tensors[i]) << 8 | (uint64_t)shape.rank);
        for (int axis = 0; axis < shape.rank; axis++)
            tn_digest_number(intent, (uint64_t)shape.dims[axis]);
    }
}

/* A rank that has an error of its own keeps it. */
static void spread_failure(tn_mpi_group *group, int culprit) {
    struct {
        int32_t status;
        char message[700];
    } report = {(int32_t)tn_error(group->cx), ""};
    (void)snprintf(report.message, sizeof report.message, "%s", tn_error_message(group->cx));
    if (tn_check_mpi(group, MPI_Bcast(&report, sizeof report, MPI_BYTE, culprit, group->comm)))
        tn_fail(group->cx, (tn_status)report.status, "on rank %d: %s", culprit, report.message);
}

static bool exchange(tn_mpi_group *group, const tn_intent *intent, bool leaves) {
    tn_intent full = *intent;
    if (!group->open) {
        if (!leaves)
            tn_fail(group->cx, TN_ERROR_ARGUMENT, "%s: the group has broken up", intent->call);
        return false;
    }
    for (const char *letter = intent->call; *letter; letter++)
        tn_digest_number(&full, (uint64_t)*letter);
    /* Their maxima name the lowest rank that failed or leaves, and show if all digests are one. */
    enum { FAILED, LEAVES, DIGEST, NEGATED_DIGEST, WORDS };
    int64_t own = group->size - group->rank;
    int64_t digest = (int64_t)(full.digest >> 1);
    int64_t words[WORDS] = {tn_error(group->cx) ? own : 0, leaves ? own : 0, digest, -digest};
    if (!tn_check_mpi(group,
                      MPI_Allreduce(MPI_IN_PLACE, words, WORDS, MPI_INT64_T, MPI_MAX, group->comm)))
        return false;
    if (words[FAILED])
        spread_failure(group, group->size - (int)words[FAILED]);
    else if (words[DIGEST] != -words[NEGATED_DIGEST] && words[LEAVES])
        tn_fail(group->cx, TN_ERROR_ARGUMENT, "%s: rank %d left while others were still working",
                intent->call, group->size - (int)words[LEAVES]);
    else if (words[DIGEST] != -words[NEGATED_DIGEST])
        tn_fail(
            group->cx, TN_ERROR_ARGUMENT,
            "%s: the ranks differ in the call that they made, or in its shapes, dtypes, root or "
            "bucket size",
            intent->call);
    group->open = group->open && !words[LEAVES];
    return tn_error(group->cx) == TN_OK;
}

bool tn_concur(tn_mpi_group *group, const tn_intent *intent) {
    return exchange(group, intent, false);
}

bool tn_sum_over_ranks(tn_mpi_group *group, void *data, tn_dtype dtype, int64_t count) {
    for (int64_t done = 0; done < count && group->open; done += TN_LONGEST_MESSAGE) {
        int length = (int)(count - done < TN_LONGEST_MESSAGE ? count - done : TN_LONGEST_MESSAGE);
        tn_check_mpi(group,
                     MPI_Allreduce(MPI_IN_PLACE, (char *)data + (size_t)done * tn_dtype_size(dtype),
                                   length, dtype == TN_F32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM,
                                   group->comm));
    }
    return group->open;
}

static bool is_running(void) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

tn_status tn_mpi_join(tn_mpi_group *group, tn_context *cx, MPI_Comm comm) {
    if (!group)
        return tn_fail(cx, TN_ERROR_ARGUMENT, "%s: `group` is NULL", __func__);
    *group = (tn_mpi_group){.size = 1, .bucket_bytes = 1 << 20, .cx = cx, .comm = MPI_COMM_NULL};
    int between_groups = 0;
    if (!is_running() || comm == MPI_COMM_NULL ||
        MPI_Comm_test_inter(comm, &between_groups) != MPI_SUCCESS || between_groups)
        return tn_fail(cx, TN_ERROR_ARGUMENT,
                       "%s: needs an intracommunicator, between MPI_Init and MPI_Finalize",
                       __func__);
    group->open = tn_check_mpi(group, MPI_Comm_dup(comm, &group->comm)) &&
                  tn_check_mpi(group, MPI_Comm_set_errhandler(group->comm, MPI_ERRORS_RETURN)) &&
                  tn_check_mpi(group, MPI_Comm_rank(group->comm, &group->rank)) &&
                  tn_check_mpi(group, MPI_Comm_size(group->comm, &group->size));
    tn_concur(group, &(tn_intent){__func__, 0});
    return tn_error(cx);
}

tn_status tn_mpi_leave(tn_mpi_group *group) {
    if (!group)
        return TN_ERROR_ARGUMENT;
    if (group->comm != MPI_COMM_NULL && is_running()) {
        exchange(group, &(tn_intent){__func__, 0}, true);
        MPI_Comm_free(&group->comm);
    }
    group->open = false;
    return tn_error(group->cx);
}

tn_status tn_mpi_agree(tn_mpi_group *group) {
    if (!group)
        return TN_ERROR_ARGUMENT;
    double start = tn_clock();
    tn_concur(group, &(tn_intent){__func__, 0});
    return tn_finish_call(group, start);
}
