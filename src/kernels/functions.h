/* Every element-wise function, one row each. The kernels, the dtype rules, the public functions and
 * the derivatives are all made from this table, by files that define FUNCTION and include it.
 *
 * FUNCTION(id, name, form, typing, on floats, on integers, on complex numbers, derivative)
 *
 * form        The operands, and the number of C scalars after them. PRIVATE rows get no function.
 * typing      See tn_typing.
 * kernels     IS(expression), or NO. The operands are a, b and c, the scalars alpha and beta. Float
 *             operands are vectors (lane/maths.h); the others are scalars (lane/integer.h and
 *             lane/complex.h).
 * derivative  FLAT, or D1, D2 or D3 with a pair for each operand: the values read (A, B, C, the
 *             result Y, or NIL), and the operand's gradient from the result's gradient g, written
 *             with ops (ops/slopes.h). For complex operands write g * f'(a): the conjugates are
 *             added. Functions that are not holomorphic use ADJOINT1 or ADJOINT2, taken as is. */
/* clang-format off */

FUNCTION(ADD, add, BINARY, SAME, IS(a + b), IS(a + b), IS(a + b), D2(NIL, g, NIL, g))
FUNCTION(SUB, sub, BINARY, SIGNED, IS(a - b), IS(a - b), IS(a - b), D2(NIL, g, NIL, tn_negative(g)))
FUNCTION(MUL, mul, BINARY, SAME, IS(a * b), IS(a * b), IS(times(a, b)),
         D2(B, tn_mul(g, b), A, tn_mul(g, a)))
FUNCTION(DIV, div, BINARY, INEXACT, IS(a / b), NO, IS(over(a, b)),
         D2(B, tn_div(g, b), B | Y, tn_negative(tn_mul(g, tn_div(y, b)))))
FUNCTION(FLOOR_DIVIDE, floor_divide, BINARY, DIVIDE, IS(floor_quotient(a, b)),
         IS(floor_quotient(a, b)), NO, FLAT)
FUNCTION(REMAINDER, remainder, BINARY, DIVIDE, IS(floor_remainder(a, b)),
         IS(floor_remainder(a, b)), NO,
         D2(NIL, g, A | B, tn_negative(tn_mul(g, tn_floor_divide(a, b)))))
FUNCTION(POW, pow, BINARY, POWER, IS(power(a, b)), IS(power(a, b)), IS(power(a, b)),
         D2(A | B, base_slope(g, a, b), A | B | Y, exponent_slope(g, a, b, y)))
FUNCTION(MAXIMUM, maximum, BINARY, SAME, IS(larger(a, b)), IS(larger(a, b)), NO,
         D2(A | B, FUSED(LARGER_SLOPE, g, a, b), A | B, FUSED(LARGER_SLOPE, g, b, a)))
FUNCTION(MINIMUM, minimum, BINARY, SAME, IS(smaller(a, b)), IS(smaller(a, b)), NO,
         D2(A | B, FUSED(LARGER_SLOPE, g, b, a), A | B, FUSED(LARGER_SLOPE, g, a, b)))
FUNCTION(NEGATIVE, negative, UNARY, SIGNED, IS(-a), IS(-a), IS(-a), D1(NIL, tn_negative(g)))
FUNCTION(POSITIVE, positive, UNARY, SAME, IS(a), IS(a), IS(a), D1(NIL, g))
FUNCTION(ABS, abs, UNARY, PART, IS(magnitude(a)), IS(is_negative(a) ? -a : a), IS(modulus(a)),
         ADJOINT1(A, tn_mul(g, tn_sign(a))))
FUNCTION(SIGN, sign, UNARY, SAME, IS(pick(a > 0, splat(1), pick(a < 0, splat(-1), magnitude(a)))),
         IS((a > 0) - is_negative(a)), IS(a == 0 ? 0 : a / modulus(a)),
         ADJOINT1(A | Y, direction_slope(g, a, y)))
FUNCTION(SQUARE, square, UNARY, SAME, IS(a * a), IS(a * a), IS(times(a, a)),
         D1(A, tn_mul(g, scaled(a, 2))))
FUNCTION(RECIPROCAL, reciprocal, UNARY, INEXACT, IS(1 / a), NO, IS(over(1, a)),
         D1(Y, tn_negative(tn_mul(g, tn_square(y)))))
