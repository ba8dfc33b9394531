/* Gathers the tables of each instruction set. */
#include "kernels/kernels.h"

extern const tn_lane tn_lane_u64_baseline, tn_lane_c128_baseline;

/* The lanes that the compiler vectorises come from the level `plain`. */
/* clang-format off */
#define LEVEL(level, plain, tuned, below) \
    extern const tn_lane tn_lane_f32_##level, tn_lane_f64_##level; \
    extern tn_casts tn_casts_##level; \
    static const tn_kernels level = {#level, tuned, { \
        [TN_BOOL] = &tn_lane_u8_##plain, [TN_U8] = &tn_lane_u8_##plain, \
        [TN_I8] = &tn_lane_i32_##plain, [TN_I16] = &tn_lane_i32_##plain, \
        [TN_U16] = &tn_lane_i32_##plain, [TN_I32] = &tn_lane_i32_##plain, \
        [TN_U32] = &tn_lane_i64_##plain, [TN_I64] = &tn_lane_i64_##plain, \
        [TN_U64] = &tn_lane_u64_baseline, \
        [TN_F16] = &tn_lane_f32_##level, [TN_BF16] = &tn_lane_f32_##level, \
        [TN_F32] = &tn_lane_f32_##level, \
        [TN_F64] = &tn_lane_f64_##level, \
        [TN_C64] = &tn_lane_c64_##plain, \
        [TN_C128] = &tn_lane_c128_baseline, \
    }, &tn_casts_##level, below}
/* clang-format on */

extern const tn_lane tn_lane_u8_baseline, tn_lane_i32_baseline, tn_lane_i64_baseline,
    tn_lane_c64_baseline;
LEVEL(baseline, baseline, false, NULL);
#ifdef __x86_64__
extern const tn_lane tn_lane_u8_avx2, tn_lane_i32_avx2, tn_lane_i64_avx2, tn_lane_c64_avx2;
LEVEL(avx2, avx2, true, &baseline);
LEVEL(avx512, avx2, true, &avx2);
static const tn_kernels *const levels[] = {&baseline, &avx2, &avx512};
#else
static const tn_kernels *const levels[] = {&baseline};
#endif

const tn_kernels *tn_kernels_at(tn_level level) {
    return level <= tn_this_machine()->level && level < TN_LENGTH(levels) ? levels[level] : NULL;
}

tn_cast_kernel *tn_caster(const tn_kernels *kernels, tn_dtype to, tn_dtype from) {
    while (!(*kernels->casts)[from][to])
        kernels = kernels->below;
    return (*kernels->casts)[from][to];
}
