/* Networks train in f32 on CPUs with fused multiply-add. The other lanes run the same kernels, but
 * without the special cases and the inlining that would swell the library. */
#ifndef TN_KERNELS_LANE_TRAINING_TUNING_H
#define TN_KERNELS_LANE_TRAINING_TUNING_H

#include "kernels/lane/across.h"
#include "kernels/training.h"

#if defined(TN_LANE_F32) && (defined(__FMA__) || defined(__aarch64__))
#define TUNED true
#define INLINE_IF_TUNED TN_INLINE
#else
#define TUNED false
#define INLINE_IF_TUNED static TN_NOINLINE
#endif

#endif