FUNCTION(AFFINE, affine, UNARY_2, INEXACT, IS(a * alpha + beta), NO, IS(a * alpha + beta),
         D1(NIL, scaled(g, alpha)))
FUNCTION(CLIP, clip, UNARY_2, BOUNDS, IS(smaller(larger(a, splat(alpha)), splat(beta))),
         IS(smaller(larger(a, alpha), beta)), NO, D1(A, FUSED(CLIP_SLOPE, g, a)))
FUNCTION(WHERE, where, TERNARY, CHOICE, IS(pick(a != 0, b, c)), IS(a ? b : c), IS(a != 0 ? b : c),
         D3(NIL, TN_NONE, A, tn_where(a, g, like(g, 0)), A, tn_where(a, like(g, 0), g)))

FUNCTION(FLOOR, floor, UNARY, SAME, IS(whole(a, DOWN)), IS(a), NO, FLAT)
FUNCTION(CEIL, ceil, UNARY, SAME, IS(whole(a, UP)), IS(a), NO, FLAT)
FUNCTION(TRUNC, trunc, UNARY, SAME, IS(whole(a, INWARDS)), IS(a), NO, FLAT)
FUNCTION(ROUND, round, UNARY, SAME, IS(whole(a, NEAREST)), IS(a),
         IS(pair(rint(creal(a)), rint(cimag(a)))), FLAT)

FUNCTION(SQRT, sqrt, UNARY, INEXACT, IS(root(a)), NO, IS(csqrt(a)), D1(Y, tn_div(g, scaled(y, 2))))
FUNCTION(RSQRT, rsqrt, UNARY, INEXACT, IS(1 / root(a)), NO, IS(1 / csqrt(a)),
         D1(Y, tn_mul(g, tn_mul(tn_square(y), scaled(y, -0.5)))))
FUNCTION(HYPOT, hypot, BINARY, INEXACT, IS(MATHS2(hypot, u05, a, b)), NO, NO,
         D2(A | Y, tn_mul(g, tn_div(a, nonzero(y))), B | Y, tn_mul(g, tn_div(b, nonzero(y)))))
FUNCTION(EXP, exp, UNARY, INEXACT, IS(exponential(a)), NO, IS(cexp(a)), D1(Y, tn_mul(g, y)))
FUNCTION(EXPM1, expm1, UNARY, INEXACT, IS(CHECKED(expm1, u10, a)), NO, IS(exp_minus_one(a)),
         D1(A, tn_mul(g, tn_exp(a))))
FUNCTION(LOG, log, UNARY, INEXACT, IS(logarithm(a)), NO, IS(clog(a)), D1(A, tn_div(g, a)))
FUNCTION(LOG1P, log1p, UNARY, INEXACT, IS(CHECKED(log1p, u10, a)), NO, IS(log_one_plus(a)),
         D1(A, tn_div(g, tn_affine(a, 1, 1))))
FUNCTION(LOG2, log2, UNARY, INEXACT, IS(binary_logarithm(a)), NO, IS(clog(a) / M_LN2),
         D1(A, tn_div(g, scaled(a, M_LN2))))
FUNCTION(LOG10, log10, UNARY, INEXACT, IS(MATHS(log10, u10, a)), NO, IS(clog(a) / M_LN10),
         D1(A, tn_div(g, scaled(a, M_LN10))))
FUNCTION(LOGADDEXP, logaddexp, BINARY, INEXACT, IS(log_add_exp(a, b)), NO, NO,
         D2(A | B, tn_mul(g, tn_sigmoid(tn_sub(a, b))), A | B, tn_mul(g, tn_sigmoid(tn_sub(b, a)))))
FUNCTION(ERF, erf, UNARY, INEXACT, IS(error_function(a)), NO, NO,
         D1(A, tn_mul(g, bell(a, -1, M_2_SQRTPI))))

FUNCTION(SIN, sin, UNARY, INEXACT, IS(MATHS(sin, u35, a)), NO, IS(csin(a)),
         D1(A, tn_mul(g, tn_cos(a))))
FUNCTION(COS, cos, UNARY, INEXACT, IS(MATHS(cos, u35, a)), NO, IS(ccos(a)),
         D1(A, tn_negative(tn_mul(g, tn_sin(a)))))
FUNCTION(TAN, tan, UNARY, INEXACT, IS(MATHS(tan, u35, a)), NO, IS(ctan(a)),
         D1(Y, tn_mul(g, tn_affine(tn_square(y), 1, 1))))
