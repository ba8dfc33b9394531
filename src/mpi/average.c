/* Weighted means over the ranks. Gradients travel in buckets: runs of parameters that are packed
 * into one buffer, summed in one message and unpacked while they are still in cache. */
#include "mpi/group.h"

#include <math.h>
#include <string.h>

static void check_weight(tn_context *cx, const char *call, double weight) {
    if (!isfinite(weight) || weight < 0)
        tn_fail(cx, TN_ERROR_ARGUMENT, "%s: the weight is %g", call, weight);
}

/* sums[0] is the weight. All ranks get the same total, and so the same answer. */
static bool sum_weights(tn_mpi_group *group, const char *call, double *sums, size_t count) {
    if (tn_sum_over_ranks(group, sums, TN_F64, (int64_t)count) &&
        !(sums[0] > 0 && isfinite(sums[0])))
        tn_fail(group->cx, TN_ERROR_ARGUMENT, "%s: the weights add up to %g", call, sums[0]);
    return tn_error(group->cx) == TN_OK;
}

double tn_mpi_mean(tn_mpi_group *group, double value, double weight) {
    if (!group)
        return NAN;
    double start = tn_clock();
    double sums[] = {weight, weight == 0 ? 0 : weight * value};
    check_weight(group->cx, __func__, weight);
    if (tn_concur(group, &(tn_intent){__func__, 0}))
        sum_weights(group, __func__, sums, 2);
    return tn_finish_call(group, start) == TN_OK ? sums[1] / sums[0] : NAN;
}

/* Half types are summed in f32. */
static tn_dtype wire_dtype(tn_tensor param) {
    tn_dtype dtype = tn_dtype_of(param);
    return dtype == TN_F16 || dtype == TN_BF16 ? TN_F32 : dtype;
}

static size_t wire_bytes(tn_tensor param) {
    return (size_t)tn_size(param) * tn_dtype_size(wire_dtype(param));
}

typedef struct {
    tn_mpi_group *group;
    const tn_tensor *params;
    size_t count;
    const double *holders; /* how many ranks have each gradient */
    double share;          /* of this rank in the mean */
    char *buffer;
} averaging;

/* Parameters of one dtype, as many as fit or else one. */
typedef struct {
    size_t first, stop;
    size_t bytes;
} bucket;

static bucket bucket_from(const averaging *job, size_t first) {
    bucket run = {first, first, 0};
    for (; run.stop < job->count; run.stop++) {
        size_t bytes = job->holders[run.stop] > 0 ? wire_bytes(job->params[run.stop]) : 0;
        if (run.stop > first &&
            (run.bytes + bytes > job->group->bucket_bytes ||
             wire_dtype(job->params[run.stop]) != wire_dtype(job->params[first])))
            break;
        run.bytes += bytes;
    }
    return run;
}

static void move_gradients(const averaging *job, bucket run, bool packs) {
    tn_context *cx = job->group->cx;
    char *place = job->buffer;
    for (size_t i = run.first; i < run.stop; i++) {
        tn_tensor param = job->params[i];
        if (job->holders[i] == 0) {
            tn_zero_grad(param);
            continue;
        }
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor slot = tn_wrap(cx, wire_dtype(param), tn_shape_of(param), NULL, place);
        if (!packs) {
            tn_set_grad(param, slot);
        } else if (job->share > 0 && tn_has_grad(param)) {
            tn_tensor gradient = tn_grad(param);
            if (tn_dtype_of(gradient) != wire_dtype(param))
                gradient = tn_cast(gradient, wire_dtype(param));
            tn_map_into(slot, &gradient, 1, &(tn_step){TN_FN_AFFINE, job->share, 0}, 1);
        } else {
            memset(place, 0, wire_bytes(param));
        }
        tn_scope_end(scope);
        place += wire_bytes(param);
    }
}

/* A rank that fails on the way still sends every bucket, and says so afterwards. */
static void average_buckets(const averaging *job) {
    for (size_t first = 0; first < job->count && job->group->open;) {
        bucket run = bucket_from(job, first);
        tn_dtype dtype = wire_dtype(job->params[first]);
        tn_dtype real = dtype == TN_F32 || dtype == TN_C64 ? TN_F32 : TN_F64;
        move_gradients(job, run, true);
        tn_sum_over_ranks(job->group, job->buffer, real,
                          (int64_t)(run.bytes / tn_dtype_size(real)));
        move_gradients(job, run, false);
        job->group->bytes += run.bytes;
        first = run.stop;
    }
}

static void *scratch(tn_context *cx, size_t bytes) {
    tn_array array = {0};
    return tn_mutable_data(tn_empty(cx, TN_U8, TN_SHAPE(bytes)), &array) ? NULL : array.data;
}

static size_t buffer_bytes(const tn_mpi_group *group, const tn_tensor *params, size_t count) {
    size_t total = 0;
    size_t largest = group->bucket_bytes;
    for (size_t i = 0; i < count && tn_error(group->cx) == TN_OK; i++) {
        total += wire_bytes(params[i]);
        largest = wire_bytes(params[i]) > largest ? wire_bytes(params[i]) : largest;
    }
    return total < largest ? total : largest;
}

tn_status tn_mpi_average_gradients(tn_mpi_group *group, const tn_tensor *params, size_t count,
                                   double weight) {
    if (!group)
        return TN_ERROR_ARGUMENT;
    double start = tn_clock();
    tn_context *cx = group->cx;
    tn_intent intent = {__func__, group->bucket_bytes};
    tn_digest_tensors(&intent, cx, params, count);
    check_weight(cx, __func__, weight);
    tn_scope scope = tn_scope_begin(cx);
    char *buffer = scratch(cx, buffer_bytes(group, params, count));
    double *sums = scratch(cx, (count + 1) * sizeof *sums);
    for (size_t i = 0; sums && i <= count; i++)
        sums[i] = i == 0 ? weight : weight > 0 && tn_has_grad(params[i - 1]);
    if (tn_concur(group, &intent) && sums && buffer &&
        sum_weights(group, __func__, sums, count + 1)) {
        average_buckets(&(averaging){group, params, count, sums + 1, weight / sums[0], buffer});
        tn_concur(group, &intent);
    }
    for (size_t i = 0; params && i < count && tn_error(cx) != TN_OK; i++)
        if (tn_has_grad(params[i]))
            tn_zero_grad(params[i]);
    tn_scope_end(scope);
    return tn_finish_call(group, start);
}
