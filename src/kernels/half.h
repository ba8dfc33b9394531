/* The two 16-bit float formats, in branch-free forms that compilers vectorise. */
#ifndef TN_KERNELS_HALF_H
#define TN_KERNELS_HALF_H

#include "runtime/base.h"

#include <math.h>
#include <string.h>

TN_INLINE uint32_t tn_bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TN_INLINE float tn_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The difference between the exponent biases of f32 and f16, in f32's exponent field. */
#define TN_F16_REBIAS (112U << 23)

TN_INLINE float tn_widen_f16(uint16_t half) {
    uint32_t size = half & 0x7FFFU;
    uint32_t normal = (size << 13) + (size >= 0x7C00 ? 2 * TN_F16_REBIAS : TN_F16_REBIAS);
    uint32_t subnormal = tn_bits_of((float)(int32_t)size * 0x1p-24F);
    return tn_float_of((size < 0x400 ? subnormal : normal) | (half & 0x8000U) << 16);
}

TN_INLINE uint16_t tn_narrow_f16(float value) {
    uint32_t size = tn_bits_of(value) & 0x7FFFFFFFU;
    uint32_t normal = (size - TN_F16_REBIAS + 0xFFF + (size >> 13 & 1)) >> 13;
    /* Floats next to 0.5 are as far apart as f16's subnormals, so the addition does the rounding.
     */
    uint32_t subnormal = tn_bits_of(tn_float_of(size) + 0.5F) - tn_bits_of(0.5F);
    uint32_t half = size < tn_bits_of(0x1p-14F) ? subnormal : normal;
    half = size >= tn_bits_of(0x1p16F) ? 0x7C00 : half;
    half = size > tn_bits_of(INFINITY) ? 0x7E00 | (size >> 13 & 0x3FF) : half;
    return (uint16_t)(half | (tn_bits_of(value) >> 16 & 0x8000));
}

#ifdef __F16C__
#include <immintrin.h>

/* The CPU's own conversions, between a vector of f32 and as many f16 at any address. */
#ifdef __AVX512F__
typedef __m256i_u tn_packed_f16;
#define TN_FLOATS(name) _mm512_##name
#else
typedef __m128i_u tn_packed_f16;
#define TN_FLOATS(name) _mm256_##name
#endif
#define TN_UNPACK_F16(packed) TN_FLOATS(cvtph_ps)(packed)
#define TN_PACK_F16(floats) TN_FLOATS(cvtps_ph)(floats, _MM_FROUND_TO_NEAREST_INT)
#endif

/* Rounds the bits of an f32, or a vector of them, to a bf16 in their upper half. The low bits of a
 * NaN may carry. */
#define TN_ROUND_TO_BF16(bits) ((bits) + 0x7FFF + ((bits) >> 16 & 1))

TN_INLINE float tn_widen_bf16(uint16_t half) {
    return tn_float_of((uint32_t)half << 16);
}

TN_INLINE uint16_t tn_narrow_bf16(float value) {
    uint32_t bits = tn_bits_of(value);
    return (uint16_t)((isnan(value) ? bits | 0x400000 : TN_ROUND_TO_BF16(bits)) >> 16);
}

TN_INLINE float tn_widen_half(tn_dtype dtype, uint16_t half) {
    return dtype == TN_F16 ? tn_widen_f16(half) : tn_widen_bf16(half);
}

TN_INLINE uint16_t tn_narrow_half(tn_dtype dtype, float value) {
    return dtype == TN_F16 ? tn_narrow_f16(value) : tn_narrow_bf16(value);
}

#endif