FUNCTION(ASIN, asin, UNARY, INEXACT, IS(MATHS(asin, u35, a)), NO, IS(casin(a)),
         D1(A, tn_mul(g, tn_rsqrt(one_less_square(a)))))
FUNCTION(ACOS, acos, UNARY, INEXACT, IS(MATHS(acos, u35, a)), NO, IS(cacos(a)),
         D1(A, tn_negative(tn_mul(g, tn_rsqrt(one_less_square(a))))))
FUNCTION(ATAN, atan, UNARY, INEXACT, IS(MATHS(atan, u35, a)), NO, IS(catan(a)),
         D1(A, tn_div(g, tn_affine(tn_square(a), 1, 1))))
FUNCTION(ATAN2, atan2, BINARY, INEXACT, IS(angle(a, b)), NO, NO,
         D2(A | B, angle_slope(g, a, b), A | B, tn_negative(angle_slope(g, b, a))))
FUNCTION(SINH, sinh, UNARY, INEXACT, IS(CHECKED(sinh, u10, a)), NO, IS(csinh(a)),
         D1(A, tn_mul(g, tn_cosh(a))))
FUNCTION(COSH, cosh, UNARY, INEXACT, IS(CHECKED(cosh, u10, a)), NO, IS(ccosh(a)),
         D1(A, tn_mul(g, tn_sinh(a))))
FUNCTION(TANH, tanh, UNARY, INEXACT, IS(hyperbolic_tangent(a)), NO, IS(ctanh(a)),
         D1(Y, FUSED(TANH_SLOPE, g, y)))
FUNCTION(ASINH, asinh, UNARY, INEXACT, IS(CHECKED(asinh, u10, a)), NO, IS(casinh(a)),
         D1(A, tn_mul(g, tn_rsqrt(tn_affine(tn_square(a), 1, 1)))))
FUNCTION(ACOSH, acosh, UNARY, INEXACT, IS(CHECKED(acosh, u10, a)), NO, IS(cacosh(a)),
         D1(A, tn_mul(g, tn_mul(tn_rsqrt(tn_affine(a, 1, -1)), tn_rsqrt(tn_affine(a, 1, 1))))))
FUNCTION(ATANH, atanh, UNARY, INEXACT, IS(MATHS(atanh, u10, a)), NO, IS(catanh(a)),
         D1(A, tn_div(g, one_less_square(a))))

FUNCTION(COPYSIGN, copysign, BINARY, INEXACT, IS(with_sign(magnitude(a), b)), NO, NO,
         D2(A | Y, tn_mul(g, tn_mul(tn_sign(a), tn_sign(y))), NIL, TN_NONE))
FUNCTION(NEXTAFTER, nextafter, BINARY, NEIGHBOR, IS(neighbor(a, b, (tn_dtype)alpha)), NO, NO,
         D2(NIL, g, NIL, TN_NONE))

FUNCTION(RELU, relu, UNARY, SAME, IS(rectified(a)), IS(is_negative(a) ? 0 : a), NO,
         D1(Y, FUSED(STEP_SLOPE, g, y)))
FUNCTION(LEAKY_RELU, leaky_relu, UNARY_1, INEXACT, IS(pick(a > 0, a, a * alpha)), NO, NO,
         D1(A, FUSED(LEAKY_SLOPE, g, a)))
FUNCTION(ELU, elu, UNARY_1, INEXACT, IS(pick(a > 0, a, alpha * decay_less_one(a))), NO, NO,
         D1(A, FUSED(ELU_SLOPE, g, a)))
FUNCTION(SIGMOID, sigmoid, UNARY, INEXACT, IS(logistic(a)), NO, NO,
         D1(Y, FUSED(SIGMOID_SLOPE, g, y)))
FUNCTION(LOG_SIGMOID, log_sigmoid, UNARY, INEXACT, IS(-log_add_exp(-a, splat(0))), NO, NO,
         D1(A, tn_mul(g, tn_sigmoid(tn_negative(a)))))
FUNCTION(SOFTPLUS, softplus, UNARY, INEXACT, IS(log_add_exp(a, splat(0))), NO, NO,
         D1(A, tn_mul(g, tn_sigmoid(a))))
FUNCTION(SILU, silu, UNARY, INEXACT, IS(a * logistic(a)), NO, NO,
         D1(A, FUSED(GATE_SLOPE, g, a, a)))
