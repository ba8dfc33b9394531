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

TN_INLINE void store_float(tn_dtype to, void *out, int64_t i, double value) {
    if (tn_is_half(to))
        ((uint16_t *)out)[i] = tn_narrow_half(to, (float)value);
    else if (to == TN_F32)
        ((float *)out)[i] = (float)value;
    else
        ((double *)out)[i] = value;
}

typedef struct {
    double low, high;
} limits;

/* A compiler that knew these would choose among results, where it can just clamp the operand. */
TN_INLINE limits limits_of(tn_dtype to) {
    volatile limits hidden = {(double)tn_lowest(to), (double)tn_highest(to)};
    return (limits){hidden.low, hidden.high};
}

/* Twice as many floats as doubles fit a vector. */
#define DEFINE_CLAMP(type)                                         \
    TN_INLINE type clamp_##type(type value, type low, type high) { \
        value = isnan(value) ? 0 : value;                          \
        value = value > low ? value : low;                         \
        return value < high ? value : high;                        \
    }
DEFINE_CLAMP(float)
DEFINE_CLAMP(double)

TN_INLINE uint64_t saturate(tn_dtype to, tn_dtype from, limits range, double value) {
    if (from == TN_F32 && tn_element_size(to) <= 2)
        return (uint64_t)(int32_t)clamp_float((float)value, (float)range.low, (float)range.high);
    if (from == TN_F32 && to == TN_I32) {
        /* The largest float that fits is 127 short of the limit. */
        float fitting = clamp_float((float)value, (float)range.low, (float)(range.high - 127));
        return (uint64_t)((float)value >= 0x1p31F ? INT32_MAX : (int32_t)fitting);
    }
    value = clamp_double(value, range.low, range.high);
    if (tn_highest(to) <= INT32_MAX)
        return (uint64_t)(int32_t)value;
    if (value >= range.high)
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

#define IS_WIDE_FLOAT(dtype) ((dtype) == TN_F32 || (dtype) == TN_F64)
#define JOINS_I64_AND_FLOAT(a, b) \
    (((a) == TN_I64 && IS_WIDE_FLOAT(b)) || ((b) == TN_I64 && IS_WIDE_FLOAT(a)))

#if defined(__AVX2__) && !defined(__AVX512F__)
/* Between i64 and floats by way of i32, which AVX2 can do in vectors, a run at a time while all the
 * values are well within it. Returns how many it has done. */
TN_INLINE int64_t convert_small(tn_dtype to, tn_dtype from, void *restrict out,
                                const void *restrict in, int64_t count) {
    enum { RUN = 128 };
    const limits range = limits_of(TN_I32);
    int64_t done = 0;
    for (; done + RUN <= count; done += RUN) {
        uint64_t beyond = 0;
        for (int64_t i = done; i < done + RUN; i++) {
            uint64_t whole = from == TN_I64
                                 ? (uint64_t)load_integer(from, in, i)
                                 : saturate(TN_I32, from, range, load_float(from, in, i));
            beyond |= whole + (1U << 30);
            if (to == TN_I64)
                store_integer(to, out, i, whole);
            else
                store_float(to, out, i, integer_to_float(to, TN_I32, (int64_t)whole));
        }
        if (beyond >> 31)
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
    bool saturates = tn_is_exact(to) && to != TN_BOOL && !tn_is_exact(from);
    const limits range = saturates ? limits_of(to) : (limits){0, 0};
    int64_t i = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
    if (JOINS_I64_AND_FLOAT(from, to))
        i = convert_small(to, from, out, in, count);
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
                                        : saturate(to, source, range, real));
        else
            store_float(target, out, tn_is_complex(to) ? 2 * i : i, real);
        if (tn_is_complex(to))
            store_float(target, out, 2 * i + 1, imaginary);
    }
}

/* To f32 on the way to a half type. */
TN_INLINE void convert_to_odd(tn_dtype from, float *restrict out, const void *restrict in,
                              int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = round_to_odd(tn_is_exact(from)
                                  ? integer_to_float(TN_BF16, from, load_integer(from, in, i))
                                  : load_float(TN_F64, in, tn_is_complex(from) ? 2 * i : i));
}

