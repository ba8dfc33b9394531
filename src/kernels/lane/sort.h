/* A quicksort between two buffers, which leaves short stretches to the sorting network. */
#ifndef TN_KERNELS_LANE_SORT_H
#define TN_KERNELS_LANE_SORT_H

#include "kernels/lane/sorting_network.h"
#include "runtime/team.h"

#define SHORT_STRETCH (32 * WIDTH)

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

/* Values that are still to be sorted into `out`, which is `values` or `spare`. */
typedef struct {
    scalar *out, *values, *spare;
    int64_t count;
    int chances; /* after this many cuts the network takes over, whatever is left */
    vec *room;
} unsorted;

static scalar choose_pivot(const unsorted *rest) {
    int64_t samples = rest->count < 1 << 13 ? 16 : 128;
    int64_t apart = rest->count / samples;
    for (int64_t i = 0; i < samples; i++)
        ((scalar *)rest->room)[i] = rest->values[i * apart + apart / 2];
    sort_vectors(rest->room, samples / WIDTH);
    return ((scalar *)rest->room)[samples / 2];
}

/* Takes the lower values off `rest`. */
static unsorted cut(unsorted *rest) {
    scalar pivot = choose_pivot(rest);
    int64_t lows = partition(rest->spare, rest->values, rest->count, pivot);
    unsorted low = {rest->out, rest->spare, rest->values, lows, rest->chances - 1, rest->room};
    if (lows == 0) {
        /* The pivot is the least value, and all its copies are in place once they are first. */
        lows = pivot == INFINITY ? rest->count
                                 : partition(rest->spare, rest->values, rest->count,
                                             LIBM(nextafter)(pivot, INFINITY));
        memmove(rest->out, rest->spare, (size_t)lows * sizeof(scalar));
    }
    *rest = (unsorted){low.out + lows,     low.values + lows, low.spare + lows,
                       rest->count - lows, low.chances,       low.room};
    return low;
}

// NOLINTNEXTLINE(misc-no-recursion): at most `chances` deep
static void quicksort(unsorted rest) {
    while (rest.count > SHORT_STRETCH && rest.chances > 0)
        quicksort(cut(&rest));
    EACH_VECTOR(rest.count,
                rest.room[i / WIDTH] = padded(load_some(rest.values + i, n), n, splat(INFINITY)));
    sort_vectors(rest.room, tn_divide_up(rest.count, WIDTH));
    memcpy(rest.out, rest.room, (size_t)rest.count * sizeof(scalar));
}

static void sort_halves(void *halves, int part, int parts) {
    for (int half = part; half < 2; half += parts)
        quicksort(((const unsorted *)halves)[half]);
}

static void sort_long(vec *values, scalar *spare, int64_t count, bool shares) {
    unsorted high = {.out = (scalar *)values,
                     .values = (scalar *)values,
                     .spare = spare,
                     .count = count,
                     .chances = 2 * (64 - __builtin_clzll((uint64_t)count)),
                     .room = values + tn_divide_up(count, WIDTH)};
    unsorted low = cut(&high);
    high.room += shares ? tn_divide_up(low.count, WIDTH) : 0;
    tn_parallel(sort_halves, (unsorted[]){low, high}, shares ? 2 : 1);
}

/* NaN travels as infinity, and is put back at the end. */
static void sort(void *out, const void *in, int64_t count, bool descending, void *room,
                 bool shares) {
    vec *values = room;
    const scalar sign = descending ? -1 : 1;
    mask nans = {0};
    EACH_VECTOR(count, vec value = load_some((const scalar *)in + i, n); nans -= is_nan(value);
                values[i / WIDTH] =
                    padded(pick(is_nan(value), splat(INFINITY), value) * sign, n, splat(INFINITY)));
    int64_t vectors = tn_divide_up(count, WIDTH);
    if (count > 2 * SHORT_STRETCH)
        sort_long(values, out, count, shares);
    else
        sort_vectors(values, vectors);
    EACH_VECTOR(count, store_some((scalar *)out + i, values[i / WIDTH] * sign, n));
    scalar *next = (scalar *)out + (descending ? 0 : count - 1);
    for (int lane = 0; lane < WIDTH; lane++)
        for (word i = 0; i < nans[lane]; i++, next += descending ? 1 : -1)
            *next = NAN;
}

#endif
