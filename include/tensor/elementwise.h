/* Element-wise functions. Operands have equal shapes (see tn_expand) and meet in their common dtype
 * (see tn_result_type). NaN and infinity propagate. The result is row-major, unless the operands
 * agree on another order in memory. */
#ifndef TENSOR_ELEMENTWISE_H
#define TENSOR_ELEMENTWISE_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* --- Arithmetic. Integers keep their dtype and wrap, except where a line says f32. */

/* a + b; on bool, a or b. */
TN_API tn_tensor tn_add(tn_tensor a, tn_tensor b);
/* a - b; not for two bools. */
TN_API tn_tensor tn_sub(tn_tensor a, tn_tensor b);
/* a * b; on bool, a and b. */
TN_API tn_tensor tn_mul(tn_tensor a, tn_tensor b);
/* a / b; integers give f32. */
TN_API tn_tensor tn_div(tn_tensor a, tn_tensor b);
/* floor(a / b). An integer b of 0 is an error. */
TN_API tn_tensor tn_floor_divide(tn_tensor a, tn_tensor b);
/* a - b * floor(a / b), with the sign of b. An integer b of 0 is an error. */
TN_API tn_tensor tn_remainder(tn_tensor a, tn_tensor b);
/* a to the power b. A negative b is an error if both are integers. */
TN_API tn_tensor tn_pow(tn_tensor a, tn_tensor b);
/* The larger one, or NaN if either is. Ties share the gradient. */
TN_API tn_tensor tn_maximum(tn_tensor a, tn_tensor b);
/* The smaller one, or NaN if either is. Ties share the gradient. */
TN_API tn_tensor tn_minimum(tn_tensor a, tn_tensor b);
/* -t; not for bool. */
TN_API tn_tensor tn_negative(tn_tensor t);
/* +t. */
TN_API tn_tensor tn_positive(tn_tensor t);
/* |t|, which is real for complex t. */
TN_API tn_tensor tn_abs(tn_tensor t);
/* t / |t|, and 0 at 0. */
TN_API tn_tensor tn_sign(tn_tensor t);
/* t * t. */
TN_API tn_tensor tn_square(tn_tensor t);
/* 1 / t; integers give f32. */
TN_API tn_tensor tn_reciprocal(tn_tensor t);
/* scale * t + shift, rounded after each step; integers give f32. */
TN_API tn_tensor tn_affine(tn_tensor t, double scale, double shift);
/* min(max(t, low), high), with the bounds cast to the dtype of t. */
TN_API tn_tensor tn_clip(tn_tensor t, double low, double high);
/* a where the bool condition holds, and b elsewhere. */
TN_API tn_tensor tn_where(tn_tensor condition, tn_tensor a, tn_tensor b);

/* --- Rounding, which leaves integers as they are. */

/* Down. */
TN_API tn_tensor tn_floor(tn_tensor t);
/* Up. */
TN_API tn_tensor tn_ceil(tn_tensor t);
/* Towards zero. */
TN_API tn_tensor tn_trunc(tn_tensor t);
/* To the nearest whole number, ties to even. */
TN_API tn_tensor tn_round(tn_tensor t);

/* --- Roots, exponentials and logarithms. From here to the activations, integers give f32. */

/* The square root. */
TN_API tn_tensor tn_sqrt(tn_tensor t);
/* 1 / sqrt(t). */
TN_API tn_tensor tn_rsqrt(tn_tensor t);
/* sqrt(a^2 + b^2) without overflow. */
TN_API tn_tensor tn_hypot(tn_tensor a, tn_tensor b);
/* e^t. */
TN_API tn_tensor tn_exp(tn_tensor t);
/* e^t - 1, accurate near 0. */
TN_API tn_tensor tn_expm1(tn_tensor t);
/* The natural logarithm. */
TN_API tn_tensor tn_log(tn_tensor t);
/* log(1 + t), accurate near 0. */
TN_API tn_tensor tn_log1p(tn_tensor t);
/* The logarithm to base 2. */
TN_API tn_tensor tn_log2(tn_tensor t);
/* The logarithm to base 10. */
TN_API tn_tensor tn_log10(tn_tensor t);
/* log(e^a + e^b) without overflow. */
TN_API tn_tensor tn_logaddexp(tn_tensor a, tn_tensor b);
/* The error function. */
TN_API tn_tensor tn_erf(tn_tensor t);

/* --- Trigonometric and hyperbolic functions, in radians. */