FUNCTION(GELU, gelu, UNARY, INEXACT, IS(a * normal_below(a)), NO, NO,
         D1(A, FUSED(GELU_SLOPE, g, a)))
FUNCTION(GELU_TANH, gelu_tanh, UNARY, INEXACT,
         IS(a * logistic(a * ((scalar)TN_GELU_LINEAR + (scalar)TN_GELU_CUBIC * a * a))), NO, NO,
         D1(A, gelu_tanh_slope(call, g, a)))

FUNCTION(REAL, real, UNARY, PART, IS(a), IS(a), IS(creal(a)), ADJOINT1(NIL, g))
FUNCTION(IMAG, imag, UNARY, PART, IS(splat(0)), IS(0), IS(cimag(a)),
         ADJOINT1(NIL, tn_complex(like(g, 0), g)))
FUNCTION(CONJ, conj, UNARY, SAME, IS(a), IS(a), IS(conj(a)), ADJOINT1(NIL, tn_conj(g)))
FUNCTION(COMPLEX, complex, BINARY, COMPLEX, NO, NO, IS(pair(creal(a), creal(b))),
         ADJOINT2(NIL, tn_real(g), NIL, tn_imag(g)))

FUNCTION(EQUAL, equal, BINARY, TEST, IS(a == b), IS(a == b), IS(a == b), FLAT)
FUNCTION(NOT_EQUAL, not_equal, BINARY, TEST, IS(a != b), IS(a != b), IS(a != b), FLAT)
FUNCTION(LESS, less, BINARY, TEST, IS(a < b), IS(a < b), NO, FLAT)
FUNCTION(LESS_EQUAL, less_equal, BINARY, TEST, IS(a <= b), IS(a <= b), NO, FLAT)
FUNCTION(GREATER, greater, BINARY, TEST, IS(a > b), IS(a > b), NO, FLAT)
FUNCTION(GREATER_EQUAL, greater_equal, BINARY, TEST, IS(a >= b), IS(a >= b), NO, FLAT)
FUNCTION(ISNAN, isnan, UNARY, TEST, IS(is_nan(a)), IS(0), IS(isnan(creal(a)) || isnan(cimag(a))),
         FLAT)
FUNCTION(ISINF, isinf, UNARY, TEST, IS(magnitude(a) == INFINITY), IS(0),
         IS(isinf(creal(a)) || isinf(cimag(a))), FLAT)
FUNCTION(ISFINITE, isfinite, UNARY, TEST, IS(is_finite(a)), IS(1),
         IS(isfinite(creal(a)) && isfinite(cimag(a))), FLAT)
FUNCTION(SIGNBIT, signbit, UNARY, TEST, IS((mask)a < 0), IS(is_negative(a)), NO, FLAT)
FUNCTION(LOGICAL_AND, logical_and, BINARY, LOGICAL, NO, IS((a != 0) & (b != 0)), NO, FLAT)
FUNCTION(LOGICAL_OR, logical_or, BINARY, LOGICAL, NO, IS((a | b) != 0), NO, FLAT)
FUNCTION(LOGICAL_XOR, logical_xor, BINARY, LOGICAL, NO, IS(!a != !b), NO, FLAT)
FUNCTION(LOGICAL_NOT, logical_not, UNARY, LOGICAL, NO, IS(!a), NO, FLAT)

FUNCTION(BITWISE_AND, bitwise_and, BINARY, SAME, NO, IS(a & b), NO, FLAT)
FUNCTION(BITWISE_OR, bitwise_or, BINARY, SAME, NO, IS(a | b), NO, FLAT)
FUNCTION(BITWISE_XOR, bitwise_xor, BINARY, SAME, NO, IS(a ^ b), NO, FLAT)
FUNCTION(BITWISE_INVERT, bitwise_invert, UNARY, INVERT, NO, IS(~a), NO, FLAT)
FUNCTION(BITWISE_LEFT_SHIFT, bitwise_left_shift, BINARY, SIGNED, NO, IS(shift_left(a, b)), NO, FLAT)
FUNCTION(BITWISE_RIGHT_SHIFT, bitwise_right_shift, BINARY, SIGNED, NO, IS(shift_right(a, b)), NO,
         FLAT)

FUNCTION(DIVIDE_BY, divide_by, PRIVATE_UNARY, INEXACT, IS(a / alpha), NO, IS(a / alpha),
         D1(NIL, FUSED(DIVIDE_BY, g)))
