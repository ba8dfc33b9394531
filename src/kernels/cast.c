/* Conversions between dtypes, each rounded once. One loop is specialised for every pair; compiled
 * per instruction set, with TN_SUFFIX naming it. */
#include "kernels/half.h"
#include "kernels/kernels.h"

TN_INLINE int64_t load_integer(tn_dtype from, const void *in, int64_t i) {
    switch (from) {
    case TN_BOOL:
        return ((const uint8_t *)in)[i] != 0;
    case TN_I8:
        return ((const int8_t *)in)[i];
    case TN_U8:
        return ((const uint8_t *)in)[i];
    case TN_I16:
        return ((const int16_t *)in)[i];
    case TN_U16:
        return ((const uint16_t *)in)[i];
    case TN_I32:
        return ((const int32_t *)in)[i];
    case TN_U32:
        return ((const uint32_t *)in)[i];
    default:
        return ((const int64_t *)in)[i];
    }
}

TN_INLINE double load_float(tn_dtype from, const void *in, int64_t i) {
    if (tn_is_half(from))
        return tn_widen_half(from, ((const uint16_t *)in)[i]);
    return from == TN_F32 ? ((const float *)in)[i] : ((const double *)in)[i];
}

TN_INLINE void store_integer(tn_dtype to, void *out, int64_t i, uint64_t value) {
    if (tn_element_size(to) == 1)
        ((uint8_t *)out)[i] = to == TN_BOOL ? value != 0 : (uint8_t)value;
    else if (tn_element_size(to) == 2)
        ((uint16_t *)out)[i] = (uint16_t)value;
    else if (tn_element_size(to) == 4)
        ((uint32_t *)out)[i] = (uint32_t)value;
    else
        ((uint64_t *)out)[i] = value;
}

/* Truncates and sets the last bit if anything was lost. Rounding that result to fewer bits gives
 * what rounding the original would; rounding to nearest twice does not. */
TN_INLINE float round_to_odd(double value) {
    float nearest = (float)value;
    uint32_t truncated = tn_bits_of(nearest) - (fabs((double)nearest) > fabs(value));
    return tn_float_of(truncated | ((double)nearest != value));
}

/* The same, from 64 bits to at most 53. */
TN_INLINE double integer_to_odd(uint64_t size) {
    return (double)(size >> 53 && size & 0x7FF ? (size & ~UINT64_C(0x7FF)) | 0x800 : size);
}

TN_INLINE void store_float(tn_dtype to, void *out, int64_t i, double value, bool fits_f32) {
    if (tn_is_half(to))
        ((uint16_t *)out)[i] = tn_narrow_half(to, fits_f32 ? (float)value : round_to_odd(value));
    else if (to == TN_F32)
        ((float *)out)[i] = (float)value;
    else
        ((double *)out)[i] = value;
}

/* Twice as many floats as doubles fit a vector. */
TN_INLINE int32_t saturate_f32(tn_dtype to, float value) {
    float low = (float)tn_lowest(to);
    value = isnan(value) ? 0 : value < low ? low : value;
    return value >= (float)tn_highest(to) ? (int32_t)tn_highest(to) : (int32_t)value;
}

TN_INLINE uint64_t saturate(tn_dtype to, double value, bool fits_f32) {
    if (fits_f32 && tn_highest(to) <= INT32_MAX)
        return (uint64_t)saturate_f32(to, (float)value);
    double low = (double)tn_lowest(to);
    double high = (double)tn_highest(to);
    value = isnan(value) ? 0 : value < low ? low : value;
    if (tn_highest(to) <= INT32_MAX)
        return (uint64_t)(int32_t)(value > high ? high : value);
    if (value >= high)
        return tn_highest(to);
    return to == TN_U64 ? (uint64_t)value : (uint64_t)(int64_t)value;
}

TN_INLINE double integer_to_float(tn_dtype to, tn_dtype from, int64_t value) {
    /* Only AVX-512 has vector conversions from 64 bits. */
    if (from <= TN_I32)
        return to == TN_F32 ? (float)(int32_t)value : (double)(int32_t)value;
    if (to == TN_F32)
        return from == TN_U64 ? (float)(uint64_t)value : (float)value;
    if (to == TN_F64 || tn_element_size(from) < 8)
        return from == TN_U64 ? (double)(uint64_t)value : (double)value;
    return from == TN_I64 && value < 0 ? -integer_to_odd(-(uint64_t)value)
                                       : integer_to_odd((uint64_t)value);
}

#if defined(__AVX2__) && !defined(__AVX512F__)
/* Converts i64 as i32, which AVX2 can do in vectors, a run at a time while all the values fit.
 * Returns how many it has done. */
TN_INLINE int64_t convert_small(tn_dtype to, void *restrict out, const int64_t *restrict in,
                                int64_t count) {
    enum { RUN = 128 };
    int64_t done = 0;
    for (; done + RUN <= count; done += RUN) {
        uint64_t beyond = 0;
        for (int64_t i = done; i < done + RUN; i++) {
            beyond |= (uint64_t)in[i] - (uint64_t)INT32_MIN;
            store_float(to, out, i, integer_to_float(to, TN_I32, in[i]), false);
        }
        if (beyond >> 32)
            break;
    }
    return done;
}
#endif

#ifdef __F16C__
#define HALVES ((int64_t)sizeof(tn_packed_f16) / 2)

