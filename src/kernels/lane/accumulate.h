/* Additions that have to happen in order. */
#ifndef TN_KERNELS_LANE_ACCUMULATE_H
#define TN_KERNELS_LANE_ACCUMULATE_H

#ifdef TAKES_TOTALS
#if defined(TN_LANE_F32)
typedef double running_total;
#elif defined(TN_LANE_C64)
typedef double _Complex running_total;
#else
typedef scalar running_total;
#endif

/* Each addition waits for the one before, so several rows go side by side. */
TN_INLINE void cumsum_rows(int rows, scalar *out, const char *in, int64_t pitch, int64_t columns) {
    running_total totals[4] = {0};
    for (int64_t i = 0; i < columns; i++) {
        UNROLL
        for (int row = 0; row < rows; row++) {
            totals[row] = (running_total)(totals[row] + ((const scalar *)(in + row * pitch))[i]);
            out[row * columns + i] = (scalar)totals[row];
        }
    }
}

static void cumsum(void *out, const void *in, int64_t pitch, int64_t rows, int64_t columns) {
    int64_t row = 0;
    for (; WIDTH > 1 && row + 4 <= rows; row += 4)
        cumsum_rows(4, (scalar *)out + row * columns, (const char *)in + row * pitch, pitch,
                    columns);
    for (; row < rows; row++)
        cumsum_rows(1, (scalar *)out + row * columns, (const char *)in + row * pitch, pitch,
                    columns);
}

static void cumsum_down(const tn_block *out, const tn_block *in, int64_t rows, int64_t columns) {
    running_total totals[TN_CUMSUM_COLUMNS];
    for (int64_t i = 0; i < columns; i++)
        totals[i] = 0;
    for (int64_t row = 0; row < rows; row++) {
        scalar *restrict to = (scalar *)(out->data + row * out->row);
        const scalar *from = (const scalar *)(in->data + row * in->row);
        for (int64_t i = 0; i < columns; i++) {
            totals[i] = (running_total)(totals[i] + from[i]);
            to[i] = (scalar)totals[i];
        }
    }
}
#endif

TN_INLINE bool add_each_at(tn_index_run run) {
#pragma GCC unroll 2
    for (int64_t i = 0; i < run.count; i++) {
        scalar *target = (scalar *)tn_indexed_element(&run, i);
        if (!target)
            return false;
        *target = (scalar)(*target + *(const scalar *)(run.picked.data + i * run.picked.column));
    }
    return true;
}

static bool add_at(const tn_index_run *given) {
    tn_index_run run = *given;
    if (run.indices.column == 0 && run.whole.column == SCALAR_BYTES &&
        run.picked.column == SCALAR_BYTES) {
        scalar *slice = (scalar *)tn_indexed_element(&run, 0);
        if (slice)
            EACH_VECTOR(run.count,
                        store_some(slice + i,
                                   plus(load_some(slice + i, n),
                                        load_some((const scalar *)run.picked.data + i, n)),
                                   n));
        return slice != NULL;
    }
    /* Along dense lines, constant strides halve the instructions. */
    if (WIDTH > 1 && run.indices.column == sizeof(int64_t) && run.whole.column == 0 &&
        run.picked.column == SCALAR_BYTES && run.stride == SCALAR_BYTES)
        return add_each_at((tn_index_run){{run.picked.data, 0, SCALAR_BYTES},
                                          {run.indices.data, 0, sizeof(int64_t)},
                                          {run.whole.data, 0, 0},
                                          run.count,
                                          run.length,
                                          SCALAR_BYTES});
    return add_each_at(run);
}

#endif