/* The sine. */
TN_API tn_tensor tn_sin(tn_tensor t);
/* The cosine. */
TN_API tn_tensor tn_cos(tn_tensor t);
/* The tangent. */
TN_API tn_tensor tn_tan(tn_tensor t);
/* The inverse sine. */
TN_API tn_tensor tn_asin(tn_tensor t);
/* The inverse cosine. */
TN_API tn_tensor tn_acos(tn_tensor t);
/* The inverse tangent. */
TN_API tn_tensor tn_atan(tn_tensor t);
/* The angle of the point (b, a), in [-pi, pi]. */
TN_API tn_tensor tn_atan2(tn_tensor a, tn_tensor b);
/* The hyperbolic sine. */
TN_API tn_tensor tn_sinh(tn_tensor t);
/* The hyperbolic cosine. */
TN_API tn_tensor tn_cosh(tn_tensor t);
/* The hyperbolic tangent. */
TN_API tn_tensor tn_tanh(tn_tensor t);
/* The inverse hyperbolic sine. */
TN_API tn_tensor tn_asinh(tn_tensor t);
/* The inverse hyperbolic cosine. */
TN_API tn_tensor tn_acosh(tn_tensor t);
/* The inverse hyperbolic tangent. */
TN_API tn_tensor tn_atanh(tn_tensor t);

/* --- The representation of floats. */

/* |a| with the sign bit of b. */
TN_API tn_tensor tn_copysign(tn_tensor a, tn_tensor b);
/* The neighbour of a in the direction of b. */
TN_API tn_tensor tn_nextafter(tn_tensor a, tn_tensor b);

/* --- Activations, as PyTorch defines them. */

/* max(t, 0); integers keep their dtype. */
TN_API tn_tensor tn_relu(tn_tensor t);
/* t if t > 0, else slope * t. */
TN_API tn_tensor tn_leaky_relu(tn_tensor t, double slope);
/* t if t > 0, else alpha * (e^t - 1). */
TN_API tn_tensor tn_elu(tn_tensor t, double alpha);
/* 1 / (1 + e^-t). */
TN_API tn_tensor tn_sigmoid(tn_tensor t);
/* log(sigmoid(t)). */
TN_API tn_tensor tn_log_sigmoid(tn_tensor t);
/* log(1 + e^t). */
TN_API tn_tensor tn_softplus(tn_tensor t);
/* t * sigmoid(t). */
TN_API tn_tensor tn_silu(tn_tensor t);
/* t * (1 + erf(t / sqrt(2))) / 2. */
TN_API tn_tensor tn_gelu(tn_tensor t);
/* t * (1 + tanh(sqrt(2 / pi) * (t + 0.044715 t^3))) / 2. */
TN_API tn_tensor tn_gelu_tanh(tn_tensor t);

/* --- Complex parts. Real operands count as having an imaginary part of 0. */

/* The real part. */
TN_API tn_tensor tn_real(tn_tensor t);
/* The imaginary part. */
TN_API tn_tensor tn_imag(tn_tensor t);
/* The complex conjugate. */
TN_API tn_tensor tn_conj(tn_tensor t);
/* a + b i from real operands: c128 from f64, and otherwise c64. */
TN_API tn_tensor tn_complex(tn_tensor a, tn_tensor b);

/* --- Comparisons and tests, which give bool. Complex numbers have no order. */

/* a == b. */
TN_API tn_tensor tn_equal(tn_tensor a, tn_tensor b);
/* a != b. */
TN_API tn_tensor tn_not_equal(tn_tensor a, tn_tensor b);
/* a < b. */
TN_API tn_tensor tn_less(tn_tensor a, tn_tensor b);
/* a <= b. */
TN_API tn_tensor tn_less_equal(tn_tensor a, tn_tensor b);
/* a > b. */
TN_API tn_tensor tn_greater(tn_tensor a, tn_tensor b);
/* a >= b. */
TN_API tn_tensor tn_greater_equal(tn_tensor a, tn_tensor b);
/* Whether t is NaN. */
TN_API tn_tensor tn_isnan(tn_tensor t);
/* Whether t is infinite. */
TN_API tn_tensor tn_isinf(tn_tensor t);
/* Whether t is neither. */
TN_API tn_tensor tn_isfinite(tn_tensor t);
/* Whether t has its sign bit set. */
TN_API tn_tensor tn_signbit(tn_tensor t);
/* Whether both are non-zero. */
TN_API tn_tensor tn_logical_and(tn_tensor a, tn_tensor b);
/* Whether either is non-zero. */
TN_API tn_tensor tn_logical_or(tn_tensor a, tn_tensor b);
/* Whether exactly one is non-zero. */
TN_API tn_tensor tn_logical_xor(tn_tensor a, tn_tensor b);
/* Whether t is zero. */
TN_API tn_tensor tn_logical_not(tn_tensor t);

/* --- Bits of integers and bool. */

