/* Philox4x32-10 a block at a time, against which the library's vectors are checked. */
#ifndef TN_TESTS_CORE_PHILOX_H
#define TN_TESTS_CORE_PHILOX_H

#include <stdint.h>

static inline void philox(uint32_t words[4], uint64_t seed, uint64_t counter) {
    uint32_t a = (uint32_t)counter;
    uint32_t b = (uint32_t)(counter >> 32);
    uint32_t c = 0;
    uint32_t d = 0;
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)a * 0xD2511F53U;
        uint64_t second = (uint64_t)c * 0xCD9E8D57U;
        a = (uint32_t)(second >> 32) ^ b ^ ((uint32_t)seed + round * 0x9E3779B9U);
        c = (uint32_t)(first >> 32) ^ d ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85U);
        b = (uint32_t)second;
        d = (uint32_t)first;
    }
    words[0] = a;
    words[1] = b;
    words[2] = c;
    words[3] = d;
}

#endif