/* A weight a times a value b, in which a weight of 0 cancels an infinite value. */
FUNCTION(WEIGH, weigh, PRIVATE_BINARY, SAME,
         IS(a * pick((a == 0) & (magnitude(b) == INFINITY), splat(0), b)), NO, NO,
         D2(A | B, tn_mul(g, tn_where(tn_logical_and(is_zero(a), tn_isinf(b)), like(b, 0), b)),
            A, tn_mul(g, a)))

/* A gradient a, times a slope that depends on b and c. */
FUNCTION(STEP_SLOPE, relu_slope, PRIVATE_BINARY, SAME, IS(pick(b <= 0, splat(0), a)), NO, NO,
         D2(B, FUSED(STEP_SLOPE, g, b), NIL, TN_NONE))
FUNCTION(LEAKY_SLOPE, leaky_relu_slope, PRIVATE_BINARY, SAME, IS(pick(b > 0, a, a * alpha)), NO, NO,
         D2(B, FUSED(LEAKY_SLOPE, g, b), NIL, TN_NONE))
FUNCTION(CLIP_SLOPE, clip_slope, PRIVATE_BINARY, BOUNDS,
         IS(pick((b >= alpha) & (b <= beta), a, splat(0))), NO, NO,
         D2(B, FUSED(CLIP_SLOPE, g, b), NIL, TN_NONE))
FUNCTION(LARGER_SLOPE, maximum_slope, PRIVATE_TERNARY, SAME,
         IS(pick(b < c, splat(0), pick(b == c, a / 2, a))), NO, NO,
         D3(B | C, FUSED(LARGER_SLOPE, g, b, c), NIL, TN_NONE, NIL, TN_NONE))
FUNCTION(TANH_SLOPE, tanh_slope, PRIVATE_BINARY, SAME, IS(a * (1 - b * b)), NO, IS(a * (1 - b * b)),
         D2(B, FUSED(TANH_SLOPE, g, b), A | B, tn_mul(tn_mul(g, a), scaled(b, -2))))
FUNCTION(SIGMOID_SLOPE, sigmoid_slope, PRIVATE_BINARY, SAME, IS(a * (1 - b) * b), NO, NO,
         D2(B, FUSED(SIGMOID_SLOPE, g, b), A | B, tn_mul(tn_mul(g, a), tn_affine(b, -2, 1))))
FUNCTION(ELU_SLOPE, elu_slope, PRIVATE_BINARY, SAME,
         IS(pick(b > 0, a, a * (alpha * decay(below(splat(0), b))))), NO, NO,
         D2(B, FUSED(ELU_SLOPE, g, b), A | B,
            tn_where(tn_greater(b, like(b, 0)), like(g, 0), FUSED(ELU_SLOPE, tn_mul(g, a), b))))
FUNCTION(GELU_SLOPE, gelu_slope, PRIVATE_BINARY, SAME,
         IS(a * multiply_add(b * (scalar)TN_BELL_PEAK, decay(b * b / -2), normal_below(b))), NO, NO,
         D2(B, FUSED(GELU_SLOPE, g, b), A | B, tn_mul(tn_mul(g, a), gelu_curvature(b))))
/* Of x * sigmoid(b), where c is x * db/dx. */
FUNCTION(GATE_SLOPE, gate_slope, PRIVATE_TERNARY, SAME, IS(a * gate_slope(b, c)), NO, NO,
         D3(B | C, FUSED(GATE_SLOPE, g, b, c), A | B | C, tn_mul(tn_mul(g, a), gate_bend(b, c)),
            A | B, tn_mul(tn_mul(g, a), opening(b))))

/* The gradient a of a line whose result is b, given a total c over the line. */
FUNCTION(SOFTMAX_SLOPE, softmax_slope, PRIVATE_TERNARY, SAME, IS(b * (a - c)), NO, NO,
         D3(B, tn_mul(g, b), A | C, tn_mul(g, tn_sub(a, c)), B, tn_negative(tn_mul(g, b))))
FUNCTION(LOG_SOFTMAX_SLOPE, log_softmax_slope, PRIVATE_TERNARY, INEXACT, IS(a - decay(b) * c),
         NO, NO,
         D3(NIL, g, B | C, tn_negative(tn_mul(tn_mul(g, c), tn_exp(b))),
            B, tn_negative(tn_mul(g, tn_exp(b)))))

#undef FUNCTION
/* clang-format on */
