/* Stable ordering. Values become unsigned keys in the same order, and the keys are ranked. */
#include "kernels/kernels.h"

#include <string.h>

/* Up to this many results, keeping a sorted list beats passes over every key. */
enum { SHORT_LIST = 16, DIGITS = 256, CHUNK = 32 };

/* What a finite double has room for beside a key of 32 bits. */
enum { POSITION_BITS = 29 };

/* The list grows at the front of `keys`, where it can only overwrite keys already seen. */
static void rank_by_insertion(int64_t *positions, uint64_t *keys, int64_t count, int64_t wanted) {
    int64_t held = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = keys[i];
        if (held == wanted && key >= keys[held - 1])
            continue;
        int64_t place = held < wanted ? held++ : held - 1;
        for (; place > 0 && keys[place - 1] > key; place--) {
            keys[place] = keys[place - 1];
            positions[place] = positions[place - 1];
        }
        keys[place] = key;
        positions[place] = i;
    }
}

/* A radix sort from the lowest byte up, which skips the bytes in which no keys differ. */
static void rank_by_digits(int64_t *positions, uint64_t *keys, int64_t count, int64_t wanted) {
    uint64_t *from = keys;
    uint64_t *to = keys + 2 * count;
    uint64_t varying = 0;
    for (int64_t i = 0; i < count; i++) {
        varying |= keys[i] ^ keys[0];
        from[count + i] = (uint64_t)i;
    }
    for (int shift = 0; shift < 64; shift += 8) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        int64_t next[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            next[(from[i] >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (int64_t i = 0; i < count; i++) {
            int64_t place = next[(from[i] >> shift) % DIGITS]++;
            to[place] = from[i];
            to[count + place] = from[count + i];
        }
        uint64_t *swap = from;
        from = to;
        to = swap;
    }
    memcpy(positions, from + count, (size_t)wanted * sizeof *positions);
}

/* A key of up to 32 bits with its position below it makes a positive double, and no two are equal.
 */
static void rank_as_doubles(const tn_kernels *kernels, int64_t *positions, uint64_t *keys,
                            int64_t count, int64_t wanted) {
    for (int64_t i = 0; i < count; i++)
        keys[i] = UINT64_C(1) << 62 | keys[i] << POSITION_BITS | (uint64_t)i;
    kernels->lanes[TN_F64]->sort(keys, keys, count, false, keys + tn_round_up(count, 8), false);
    for (int64_t i = 0; i < wanted; i++)
        positions[i] = (int64_t)(keys[i] % (1U << POSITION_BITS));
}

/* Both zeros get one key, and every NaN the highest. */
#define DEFINE_KEYS(name, type, infinity)                                                \
    static void name(uint64_t *restrict keys, const void *line, bool floats, bool signs, \
                     int64_t count, bool descending) {                                   \
        const type middle = (type)1 << (8 * sizeof(type) - 1);                           \
        for (int64_t i = 0; i < count; i++) {                                            \
            type bits;                                                                   \
            memcpy(&bits, (const type *)line + i, sizeof bits);                          \
            type size = bits & ~middle;                                                  \
            type key = size > (infinity) ? (type)-1                                      \
                       : bits & middle   ? middle - size                                 \
                                         : middle + size;                                  \
            keys[i] = (type)((floats ? key : bits ^ (signs ? middle : 0)) ^              \
                             (descending ? (type)-1 : 0));                               \
        }                                                                                \
    }
DEFINE_KEYS(narrow_keys, uint32_t, 0x7F800000U)
DEFINE_KEYS(wide_keys, uint64_t, UINT64_C(0x7FF) << 52)

/* Makes the least key 0, and returns the largest. Integers seldom use all their bits. */
static uint64_t rebase(uint64_t *keys, int64_t count) {
    uint64_t least = UINT64_MAX;
    uint64_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        least = keys[i] < least ? keys[i] : least;
        largest = keys[i] > largest ? keys[i] : largest;
    }
    for (int64_t i = 0; i < count; i++)
        keys[i] -= least;
    return largest - least;
}

static void rank_whole(const tn_kernels *kernels, int64_t *positions, int64_t wanted,
                       const void *line, tn_dtype dtype, int64_t count, bool descending,
                       uint64_t *room) {
    bool narrow = tn_element_size(dtype) == 4;
    (narrow ? narrow_keys : wide_keys)(room, line, tn_is_float(dtype), dtype != TN_U64, count,
                                       descending);
    uint64_t span = narrow ? UINT32_MAX : UINT64_MAX;
    if (!tn_is_float(dtype) && wanted > SHORT_LIST)
        span = rebase(room, count);
    bool few_digits = wanted > 4 * SHORT_LIST && span <= (count < 4096 ? UINT8_MAX : UINT16_MAX);
    if (span <= UINT32_MAX && !few_digits && count <= 1 << POSITION_BITS &&
        (wanted > SHORT_LIST || 8 * wanted > count))
        rank_as_doubles(kernels, positions, room, count, wanted);
    else if (wanted <= 4 * SHORT_LIST)
        rank_by_insertion(positions, room, count, wanted);
    else
        rank_by_digits(positions, room, count, wanted);
}

/* The first few of a long line lie in the chunks whose own extremes come first, or after the last
 * whole chunk. False if a NaN has hidden a chunk's least value. */
static bool rank_by_chunks(const tn_kernels *kernels, int64_t *positions, int64_t wanted,
                           const char *line, tn_dtype dtype, int64_t count, bool descending,
                           uint64_t *room) {
    const tn_lane *lane = kernels->lanes[dtype];
    int64_t size = tn_element_size(dtype);
    int64_t chunks = count / CHUNK;
    char *values = (char *)(room + 3 * count);
    lane->fold_each_row[descending ? TN_FOLD_MAX : TN_FOLD_MIN](values, line, CHUNK * size, chunks,
                                                                CHUNK);
    if (!descending && tn_is_float(dtype) && !lane->all_finite(values, chunks))
        return false;
    int64_t best[SHORT_LIST] = {0};
    int64_t chosen[SHORT_LIST + 1];
    rank_whole(kernels, best, wanted, values, dtype, chunks, descending, room);
    /* In the order of the line, for the sake of ties. */
    for (int64_t i = 0; i < wanted; i++) {
        int64_t place = 0;
        for (int64_t j = 0; j < wanted; j++)
            place += best[j] < best[i];
        chosen[place] = best[i];
        memcpy(values + place * CHUNK * size, line + best[i] * CHUNK * size,
               (size_t)(CHUNK * size));
    }
    chosen[wanted] = chunks;
    memcpy(values + wanted * CHUNK * size, line + chunks * CHUNK * size,
           (size_t)(count % CHUNK * size));
    rank_whole(kernels, positions, wanted, values, dtype, wanted * CHUNK + count % CHUNK,
               descending, room);
    for (int64_t i = 0; i < wanted; i++)
        positions[i] = chosen[positions[i] / CHUNK] * CHUNK + positions[i] % CHUNK;
    return true;
}

void tn_rank_line(const tn_kernels *kernels, int64_t *positions, int64_t wanted, const void *line,
                  tn_dtype dtype, int64_t count, bool descending, uint64_t *room) {
    if (wanted > SHORT_LIST || count < 3 * (wanted + 1) * CHUNK ||
        !rank_by_chunks(kernels, positions, wanted, line, dtype, count, descending, room))
        rank_whole(kernels, positions, wanted, line, dtype, count, descending, room);
}
