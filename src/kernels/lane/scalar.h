/* The operations of vector.h for lanes whose `vec` is one scalar. The compiler vectorises the
 * loops. */
#ifndef TN_KERNELS_LANE_SCALAR_H
#define TN_KERNELS_LANE_SCALAR_H

#include "kernels/table.h"

typedef scalar vec;
typedef bool truth;

#define WIDTH ((int64_t)1)
#define SCALAR_BYTES ((int64_t)sizeof(scalar))
#define UNROLL _Pragma("GCC unroll 16")

/* A kernel's output is one of its inputs or apart from them all. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#define EACH_VECTOR(count, ...)                 \
    do {                                        \
        const int64_t n = 1;                    \
        INDEPENDENT                             \
        for (int64_t i = 0; i < (count); i++) { \
            __VA_ARGS__;                        \
        }                                       \
    } while (0)

TN_INLINE vec load_some(const scalar *from, int64_t count) {
    (void)count;
    return *from;
}

TN_INLINE void store_some(scalar *to, vec value, int64_t count) {
    (void)count;
    *to = value;
}

TN_INLINE void store_truth(uint8_t *to, truth value, int64_t count) {
    (void)count;
    *to = value;
}

TN_INLINE vec plus(vec a, vec b) {
    return (vec)(a + b);
}

#endif
