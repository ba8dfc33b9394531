/* Stable ordering of unsigned keys. */
#include "kernels/kernels.h"

#include <string.h>

/* Up to this many results, keeping a sorted list beats passes over every key. */
enum { SHORT_LIST = 64, DIGITS = 256 };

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

void tn_rank_keys(int64_t *positions, uint64_t *keys, int64_t count, int64_t wanted) {
    if (wanted > SHORT_LIST)
        rank_by_digits(positions, keys, count, wanted);
    else if (wanted > 0)
        rank_by_insertion(positions, keys, count, wanted);
}