TN_INLINE void convert_vector(tn_dtype to, void *out, const void *in, int64_t i) {
    if (to == TN_F32)
        (TN_FLOATS(storeu_ps))((float *)out + i,
                               TN_UNPACK_F16(*(const tn_packed_f16 *)((const uint16_t *)in + i)));
    else
        *(tn_packed_f16 *)((uint16_t *)out + i) =
            TN_PACK_F16(TN_FLOATS(loadu_ps)((const float *)in + i));
}

/* Between f16 and f32, a cache line of halves at a time. Returns how many it has done. */
TN_INLINE int64_t convert_halves(tn_dtype to, void *out, const void *in, int64_t count) {
    enum { LINE = TN_ALIGNMENT / 2 };
    int64_t done = 0;
    for (; done + LINE <= count; done += LINE) {
        if (to == TN_F32)
            __builtin_prefetch((const uint16_t *)in + done + 2048);
#pragma GCC unroll 4
        for (int64_t j = 0; j < LINE; j += HALVES)
            convert_vector(to, out, in, done + j);
    }
    for (; done + HALVES <= count; done += HALVES)
        convert_vector(to, out, in, done);
    return done;
}
#endif

TN_INLINE void convert(tn_dtype to, tn_dtype from, void *restrict out, const void *restrict in,
                       int64_t count) {
    tn_dtype source = tn_real_dtype(from);
    tn_dtype target = tn_real_dtype(to);
    bool fits_f32 = source == TN_F32 || tn_element_size(source) <= 2;
    int64_t i = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
    if (from == TN_I64 && (to == TN_F32 || to == TN_F64))
        i = convert_small(to, out, in, count);
#endif
#ifdef __F16C__
    if ((from == TN_F16 && to == TN_F32) || (from == TN_F32 && to == TN_F16))
        i = convert_halves(to, out, in, count);
#endif
    for (; i < count; i++) {
        if (tn_is_exact(from) && tn_is_exact(to)) {
            store_integer(to, out, i, (uint64_t)load_integer(from, in, i));
            continue;
        }
        double real = tn_is_exact(from) ? integer_to_float(target, from, load_integer(from, in, i))
                                        : load_float(source, in, tn_is_complex(from) ? 2 * i : i);
        double imaginary = tn_is_complex(from) ? load_float(source, in, 2 * i + 1) : 0;
        if (tn_is_exact(to))
            store_integer(to, out, i,
                          to == TN_BOOL ? (real != 0) | (imaginary != 0)
                                        : saturate(to, real, fits_f32));
        else
            store_float(target, out, tn_is_complex(to) ? 2 * i : i, real, fits_f32);
        if (tn_is_complex(to))
            store_float(target, out, 2 * i + 1, imaginary, fits_f32);
    }
}

/* The preprocessor cannot nest a list in itself, hence the two. */
/* clang-format off */
#define EACH_TARGET(X, from) \
    X(from, BOOL) X(from, I8) X(from, U8) X(from, I16) X(from, U16) X(from, I32) X(from, U32) \
    X(from, I64) X(from, U64) X(from, F16) X(from, BF16) X(from, F32) X(from, F64) X(from, C64) \
    X(from, C128)
#define EACH_PAIR(X) \
    EACH_TARGET(X, BOOL) EACH_TARGET(X, I8) EACH_TARGET(X, U8) EACH_TARGET(X, I16) \
    EACH_TARGET(X, U16) EACH_TARGET(X, I32) EACH_TARGET(X, U32) EACH_TARGET(X, I64) \
    EACH_TARGET(X, U64) EACH_TARGET(X, F16) EACH_TARGET(X, BF16) EACH_TARGET(X, F32) \
    EACH_TARGET(X, F64) EACH_TARGET(X, C64) EACH_TARGET(X, C128)
/* clang-format on */

#define DEFINE(from, to)                                                              \
    static inline void cast_##from##_##to(void *out, const void *in, int64_t count) { \
        convert(TN_##to, TN_##from, out, in, count);                                  \
    }
EACH_PAIR(DEFINE)

#if defined(__AVX512F__)
/* The half types, and what AVX2 has to convert one element at a time. */
#define IS_HALF(dtype) ((dtype) == TN_F16 || (dtype) == TN_BF16)
#define PAIRS(a, b) \
    (((a) == TN_F32 && IS_HALF(b)) || (((a) == TN_F32 || (a) == TN_F64) && (b) == TN_I64))
#define WANTED(from, to) (PAIRS(from, to) || PAIRS(to, from))
#elif defined(__AVX2__)
#define IS_HOT(dtype) ((dtype) == TN_F32 || (dtype) == TN_I32)
#define WANTED(from, to)                                                                 \
    (IS_HOT(from) || IS_HOT(to) || (to) == TN_F64 || (to) == TN_BOOL || (to) == TN_U8 || \
     ((from) == TN_F64 && ((to) == TN_F16 || (to) == TN_BF16)) ||                        \
     ((from) < TN_I64 && ((to) == TN_I64 || (to) == TN_U64)))
#else
#define WANTED(from, to) 1
#endif

#define ENTRY(from, to) \
    [TN_##from][TN_##to] = WANTED(TN_##from, TN_##to) ? cast_##from##_##to : NULL,
tn_casts TN_JOIN(tn_casts_, TN_SUFFIX) = {EACH_PAIR(ENTRY)};