/* a & b. */
TN_API tn_tensor tn_bitwise_and(tn_tensor a, tn_tensor b);
/* a | b. */
TN_API tn_tensor tn_bitwise_or(tn_tensor a, tn_tensor b);
/* a ^ b. */
TN_API tn_tensor tn_bitwise_xor(tn_tensor a, tn_tensor b);
/* ~t; on bool, not t. */
TN_API tn_tensor tn_bitwise_invert(tn_tensor t);
/* a << b; 0 if b is negative or not less than the width. */
TN_API tn_tensor tn_bitwise_left_shift(tn_tensor a, tn_tensor b);
/* a >> b, keeping the sign; such a b shifts every bit out. */
TN_API tn_tensor tn_bitwise_right_shift(tn_tensor a, tn_tensor b);

/* --- Chains and destinations. */

/* The functions above, by name. */
/* clang-format off */
typedef enum {
    TN_FN_ADD, TN_FN_SUB, TN_FN_MUL, TN_FN_DIV, TN_FN_FLOOR_DIVIDE, TN_FN_REMAINDER, TN_FN_POW,
    TN_FN_MAXIMUM, TN_FN_MINIMUM, TN_FN_NEGATIVE, TN_FN_POSITIVE, TN_FN_ABS, TN_FN_SIGN,
    TN_FN_SQUARE, TN_FN_RECIPROCAL, TN_FN_AFFINE, TN_FN_CLIP, TN_FN_WHERE,
    TN_FN_FLOOR, TN_FN_CEIL, TN_FN_TRUNC, TN_FN_ROUND,
    TN_FN_SQRT, TN_FN_RSQRT, TN_FN_HYPOT, TN_FN_EXP, TN_FN_EXPM1, TN_FN_LOG, TN_FN_LOG1P,
    TN_FN_LOG2, TN_FN_LOG10, TN_FN_LOGADDEXP, TN_FN_ERF,
    TN_FN_SIN, TN_FN_COS, TN_FN_TAN, TN_FN_ASIN, TN_FN_ACOS, TN_FN_ATAN, TN_FN_ATAN2, TN_FN_SINH,
    TN_FN_COSH, TN_FN_TANH, TN_FN_ASINH, TN_FN_ACOSH, TN_FN_ATANH,
    TN_FN_COPYSIGN, TN_FN_NEXTAFTER,
    TN_FN_RELU, TN_FN_LEAKY_RELU, TN_FN_ELU, TN_FN_SIGMOID, TN_FN_LOG_SIGMOID, TN_FN_SOFTPLUS,
    TN_FN_SILU, TN_FN_GELU, TN_FN_GELU_TANH,
    TN_FN_REAL, TN_FN_IMAG, TN_FN_CONJ, TN_FN_COMPLEX,
    TN_FN_EQUAL, TN_FN_NOT_EQUAL, TN_FN_LESS, TN_FN_LESS_EQUAL, TN_FN_GREATER, TN_FN_GREATER_EQUAL,
    TN_FN_ISNAN, TN_FN_ISINF, TN_FN_ISFINITE, TN_FN_SIGNBIT, TN_FN_LOGICAL_AND, TN_FN_LOGICAL_OR,
    TN_FN_LOGICAL_XOR, TN_FN_LOGICAL_NOT,
    TN_FN_BITWISE_AND, TN_FN_BITWISE_OR, TN_FN_BITWISE_XOR, TN_FN_BITWISE_INVERT,
    TN_FN_BITWISE_LEFT_SHIFT, TN_FN_BITWISE_RIGHT_SHIFT,
    TN_FN_COUNT
} tn_function;
/* clang-format on */

/* A function with the C scalars that it takes, in order: {TN_FN_AFFINE, 2, 1} is 2 * t + 1. */
typedef struct {
    tn_function function;
    double alpha;
    double beta;
} tn_step;

#define TN_MAX_STEPS 64

/* Applies 1 to TN_MAX_STEPS unary steps in one pass over memory. Values and dtypes are those of the
 * separate ops. Steps that are being recorded run one by one, since backward needs their results.
 */
TN_API tn_tensor tn_chain(tn_tensor t, const tn_step *steps, size_t count);

/* A chain whose first step is any function, applied to `operands`. */
TN_API tn_tensor tn_map(const tn_tensor *operands, size_t operand_count, const tn_step *steps,
                        size_t count);

/* tn_assign(destination, tn_map(...)) without the temporary. Operands may overlap the destination.
 */
TN_API tn_status tn_map_into(tn_tensor destination, const tn_tensor *operands, size_t operand_count,
                             const tn_step *steps, size_t count);

/* In place: t = function(t, other), or t = function(t) if `other` is TN_NONE. For functions that
 * take no C scalars. */
TN_API tn_status tn_update(tn_tensor t, tn_function function, tn_tensor other);

TN_END_DECLARATIONS

#endif
