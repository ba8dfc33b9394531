/* Compiler attributes and integer helpers that every layer uses. */
#ifndef TN_RUNTIME_BASE_H
#define TN_RUNTIME_BASE_H

#include <tensor/types.h>

#define TN_INLINE static inline __attribute__((always_inline))
#define TN_NOINLINE __attribute__((noinline))
#define TN_COLD __attribute__((cold, noinline))
#define TN_UNUSED __attribute__((unused))
#define TN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TN_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* A cache line, which is also the widest vector. Every buffer starts on one. */
#define TN_ALIGNMENT 64

TN_INLINE int64_t tn_lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

TN_INLINE int64_t tn_larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

TN_INLINE int64_t tn_magnitude(int64_t a) {
    return a < 0 ? -a : a;
}

TN_INLINE int64_t tn_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

TN_INLINE int64_t tn_round_up(int64_t a, int64_t multiple) {
    return tn_divide_up(a, multiple) * multiple;
}

typedef struct {
    int64_t start;
    int64_t stop;
} tn_range;

/* One of `parts` nearly equal pieces of [0, count), cut at multiples of `grain`. */
TN_INLINE tn_range tn_share(int64_t count, int64_t grain, int part, int parts) {
    if (parts == 1)
        return (tn_range){0, count};
    int64_t grains = tn_divide_up(count, grain);
    int64_t each = grains / parts;
    int64_t spare = grains % parts;
    int64_t start = (each * part + tn_lesser(part, spare)) * grain;
    int64_t stop = start + (each + (part < spare)) * grain;
    return (tn_range){tn_lesser(start, count), tn_lesser(stop, count)};
}

#endif
