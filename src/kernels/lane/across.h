/* Operations across the lanes of a vector. */
#ifndef TN_KERNELS_LANE_ACROSS_H
#define TN_KERNELS_LANE_ACROSS_H

#include "kernels/lane/vector.h"

/* Lane i swapped with lane i ^ distance, for a constant power of two below WIDTH. */
TN_INLINE vec exchanged(vec a, int64_t distance) {
#define ACROSS_1(i) ((i) ^ 1)
#define ACROSS_2(i) (((i) ^ 2) % LANE_COUNT)
#define ACROSS_4(i) (((i) ^ 4) % LANE_COUNT)
#define ACROSS_8(i) (((i) ^ 8) % LANE_COUNT)
    if (distance > 2)
        return distance == 8 ? SHUFFLE(a, a, ACROSS_8) : SHUFFLE(a, a, ACROSS_4);
    return distance == 2 ? SHUFFLE(a, a, ACROSS_2) : SHUFFLE(a, a, ACROSS_1);
}

/* Each group of 2 * half lanes in reverse, for such a `half`. */
TN_INLINE vec mirrored(vec a, int64_t half) {
#define MIRROR_2(i) (((i) ^ 3) % LANE_COUNT)
#define MIRROR_4(i) (((i) ^ 7) % LANE_COUNT)
#define MIRROR_8(i) (((i) ^ 15) % LANE_COUNT)
    if (half > 2)
        return half == 8 ? SHUFFLE(a, a, MIRROR_8) : SHUFFLE(a, a, MIRROR_4);
    return half == 2 ? SHUFFLE(a, a, MIRROR_2) : exchanged(a, 1);
}

/* The lower half of each such group from a, and the upper half from b. */
TN_INLINE vec blended(vec a, vec b, int64_t half) {
#define BLEND_1(i) ((i) + (i) % 2 * LANE_COUNT)
#define BLEND_2(i) ((i) + (i) / 2 % 2 * LANE_COUNT)
#define BLEND_4(i) ((i) + (i) / 4 % 2 * LANE_COUNT)
#define BLEND_8(i) ((i) + (i) / 8 * LANE_COUNT)
    if (half > 2)
        return half == 8 ? SHUFFLE(a, b, BLEND_8) : SHUFFLE(a, b, BLEND_4);
    return half == 2 ? SHUFFLE(a, b, BLEND_2) : SHUFFLE(a, b, BLEND_1);
}

/* Every lane combined with every other, pairwise. */
TN_INLINE scalar collapse(vec combine(vec, vec), vec a) {
    UNROLL
    for (int64_t distance = WIDTH / 2; distance > 0; distance /= 2)
        a = combine(a, exchanged(a, distance));
    return a[0];
}

/* Shuffles are cheapest within 16-byte groups, or of whole groups. */
#define GROUP (16 / SCALAR_BYTES)
#define GROUPS (LANE_COUNT / GROUP)
#define EVEN_GROUPS(i) ((i) / GROUP * 2 * GROUP + (i) % GROUP)
#define ODD_GROUPS(i) (EVEN_GROUPS(i) + GROUP)

/* One round of collapsing many vectors together: log2(WIDTH) rounds over WIDTH vectors leave the
 * total of the i-th in lane i. `merged` is how many of them a and b each stand for so far. */
TN_INLINE vec merge_pair(vec combine(vec, vec), vec a, vec b, int merged) {
#define EVEN_OF_GROUP(i) \
    ((i) / GROUP * GROUP + (i)*2 % GROUP + (i) % GROUP * 2 / GROUP * LANE_COUNT)
#define ODD_OF_GROUP(i) (EVEN_OF_GROUP(i) + 1)
    if (merged < GROUP)
        return combine(SHUFFLE(a, b, EVEN_OF_GROUP), SHUFFLE(a, b, ODD_OF_GROUP));
    return combine(SHUFFLE(a, b, EVEN_GROUPS), SHUFFLE(a, b, ODD_GROUPS));
}

/* The rounds for a constant `count` of 1, 2 or 4 vectors. */
TN_INLINE vec merge_few(vec combine(vec, vec), const vec *vectors, int count, int merged) {
    if (count == 1)
        return vectors[0];
    vec first = merge_pair(combine, vectors[0], vectors[1], merged);
    if (count == 2)
        return first;
    return merge_pair(combine, first, merge_pair(combine, vectors[2], vectors[3], merged),
                      2 * merged);
}

/* Vectors are merged this many at a time, and then the results. */
#define FEW (LANE_COUNT < 4 ? LANE_COUNT : 4)
#define FEWS (LANE_COUNT / FEW)

#ifdef __AVX2__
#define SPLITS_VECTORS 1

/* Stores the lanes below the pivot at the start of one vector and the others at the end of another,
 * which may be the same, and returns how many are below. The rest of each is overwritten. */
TN_INLINE int64_t store_split(scalar *front, scalar *back, vec a, vec pivot) {
#ifdef __AVX512F__
    unsigned low = TN_JOIN(INTRINSIC(cmp), _mask)(a, pivot, _CMP_LT_OQ);
    int lows = __builtin_popcount(low);
    vec highs = INTRINSIC(maskz_compress)(LANE_BITS(WIDTH) ^ (LANE_BITS(WIDTH) & low), a);
    store(front, INTRINSIC(maskz_compress)(LANE_BITS(WIDTH) & low, a));
    store_part(back + lows, highs, WIDTH - lows);
    return lows;
#else
    unsigned low = (unsigned)_mm256_movemask_ps((__m256)(a < pivot));
    __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)tn_set_bits_first[low]),
                                      _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    vec both = (vec)_mm256_permutevar8x32_ps((__m256)a, order);
    store(front, both);
    store(back, both);
    return __builtin_popcount(low) / (SCALAR_BYTES / 4);
#endif
}
#else
#define SPLITS_VECTORS 0
#endif

static TN_NOINLINE vec gathered(const scalar *from, int64_t stride, int64_t count) {
    scalar lanes[LANE_COUNT] = {0};
    for (int64_t i = 0; i < count; i++)
        lanes[i] = from[i * stride];
    return load(lanes);
}

/* `count` elements that are `stride` apart. Touches no memory beyond the last. */
TN_INLINE vec load_spaced(const scalar *from, int64_t stride, int64_t count) {
#define EVEN_LANE(i) (2 * (i))
#define EVEN_OVERLAPPING(i) (2 * (i) + (2 * (i) >= LANE_COUNT))
    if (stride == 1)
        return load_some(from, count);
    if (stride == 2 && __builtin_constant_p(count) && count == WIDTH)
        return SHUFFLE(load(from), load(from + WIDTH - 1), EVEN_OVERLAPPING);
    if (stride == 2) {
        int64_t head = tn_lesser(2 * count - 1, WIDTH);
        return SHUFFLE(load_some(from, head), load_some(from + head, 2 * count - 1 - head),
                       EVEN_LANE);
    }
    return stride == 0 ? splat(*from) : gathered(from, stride, count);
}

TN_INLINE void store_spaced(scalar *to, int64_t stride, vec value, int64_t count) {
    if (stride == 1 && count == WIDTH) {
        store(to, value);
    } else if (stride == 1) {
        store_part(to, value, count);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            to[i * stride] = value[i];
    }
}

#endif
