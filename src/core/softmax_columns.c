/* The result is (slabs, length, width) in memory. Threads that share out the columns of a slab meet
 * in a cache line of every row, so a few large slabs are cut into bands of rows instead. */
#include "core/softmax_columns.h"

#include "core/copy.h"

#include <string.h>

enum { FEW_SLABS = 8, MOST_BANDS = 32, LEAST_ROWS = 16, LEAST_BAND_BYTES = 64 << 10 };

typedef struct {
    const tn_lane *lane;
    tn_band whole; /* the first slab */
    int64_t size;  /* of an element */
    int64_t slabs, bands;
    int64_t apart; /* elements from one band's peaks or sums to the next one's */
    void (*kernel)(const tn_band *band);
} columns_job;

/* Without its peaks and sums. It ends with the strip, or after `most` columns. */
static tn_band band_at(const columns_job *job, int64_t slab, tn_range rows, int64_t column,
                       int64_t most) {
    tn_band band = job->whole;
    int64_t offset = ((slab * band.rows + rows.start) * band.pitch + column) * job->size;
    band.out = (char *)band.out + offset;
    band.in = (const char *)band.in + offset;
    band.rows = rows.stop - rows.start;
    band.columns = tn_lesser(tn_lesser(most, band.columns - column), TN_STRIP_BYTES / job->size);
    return band;
}

static void strips_part(void *argument, int part, int parts) {
    const columns_job *job = argument;
    _Alignas(TN_ALIGNMENT) char peaks[TN_STRIP_BYTES];
    _Alignas(TN_ALIGNMENT) char sums[TN_STRIP_BYTES];
    int64_t width = job->whole.columns;
    tn_range share = tn_share(job->slabs * width, TN_ALIGNMENT / job->size, part, parts);
    while (share.start < share.stop) {
        tn_band band = band_at(job, share.start / width, (tn_range){0, job->whole.rows},
                               share.start % width, share.stop - share.start);
        band.peaks = peaks;
        band.sums = sums;
        job->lane->survey_band(&band);
        job->lane->join_bands(&band, 1, 1);
        job->lane->finish_band(&band);
        share.start += band.columns;
    }
}

static void find_totals(const columns_job *job, tn_band *band, int64_t index, int64_t column) {
    int64_t offset = (index * job->apart + column) * job->size;
    band->peaks = (char *)job->whole.peaks + offset;
    band->sums = (char *)job->whole.sums + offset;
}

static void bands_part(void *argument, int part, int parts) {
    const columns_job *job = argument;
    tn_range share = tn_share(job->slabs * job->bands, 1, part, parts);
    for (int64_t i = share.start; i < share.stop; i++) {
        tn_range rows = tn_share(job->whole.rows, 1, (int)(i % job->bands), (int)job->bands);
        for (int64_t column = 0; column < job->whole.columns;) {
            tn_band band = band_at(job, i / job->bands, rows, column, INT64_MAX);
            find_totals(job, &band, i, column);
            job->kernel(&band);
            column += band.columns;
        }
    }
}

static void run_in_bands(tn_runtime *rt, columns_job *job, int parts) {
    job->apart = tn_round_up(job->whole.columns, TN_ALIGNMENT / job->size);
    size_t bytes = (size_t)(job->slabs * job->bands * job->apart * job->size);
    char *totals = tn_allocate(rt, 2 * bytes);
    if (!totals)
        return;
    job->whole.peaks = totals;
    job->whole.sums = totals + bytes;
    job->kernel = job->lane->survey_band;
    tn_parallel(bands_part, job, parts);
    for (int64_t slab = 0; slab < job->slabs; slab++) {
        tn_band first = job->whole;
        find_totals(job, &first, slab * job->bands, 0);
        job->lane->join_bands(&first, job->bands, job->apart);
    }
    job->kernel = job->lane->finish_band;
    tn_parallel(bands_part, job, parts);
    tn_release(rt, totals, 2 * bytes);
}

static void run_in_lane(tn_runtime *rt, const tn_array *out, const tn_array *x, int axis,
                        bool logarithm) {
    bool alike = x->dtype == out->dtype;
    for (int i = 0; i < out->shape.rank; i++)
        alike &= out->shape.dims[i] == 1 || x->strides[i] == out->strides[i];
    if (!alike)
        tn_core_copy(rt, out, x);
    int64_t length = out->shape.dims[axis];
    int64_t width = out->strides[axis];
    columns_job job = {.lane = rt->kernels->lanes[out->dtype],
                       .whole = {out->data, alike ? x->data : out->data, width, length, width, NULL,
                                 NULL, logarithm},
                       .size = tn_element_size(out->dtype),
                       .slabs = tn_count(&out->shape) / (length * width),
                       .bands = 1};
    while (job.slabs < FEW_SLABS && job.bands < MOST_BANDS &&
           length >= 2 * job.bands * LEAST_ROWS &&
           length * width * job.size >= 2 * job.bands * LEAST_BAND_BYTES)
        job.bands *= 2;
    if (job.bands > 1)
        run_in_bands(rt, &job, tn_parts_over(rt, out));
    else
        tn_parallel(strips_part, &job, tn_parts_over(rt, out));
}

tn_status tn_core_softmax_columns(tn_runtime *rt, const tn_array *out, const tn_array *x, int axis,
                                  bool logarithm) {
    tn_array wide;
    if (!tn_is_half(out->dtype)) {
        run_in_lane(rt, out, x, axis, logarithm);
    } else if (tn_core_new(rt, &wide, TN_F32, &out->shape)) {
        memcpy(wide.strides, out->strides, sizeof wide.strides);
        run_in_lane(rt, &wide, x, axis, logarithm);
        tn_core_copy(rt, out, &wide);
        tn_core_free(rt, &wide);
    }
    return rt->status;
}