/* Whether rounding to f32 first could matter. An integer that it rounds overflows f16 anyway. */
TN_INLINE bool rounds_twice(tn_dtype to, tn_dtype from) {
    return tn_is_exact(from) ? to == TN_BF16 && tn_element_size(from) > 2
                             : tn_real_dtype(from) == TN_F64;
}

/* The half types have loops to and from f32 only. */
static TN_NOINLINE void convert_through_f32(void *out, const void *in, int64_t count,
                                            tn_cast_kernel *first, tn_cast_kernel *second,
                                            tn_dtype to, tn_dtype from) {
    _Alignas(TN_ALIGNMENT) float staged[512];
    for (int64_t i = 0; i < count; i += (int64_t)TN_LENGTH(staged)) {
        int64_t length = tn_lesser(TN_LENGTH(staged), count - i);
        first(staged, (const char *)in + i * tn_element_size(from), length);
        second((char *)out + i * tn_element_size(to), staged, length);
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

#define DECLARE(from, to) static inline tn_cast_kernel cast_##from##_##to;
EACH_PAIR(DECLARE)

#define DEFINE_ODD(unused, from)                                              \
    static inline void odd_##from(void *out, const void *in, int64_t count) { \
        convert_to_odd(TN_##from, out, in, count);                            \
    }
EACH_TARGET(DEFINE_ODD, )

#define IS_HALF(dtype) ((dtype) == TN_F16 || (dtype) == TN_BF16)
#define IS_STAGED(from, to) \
    ((IS_HALF(from) || IS_HALF(to)) && (from) != (to) && (from) != TN_F32 && (to) != TN_F32)

#define DEFINE(from, to)                                                                           \
    static inline void cast_##from##_##to(void *out, const void *in, int64_t count) {              \
        if (IS_STAGED(TN_##from, TN_##to))                                                         \
            convert_through_f32(out, in, count,                                                    \
                                rounds_twice(TN_##to, TN_##from) ? odd_##from : cast_##from##_F32, \
                                cast_F32_##to, TN_##to, TN_##from);                                \
        else                                                                                       \
            convert(TN_##to, TN_##from, out, in, count);                                           \
    }
EACH_PAIR(DEFINE)

#if defined(__AVX512F__)
/* The half types, and what AVX2 has to convert one element at a time. */
#define WANTED(from, to)                                                       \
    (((from) == TN_F32 && IS_HALF(to)) || ((to) == TN_F32 && IS_HALF(from)) || \
     JOINS_I64_AND_FLOAT(from, to))
#elif defined(__AVX2__)
#define IS_HOT(dtype) (IS_WIDE_FLOAT(dtype) || (dtype) == TN_I32)
#define WANTED(from, to)                                        \
    (IS_HOT(from) || IS_HOT(to) || IS_STAGED(from, to) ||       \
     ((from) < TN_C64 && ((to) == TN_BOOL || (to) == TN_U8)) || \
     ((from) <= TN_U64 && (to) <= TN_U64))
#else
#define WANTED(from, to) 1
#endif

/* Between integers, a sign matters only in a source that is widened, so the pairs share loops. */
/* clang-format off */
#define BY_WIDTH(dtype, loop) \
    ((dtype) <= TN_U8 ? loop##U8 : (dtype) <= TN_U16 ? loop##U16 : (dtype) <= TN_U32 ? loop##U32 : loop##U64)
#define NARROWING(from, to) \
    ((from) <= TN_U8 ? cast_U8_U8 : (from) <= TN_U16 ? BY_WIDTH(to, cast_U16_) : \
     (from) <= TN_U32 ? BY_WIDTH(to, cast_U32_) : BY_WIDTH(to, cast_U64_))
#define LOOP(from, to) \
    (TN_##from > TN_U64 || TN_##to > TN_U64 || TN_##to == TN_BOOL ? cast_##from##_##to : \
     TN_##from == TN_BOOL || (TN_##to + 1) / 2 > (TN_##from + 1) / 2 ? BY_WIDTH(TN_##to, cast_##from##_) : \
     NARROWING(TN_##from, TN_##to))
/* clang-format on */

#define ENTRY(from, to) [TN_##from][TN_##to] = WANTED(TN_##from, TN_##to) ? LOOP(from, to) : NULL,
tn_casts TN_JOIN(tn_casts_, TN_SUFFIX) = {EACH_PAIR(ENTRY)};
