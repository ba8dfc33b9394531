/* What the readers of functions.h share: the meaning of its columns, and its constants. */
#ifndef TN_KERNELS_TABLE_H
#define TN_KERNELS_TABLE_H

#include "kernels/kernels.h"

/* gelu_tanh(x) is x * sigmoid(TN_GELU_LINEAR * x + TN_GELU_CUBIC * x^3). */
#define TN_GELU_LINEAR 1.5957691216057307118
#define TN_GELU_CUBIC (0.044715 * TN_GELU_LINEAR)

/* 1 / sqrt(2 pi) */
#define TN_BELL_PEAK 0.39894228040143267794

/* Pasted onto a row's form. */
enum {
    TN_OPERANDS_UNARY = 1,
    TN_OPERANDS_UNARY_1 = 1,
    TN_OPERANDS_UNARY_2 = 1,
    TN_OPERANDS_PRIVATE_UNARY = 1,
    TN_OPERANDS_BINARY = 2,
    TN_OPERANDS_PRIVATE_BINARY = 2,
    TN_OPERANDS_TERNARY = 3,
    TN_OPERANDS_PRIVATE_TERNARY = 3
};

enum {
    TN_SCALARS_UNARY = 0,
    TN_SCALARS_UNARY_1 = 1,
    TN_SCALARS_UNARY_2 = 2,
    TN_SCALARS_PRIVATE_UNARY = 2,
    TN_SCALARS_BINARY = 0,
    TN_SCALARS_PRIVATE_BINARY = 2,
    TN_SCALARS_TERNARY = 0,
    TN_SCALARS_PRIVATE_TERNARY = 2
};

#define TN_MAX_OPERANDS 3

#endif
