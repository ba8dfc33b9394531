/* Batches of random bits and floats. */
#ifndef TN_KERNELS_LANE_DRAW_H
#define TN_KERNELS_LANE_DRAW_H

#include "kernels/lane/maths.h"

typedef uint64_t word_pairs __attribute__((vector_size(VECTOR_BYTES)));
#define PAIRS (VECTOR_BYTES / 8)

/* The whole product of each low word with a factor. */
TN_INLINE word_pairs times_low(word_pairs a, uint32_t factor) {
    word_pairs b = (word_pairs){0} + factor;
#if defined(__AVX512F__)
    return (word_pairs)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (word_pairs)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
    return (word_pairs)_mm_mul_epu32((__m128i)a, (__m128i)b);
#else
    return (a & UINT32_MAX) * b;
#endif
}

/* Each lane works on a block, and its high word is junk. */
typedef struct {
    word_pairs a, b, c, d;
} philox_words;

TN_INLINE philox_words philox_round(philox_words words, uint64_t seed, uint64_t round) {
    word_pairs first = times_low(words.a, 0xD2511F53U);
    word_pairs second = times_low(words.c, 0xCD9E8D57U);
    return (philox_words){second >> 32 ^ (words.b ^ (seed + round * 0x9E3779B9U)), second,
                          first >> 32 ^ (words.d ^ ((seed >> 32) + round * 0xBB67AE85U)), first};
}

TN_INLINE void store_blocks(uint64_t *out, philox_words words) {
    word_pairs low = (words.a & UINT32_MAX) | words.b << 32;
    word_pairs high = (words.c & UINT32_MAX) | words.d << 32;
    UNROLL
    for (int j = 0; j < PAIRS; j++) {
        out[2 * j] = low[j];
        out[2 * j + 1] = high[j];
    }
}

/* The Philox4x32-10 generator (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits from a key and
 * a counter, with no state in between. Two vectors go side by side, as each round waits for the
 * last. */
static void philox(uint64_t *out, uint64_t seed, uint64_t counter, int64_t blocks) {
    word_pairs counters = {0};
    for (uint64_t j = 0; j < PAIRS; j++)
        counters[j] = counter + j;
    for (; blocks > 0; blocks -= 2 * PAIRS, counters += 2 * PAIRS, out += 4 * PAIRS) {
        philox_words one = {.a = counters, .b = counters >> 32};
        philox_words other = {.a = counters + PAIRS, .b = (counters + PAIRS) >> 32};
        UNROLL
        for (uint64_t round = 0; round < 10; round++) {
            one = philox_round(one, seed, round);
            other = philox_round(other, seed, round);
        }
        store_blocks(out, one);
        store_blocks(out + 2 * PAIRS, other);
    }
}

static void uniform(void *out, uint64_t seed, uint64_t counter) {
    enum { WORDS = SCALAR_BYTES / 4, BLOCKS = TN_DRAW_BATCH * WORDS / 4 };
    union {
        uint64_t pairs[2 * BLOCKS];
        uint32_t words[4 * BLOCKS];
    } drawn;
    philox(drawn.pairs, seed, counter, BLOCKS);
    /* The first word leads. Converting from 32 bits at a time vectorises everywhere. */
    for (int64_t i = 0; i < TN_DRAW_BATCH; i++) {
        uint32_t first = drawn.words[WORDS * i];
        scalar value = (scalar)(int32_t)(first >> 8) * 0x1p-24F;
        if (WORDS == 2)
            value +=
                (scalar)(int32_t)(first << 24 >> 3 | drawn.words[WORDS * i + WORDS - 1] >> 11) *
                0x1p-53F;
        ((scalar *)out)[i] = value;
    }
}

/* Box and Muller's transform, with radii from one half of the batch and angles from the other. */
static void normal(void *out, uint64_t seed, uint64_t counter) {
    scalar *first = out;
    scalar *second = first + TN_DRAW_BATCH / 2;
    uniform(out, seed, counter);
    for (int64_t i = 0; i < TN_DRAW_BATCH / 2; i += WIDTH) {
        vec radius = root(-2 * logarithm(1 - load(first + i)));
        vec turn = load(second + i) * (scalar)(2 * M_PI);
        store(first + i, radius * MATHS(cos, u35, turn));
        store(second + i, radius * MATHS(sin, u35, turn));
    }
}

#endif
