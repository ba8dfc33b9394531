/* A bitonic sorting network. Every comparator puts the smaller value first, so those that would
 * reach past the end can simply be left out. */
#ifndef TN_KERNELS_LANE_SORTING_NETWORK_H
#define TN_KERNELS_LANE_SORTING_NETWORK_H

#include "kernels/lane/across.h"

/* Swapping the operands keeps both of two values that compare equal, such as the zeros. */
TN_INLINE void order_pair(vec *low, vec *high) {
    vec least = below(*low, *high);
    *high = above(*high, *low);
    *low = least;
}

/* Orders each lane with its partner, which lies in the other half of its group of 2 * half. */
TN_INLINE vec order_lanes(vec a, vec partners, int64_t half) {
    return blended(below(a, partners), above(a, partners), half);
}

TN_INLINE vec finish_merge(vec a, int64_t distance) {
    UNROLL
    for (; distance > 0; distance /= 2)
        a = order_lanes(a, exchanged(a, distance), distance);
    return a;
}

static TN_NOINLINE void sort_vectors(vec *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        UNROLL
        for (int64_t half = 1; half < WIDTH; half *= 2)
            values[i] =
                finish_merge(order_lanes(values[i], mirrored(values[i], half), half), half / 2);
    }
    for (int64_t half = 1; half < count; half *= 2) {
        for (int64_t middle = half; middle < count; middle += 2 * half) {
            for (int64_t i = 0; i < tn_lesser(half, count - middle); i++) {
                vec high = mirrored(values[middle + i], WIDTH / 2);
                order_pair(&values[middle - 1 - i], &high);
                values[middle + i] = mirrored(high, WIDTH / 2);
            }
        }
        for (int64_t distance = half / 2; distance > 0; distance /= 2)
            for (int64_t start = distance; start < count; start += 2 * distance)
                for (int64_t i = start; i < tn_lesser(start + distance, count); i++)
                    order_pair(&values[i - distance], &values[i]);
        for (int64_t i = 0; i < count; i++)
            values[i] = finish_merge(values[i], WIDTH / 2);
    }
}

#endif
