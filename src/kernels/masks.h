/* Tables by a mask of eight bits, for what AVX2 has no instruction for. */
#ifndef TN_KERNELS_MASKS_H
#define TN_KERNELS_MASKS_H

#include <stdint.h>

/* The numbers of the set bits and then of the others, four bits each from the lowest up. */
extern const uint32_t tn_set_bits_first[256] __attribute__((visibility("hidden")));

/* Each bit in a byte of its own. */
extern const uint64_t tn_bits_as_bytes[256] __attribute__((visibility("hidden")));

#endif
