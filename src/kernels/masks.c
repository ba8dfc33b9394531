#include "kernels/masks.h"

#define MASKS_4(f, m) f(m), f((m) + 1), f((m) + 2), f((m) + 3)
#define MASKS_16(f, m) MASKS_4(f, m), MASKS_4(f, (m) + 4), MASKS_4(f, (m) + 8), MASKS_4(f, (m) + 12)
#define MASKS_64(f, m) \
    MASKS_16(f, m), MASKS_16(f, (m) + 16), MASKS_16(f, (m) + 32), MASKS_16(f, (m) + 48)
#define EACH_MASK(f) MASKS_64(f, 0U), MASKS_64(f, 64U), MASKS_64(f, 128U), MASKS_64(f, 192U)
#define EACH_BIT(f, m) \
    (f(m, 0) | f(m, 1) | f(m, 2) | f(m, 3) | f(m, 4) | f(m, 5) | f(m, 6) | f(m, 7))

#define SET_BELOW(m, bit) __builtin_popcount((m) % (1U << (bit)))
#define PLACE(m, bit) ((m) >> (bit)&1 ? SET_BELOW(m, bit) : SET_BELOW(m, 8) + SET_BELOW(~(m), bit))
#define NUMBER_IN_PLACE(m, bit) (uint32_t)(bit) << 4 * PLACE(m, bit)
#define ORDER(m) EACH_BIT(NUMBER_IN_PLACE, m)
const uint32_t tn_set_bits_first[256] = {EACH_MASK(ORDER)};

#define BIT_IN_BYTE(m, bit) (uint64_t)((m) >> (bit)&1) << 8 * (bit)
#define BYTES(m) EACH_BIT(BIT_IN_BYTE, m)
const uint64_t tn_bits_as_bytes[256] = {EACH_MASK(BYTES)};
