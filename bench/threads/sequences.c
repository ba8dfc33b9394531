/* An op between two element-wise ones. Unlike an op that is repeated on its own, it finds operands
 * that were just written, partly by the other thread. */
#include "family.h"

#include <stdio.h>

#define OPS(X)                                                                              \
    X(nothing, x)                                                                           \
    X(sum, tn_sum(x, TN_ALL))                                                               \
    X(sum_down, tn_sum(x, TN_AXES(0)))                                                      \
    X(sum_along, tn_sum(x, TN_AXES(1)))                                                     \
    X(max_down, tn_max(x, TN_AXES(0)))                                                      \
    X(var_down, tn_var(x, TN_AXES(0), 1))                                                   \
    X(logsumexp_along, tn_logsumexp(x, TN_AXES(1)))                                         \
    X(argmax_down, tn_argmax(x, 0))                                                         \
    X(argmax_along, tn_argmax(x, 1))                                                        \
    X(softmax_down, tn_softmax(x, 0))                                                       \
    X(softmax_along, tn_softmax(x, 1))                                                      \
    X(cumsum_down, tn_cumsum(x, 0))                                                         \
    X(cumsum_along, tn_cumsum(x, 1))                                                        \
    X(transposed_copy, tn_copy(tn_transpose(x, 0, 1)))                                      \
    X(flip, tn_flip(x, TN_AXES(0)))                                                         \
    X(take, tn_take(x, current.order, 0))                                                   \
    X(left_half, tn_slice(x, 1, 0, current.columns / 2, 1))                                 \
    X(top_half, tn_slice(x, 0, 0, current.rows / 2, 1))                                     \
    X(concat_down, tn_concat((tn_tensor[]){x, x}, 2, 0))                                    \
    X(concat_along, tn_concat((tn_tensor[]){x, x}, 2, 1))                                   \
    X(pad, tn_pad(x, (int64_t[]){1, 1}, (int64_t[]){1, 1}, 0))                              \
    X(tril, tn_tril(x, 0))                                                                  \
    X(to_f16, tn_cast(x, TN_F16))                                                           \
    X(to_f64, tn_cast(x, TN_F64))                                                           \
    X(add_row, tn_add(x, tn_expand(current.row, tn_shape_of(x))))                           \
    X(linear, tn_linear(x, current.weight, TN_NONE))                                        \
    X(transposed_product, tn_matmul(tn_transpose(x, 0, 1), current.narrow))                 \
    X(layer_norm, tn_layer_norm(x, current.row, current.row, 1e-5))                         \
    X(batch_norm, tn_batch_norm(x, TN_NONE, TN_NONE, current.row, current.row, 1, 0, 1e-5)) \
    X(dropout, tn_dropout(x, 0.2))

static struct {
    int64_t rows, columns;
    bool backward;
    tn_tensor (*op)(tn_tensor x);
    tn_tensor input, row, weight, narrow, order;
} current;

#define DEFINE(name, expression)         \
    static tn_tensor name(tn_tensor x) { \
        return expression;               \
    }
OPS(DEFINE)

#define ROW(name, expression) {#name, name},
static const struct {
    const char *name;
    tn_tensor (*op)(tn_tensor x);
} ops[] = {OPS(ROW)};

static const int64_t shapes[][2] = {{128, 256}, {250, 260}, {2000, 40},
                                    {32, 3000}, {400, 500}, {1000, 900}};

static label start(tn_context *cx, int number) {
    size_t op = (size_t)number / (2 * LENGTH(shapes));
    int64_t rows = current.rows = shapes[(size_t)number / 2 % LENGTH(shapes)][0];
    int64_t columns = current.columns = shapes[(size_t)number / 2 % LENGTH(shapes)][1];
    current.op = ops[op].op;
    current.backward = number % 2;
    current.input = tn_uniform(cx, TN_F32, TN_SHAPE(rows, columns), 0, 1);
    if (current.backward)
        current.input = tn_param(current.input);
    current.row = tn_ones(cx, TN_F32, TN_SHAPE(columns));
    current.weight = tn_ones(cx, TN_F32, TN_SHAPE(10, columns));
    current.narrow = tn_ones(cx, TN_F32, TN_SHAPE(rows, 10));
    current.order = tn_permutation(cx, rows);
    label name;
    (void)snprintf(name.text, sizeof name.text, "%s %d x %d%s", ops[op].name, (int)rows,
                   (int)columns, current.backward ? ", and backward" : "");
    return name;
}

static void run(void) {
    tn_tensor x = tn_square(current.input);
    tn_tensor y = tn_square(current.op(x));
    if (!current.backward)
        return;
    /* An index has no gradient. */
    tn_backward(tn_sum(tn_dtype_of(y) == TN_I64 ? x : y, TN_ALL));
    tn_zero_grad(current.input);
}

const family sequences = {"sequences", 2 * LENGTH(shapes) * LENGTH(ops), start, run};
