/* Additions that have to happen in order. */
#ifndef TN_KERNELS_LANE_ACCUMULATE_H
#define TN_KERNELS_LANE_ACCUMULATE_H

#if defined(TN_LANE_F32)
typedef double running_total;
#else
typedef scalar running_total;
#endif

static void cumsum(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        const scalar *line = (const scalar *)((const char *)in + row * pitch);
        scalar *totals = (scalar *)out + row * columns;
        running_total total = 0;
        for (int64_t i = 0; i < columns; i++) {
            total = (running_total)(total + line[i]);
            totals[i] = (scalar)total;
        }
    }
}

static void add_at(char *out, int64_t out_step, const char *offsets, int64_t offset_step,
                   const char *in, int64_t in_step, int64_t count) {
    if (offset_step == 0 && out_step == SCALAR_BYTES && in_step == SCALAR_BYTES) {
        scalar *run = (scalar *)(out + *(const int64_t *)offsets);
        EACH_VECTOR(count,
                    store_some(run + i,
                               plus(load_some(run + i, n), load_some((const scalar *)in + i, n)),
                               n));
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        scalar *target =
            (scalar *)(out + i * out_step + *(const int64_t *)(offsets + i * offset_step));
        *target = (scalar)(*target + *(const scalar *)(in + i * in_step));
    }
}

#endif
