/* Networks train in f32 on CPUs with fused multiply-add. The other lanes run the same kernels, but
 * without the special cases and the inlining that would double the library's size. */
#ifndef TN_KERNELS_LANE_TRAINING_TUNING_H
#define TN_KERNELS_LANE_TRAINING_TUNING_H

#include "kernels/lane/vector.h"
#include "kernels/training.h"

#if defined(TN_LANE_F32) && (defined(__FMA__) || defined(__aarch64__))
#define TUNED true
#define INLINE_IF_TUNED TN_INLINE
#else
#define TUNED false
#define INLINE_IF_TUNED static __attribute__((noinline))
#endif

/* Partial vectors take many instructions where there are no masks. */
#if TUNED || defined(__AVX512F__)
#define INLINE_IF_SHORT TN_INLINE
#else
#define INLINE_IF_SHORT static __attribute__((noinline))
#endif

INLINE_IF_SHORT vec load_tail(const scalar *from, int64_t count) {
    return load_part(from, count);
}

INLINE_IF_SHORT void store_tail(scalar *to, vec value, int64_t count) {
    store_part(to, value, count);
}

/* As load_some and store_some. */
TN_INLINE vec load_lanes(const scalar *from, int64_t count) {
    return __builtin_constant_p(count) && count == WIDTH ? load(from) : load_tail(from, count);
}

TN_INLINE void store_lanes(scalar *to, vec value, int64_t count) {
    if (__builtin_constant_p(count) && count == WIDTH)
        store(to, value);
    else
        store_tail(to, value, count);
}

#endif
