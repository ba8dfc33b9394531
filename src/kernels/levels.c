/* Gathers the tables of each instruction set. */
#include "kernels/kernels.h"

extern const tn_lane tn_lane_u8, tn_lane_i32, tn_lane_i64, tn_lane_u64, tn_lane_c128;

/* clang-format off */
#define LEVEL(level, tuned) \
    extern const tn_lane tn_lane_f32_##level, tn_lane_f64_##level; \
    extern tn_casts tn_casts_##level; \
    static const tn_kernels level = {#level, tuned, { \
        [TN_BOOL] = &tn_lane_u8, [TN_U8] = &tn_lane_u8, \
        [TN_I8] = &tn_lane_i32, [TN_I16] = &tn_lane_i32, [TN_U16] = &tn_lane_i32, \
        [TN_I32] = &tn_lane_i32, \
        [TN_U32] = &tn_lane_i64, [TN_I64] = &tn_lane_i64, \
        [TN_U64] = &tn_lane_u64, \
        [TN_F16] = &tn_lane_f32_##level, [TN_BF16] = &tn_lane_f32_##level, \
        [TN_F32] = &tn_lane_f32_##level, \
        [TN_F64] = &tn_lane_f64_##level, \
        [TN_C64] = &tn_lane_c128, [TN_C128] = &tn_lane_c128, \
    }, &tn_casts_##level}
/* clang-format on */

LEVEL(baseline, false);
#ifdef __x86_64__
LEVEL(avx2, true);
LEVEL(avx512, true);
static const tn_kernels *const levels[] = {&baseline, &avx2, &avx512};
#else
static const tn_kernels *const levels[] = {&baseline};
#endif

const tn_kernels *tn_kernels_at(tn_level level) {
    return level <= tn_this_machine()->level && level < TN_LENGTH(levels) ? levels[level] : NULL;
}

tn_cast_kernel *tn_caster(const tn_kernels *kernels, tn_dtype to, tn_dtype from) {
    tn_cast_kernel *hot = (*kernels->casts)[from][to];
    return hot ? hot : tn_casts_baseline[from][to];
}
