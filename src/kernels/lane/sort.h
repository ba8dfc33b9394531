/* A quicksort between two buffers, which leaves short stretches to the sorting network. */
#ifndef TN_KERNELS_LANE_SORT_H
#define TN_KERNELS_LANE_SORT_H

#include "kernels/lane/sorting_network.h"

#define SHORT_STRETCH (32 * WIDTH)
#define SAMPLES 16

/* Moves the values below the pivot to the front of `to` and the others to its back, and returns
 * how many are below. The gap between the two stays a whole number of vectors. */
static TN_NOINLINE int64_t partition(scalar *to, const scalar *from, int64_t count, scalar pivot) {
    scalar *front = to;
    scalar *back = to + count;
    int64_t i = 0;
    for (; i < (SPLITS_VECTORS ? count % WIDTH : count); i++) {
        bool low = from[i] < pivot;
        *front = back[-1] = from[i];
        front += low;
        back -= !low;
    }
#if SPLITS_VECTORS
    for (; i < count; i += WIDTH) {
        int64_t lows = store_split(front, back - WIDTH, load(from + i), splat(pivot));
        front += lows;
        back -= WIDTH - lows;
    }
#endif
    return front - to;
}

static scalar choose_pivot(const scalar *values, int64_t count, vec *room) {
    for (int64_t i = 0; i < SAMPLES; i++)
        ((scalar *)room)[i] = values[(2 * i + 1) * count / (2 * SAMPLES)];
    sort_vectors(room, SAMPLES / WIDTH);
    return ((scalar *)room)[SAMPLES / 2];
}

/* `out` is `values` or `spare`. After `chances` cuts the network takes over, whatever is left. */
// NOLINTNEXTLINE(misc-no-recursion): at most `chances` deep
static void quicksort(scalar *out, scalar *values, scalar *spare, int64_t count, int chances,
                      vec *room) {
    for (; count > SHORT_STRETCH && chances > 0; chances--) {
        scalar pivot = choose_pivot(values, count, room);
        int64_t lows = partition(spare, values, count, pivot);
        if (lows > 0) {
            quicksort(out, spare, values, lows, chances - 1, room);
        } else {
            /* The pivot is the least value, and all its copies are in place once they are first. */
            lows = pivot == INFINITY
                       ? count
                       : partition(spare, values, count, LIBM(nextafter)(pivot, INFINITY));
            memmove(out, spare, (size_t)lows * sizeof *out);
        }
        scalar *emptied = values + lows;
        values = spare + lows;
        spare = emptied;
        out += lows;
        count -= lows;
    }
    EACH_VECTOR(count, room[i / WIDTH] = padded(load_some(values + i, n), n, splat(INFINITY)));
    sort_vectors(room, tn_divide_up(count, WIDTH));
    memcpy(out, room, (size_t)count * sizeof *out);
}

/* NaN travels as infinity, and is put back at the end. */
static void sort(void *out, const void *in, int64_t count, bool descending, void *room) {
    vec *values = room;
    const scalar sign = descending ? -1 : 1;
    mask nans = {0};
    EACH_VECTOR(count, vec value = load_some((const scalar *)in + i, n); nans -= is_nan(value);
                values[i / WIDTH] =
                    padded(pick(is_nan(value), splat(INFINITY), value) * sign, n, splat(INFINITY)));
    int64_t vectors = tn_divide_up(count, WIDTH);
    if (count > 2 * SHORT_STRETCH)
        quicksort(room, room, out, count, 2 * (64 - __builtin_clzll((uint64_t)count)),
                  values + vectors);
    else
        sort_vectors(values, vectors);
    EACH_VECTOR(count, store_some((scalar *)out + i, values[i / WIDTH] * sign, n));
    scalar *next = (scalar *)out + (descending ? 0 : count - 1);
    for (int lane = 0; lane < WIDTH; lane++)
        for (word i = 0; i < nans[lane]; i++, next += descending ? 1 : -1)
            *next = NAN;
}

#endif
