/* Every differentiable op to third order. The element-wise ones come from the library's own table.
 */
#include "grad/orders.h"
#include "kernels/table.h"

typedef struct {
    const char *name;
    tn_step step;
    size_t operands;
} table_row;

static const table_row table[] = {
#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative) \
    {#name, {(tn_function)TN_FN_##id, 0.4, 0.7}, TN_OPERANDS_##form},
#include "kernels/functions.h"
};

static tn_tensor apply_row(const void *user, const tn_tensor *x) {
    const table_row *row = user;
    return tn_map(x, row->operands, &row->step, 1);
}

/* Values that keep clear of 0 and 1, where functions have their poles. */
static tn_tensor in_domain(int domain, tn_dtype dtype) {
    static const double sizes[][2] = {{0.3, 0.7}, {0.4, 0.8}, {1.3, 1.5}};
    tn_tensor size = tn_uniform(cx, TN_F64, TN_SHAPE(2, 2), sizes[domain][0], sizes[domain][1]);
    tn_tensor real = domain == 0 ? tn_copysign(size, random_tensor(TN_F64, TN_SHAPE(2, 2))) : size;
    return dtype == TN_C128 ? tn_complex(real, tn_uniform(cx, TN_F64, TN_SHAPE(2, 2), 0.2, 0.4))
                            : real;
}

/* Returns whether the function has an inexact, finite result on these dtypes and this domain. */
static bool check_row(const table_row *row, int domain, tn_dtype first, tn_dtype rest) {
    tn_tensor x[MOST_INPUTS] = {{0}};
    for (size_t i = 0; i < row->operands; i++)
        x[i] = in_domain(domain, i + 1 == row->operands ? first : rest);
    if (row->step.function == TN_FN_WHERE)
        x[0] = TENSOR(TN_BOOL, TN_SHAPE(2, 2), 1, 0, 0, 1);
    tn_tensor y = apply_row(row, x);
    bool defined = tn_error(cx) == TN_OK && tn_dtype_of(y) != TN_BOOL &&
                   tn_item(tn_all(tn_isfinite(y), TN_ALL)) == 1;
    tn_error_clear(cx);
    if (defined)
        check_all_orders(&(subject){row->name, apply_row, row, row->operands}, x,
                         (domain + (int)row->step.function) % LAYOUTS);
    return defined;
}

TEST(every_element_wise_function) {
    for (const table_row *row = table; row < table + LENGTH(table); row++) {
        /* The private rows are the derivatives of the others, and are checked through them. */
        if (row->step.function >= TN_FN_EQUAL)
            continue;
        int checked = 0;
        for (int domain = 0; domain < 3; domain++)
            checked += check_row(row, domain, TN_F64, TN_F64);
        assert_true(checked > 0);
        check_row(row, 0, TN_C128, TN_C128);
        if (row->operands > 1)
            check_row(row, 1, TN_F64, TN_C128);
    }
}

static tn_tensor top_two(tn_tensor t) {
    tn_tensor values;
    tn_top_k(t, 2, 1, true, &values, NULL);
    return values;
}

static tn_tensor split_product(tn_tensor t) {
    tn_tensor parts[3];
    tn_split(t, 1, NULL, 3, parts);
    return tn_mul(parts[0], parts[2]);
}

static tn_tensor broadcast_product(tn_tensor a, tn_tensor b) {
    tn_broadcast_with(a, b, &a, &b);
    return tn_mul(a, b);
}

static tn_status segment(void *user, const tn_tensor *inputs, size_t count, tn_tensor *output) {
    (void)count;
    *output = tn_mul(tn_tanh(inputs[0]), *(const tn_tensor *)user);
    return TN_OK;
}

static tn_tensor checkpointed(tn_tensor argument, tn_tensor captured) {
    static tn_tensor kept[4096];
    static size_t next;
    tn_tensor *slot = &kept[next++ % LENGTH(kept)];
    *slot = captured;
    return tn_checkpoint(segment, slot, &argument, 1);
}

static tn_tensor pushed_forward(tn_tensor x, tn_tensor tangent) {
    tn_tensor y = tn_sin(tn_matmul(x, tn_transpose(x, 0, 1)));
    tn_jvp(&x, &tangent, 1, &y, 1, &y);
    return y;
}

#define S(...)                   \
    {                            \
        TN_COUNT(__VA_ARGS__), { \
            __VA_ARGS__          \
        }                        \
    }
#define INDICES(shape, ...) TENSOR(TN_I32, shape, __VA_ARGS__)
#define CHAIN                                        \
    (const tn_step[]) {                              \
        {TN_FN_MUL, 0, 0}, {TN_FN_AFFINE, 0.5, 1}, { \
            TN_FN_TANH, 0, 0                         \
        }                                            \
    }

/* The name, whether complex operands are allowed, the call on a, b and c, and their shapes. */
/* clang-format off */
#define OTHER_OPS(X) \
    X(copy, true, tn_copy(tn_track(a)), S(2, 3)) \
    X(cast_up, true, tn_cast(a, TN_C128), S(3)) \
    X(cast_down, true, tn_cast(a, TN_F64), S(3)) \
    X(chain, true, tn_map(x, 2, CHAIN, 3), S(3), S(3)) \
    X(slice, true, tn_slice(a, 1, -1, TN_END, -2), S(2, 3)) \
    X(select, true, tn_select(a, 0, 1), S(2, 3)) \
    X(flip, true, tn_flip(a, TN_AXES(1)), S(2, 3)) \
    X(split, true, split_product(a), S(2, 3)) \
    X(reshape, true, tn_reshape(a, TN_SHAPE(3, -1)), S(2, 3)) \
    X(squeeze, true, tn_unsqueeze(tn_squeeze(a, TN_ALL), -1), S(2, 1, 2)) \
    X(transpose, true, tn_transpose(a, 0, 1), S(2, 3)) \
    X(permute, true, tn_permute(a, TN_AXES(1, 2, 0)), S(2, 1, 3)) \
    X(moveaxis, true, tn_moveaxis(a, 2, 0), S(2, 1, 3)) \
    X(expand, true, tn_expand(a, TN_SHAPE(2, 2, 3)), S(2, 1)) \
    X(broadcast_to, true, tn_broadcast_to(a, TN_SHAPE(2, 3)), S(3)) \
    X(broadcast_with, true, broadcast_product(a, b), S(2, 1), S(3)) \
    X(sum, true, tn_sum(a, TN_AXES(0, 2)), S(2, 2, 2)) \
    X(mean, true, tn_mean(a, TN_KEEPDIMS(1)), S(2, 3)) \
    X(prod, true, tn_prod(a, TN_AXES(0)), S(3, 2)) \
    X(prod_abreast, true, tn_prod(a, TN_AXES(1)), S(2, 3, 8)) \
    X(prod_with_zeros, true, tn_prod(a, TN_ALL), S(5)) \
    X(max, false, tn_max(a, TN_AXES(1)), S(2, 3)) \
    X(min, false, tn_min(a, TN_ALL), S(2, 3)) \
    X(var, true, tn_var(a, TN_AXES(1), 1), S(2, 3)) \
    X(std, true, tn_std(a, TN_ALL, 0), S(2, 3)) \
    X(logsumexp, false, tn_logsumexp(a, TN_AXES(0)), S(2, 3)) \
    X(cumsum, true, tn_cumsum(a, 1), S(2, 3)) \
    X(softmax, false, tn_softmax(a, 0), S(3, 2)) \
    X(log_softmax, false, tn_log_softmax(a, 1), S(2, 3)) \
    X(sort, false, tn_sort(a, 1, false), S(2, 3)) \
    X(top_k, false, top_two(a), S(2, 3)) \
    X(take, true, tn_take(a, INDICES(TN_SHAPE(2, 2), 2, 0, 2, -1), 1), S(2, 3)) \
    X(take_along_axis, true, tn_take_along_axis(a, INDICES(TN_SHAPE(2, 2), 1, 1, 0, 2), 1), S(2, 3)) \
    X(scatter_add, true, tn_scatter_add(a, INDICES(TN_SHAPE(3), 1, 1, 0), b, 0), S(2), S(3)) \
    X(index_add, true, tn_index_add(a, INDICES(TN_SHAPE(2), 1, 1), b, 0), S(2, 2), S(2, 2)) \
    X(concat, true, tn_concat((tn_tensor[]){a, b, a, a, b}, 5, 1), S(2, 1), S(2, 2)) \
    X(concat_integers, true, tn_concat((tn_tensor[]){a, INDICES(TN_SHAPE(1), 1)}, 2, 0), S(2)) \
    X(stack, true, tn_stack(x, 2, 1), S(2), S(2)) \
    X(pad_zeros, true, tn_pad(a, (int64_t[]){1, 0}, (int64_t[]){0, 2}, 0), S(2, 2)) \
    X(pad_value, true, tn_pad(a, (int64_t[]){1}, NULL, 0.5), S(3)) \
    X(triangles, true, tn_tril(tn_triu(a, 0), 1), S(2, 3)) \
    X(matmul, true, tn_matmul(a, b), S(2, 3), S(3, 2)) \
    X(matmul_slots, true, tn_matmul_batched(a, b), S(2, 1, 2), S(2, 2, 2)) \
    X(matmul_shared_right, true, tn_matmul(a, b), S(2, 2, 2), S(1, 1, 2, 1)) \
    X(matmul_shared_left, true, tn_matmul(a, b), S(2, 2), S(2, 2, 2)) \
    X(matmul_vectors, true, tn_matmul(tn_matmul(a, b), c), S(2), S(2, 3), S(3)) \
    X(addmm, true, tn_addmm(c, a, b, -0.5, 0.75), S(2, 1, 2), S(2, 2), S(2, 1, 2)) \
    X(linear, true, tn_linear(a, b, c), S(2, 1, 3), S(2, 3), S(2)) \
    X(linear_vector, true, tn_linear(a, b, TN_NONE), S(3), S(2, 3)) \
    X(linear_relu, false, tn_linear_activated(a, b, c, TN_FN_RELU), S(3, 2), S(2, 2), S(2)) \
    X(linear_tanh, false, tn_linear_activated(a, b, c, TN_FN_TANH), S(2, 2), S(2, 2), S(2)) \
    X(linear_gelu, false, tn_linear_activated(a, b, c, TN_FN_GELU), S(2, 2), S(2, 2), S(2)) \
    X(cross_entropy, false, tn_cross_entropy(a, INDICES(TN_SHAPE(2), 2, 0)), S(2, 3)) \
    X(checkpoint, true, checkpointed(a, b), S(3), S(3)) \
    X(jvp, true, pushed_forward(a, b), S(2, 2), S(2, 2)) \
    X(jacobian, false, tn_jacobian(tn_softmax(a, 0), a), S(3)) \
    X(hessian, false, tn_hessian(tn_prod(tn_sin(a), TN_ALL), a), S(2)) \
    X(hvp, false, tn_hvp(tn_prod(tn_sin(a), TN_ALL), a, b), S(2), S(2))
/* clang-format on */

#define a x[0]
#define b x[1]
#define c x[2]
#define DEFINE(name, takes_complex, call, ...)                         \
    static tn_tensor op_##name(const void *user, const tn_tensor *x) { \
        (void)user;                                                    \
        return call;                                                   \
    }
OTHER_OPS(DEFINE)

#define ROW(name, takes_complex, call, ...) \
    {{#name, op_##name, NULL, LENGTH(((tn_shape[]){__VA_ARGS__}))}, takes_complex, {__VA_ARGS__}},

TEST(every_other_op) {
    const struct {
        subject s;
        bool takes_complex;
        tn_shape shapes[MOST_INPUTS];
    } ops[] = {OTHER_OPS(ROW)};
    for (size_t i = 0; i < LENGTH(ops); i++) {
        for (int layout = 0; layout < LAYOUTS; layout++) {
            tn_tensor x[MOST_INPUTS] = {{0}};
            for (size_t j = 0; j < ops[i].s.count; j++)
                x[j] =
                    tn_affine(random_tensor(ops[i].takes_complex && layout % 2 ? TN_C128 : TN_F64,
                                            ops[i].shapes[j]),
                              0.4, 0);
            if (ops[i].s.function == op_prod_with_zeros)
                x[0] = tn_mul(x[0], VECTOR(TN_F64, 1, 0, 1, layout < 2, 1));
            check_all_orders(&ops[i].s, x, layout);
        }
    }
}

enum { GRAPH_NODES = 12 };

/* Each node combines earlier ones, which the seed picks, so most are used more than once. */
static tn_tensor random_graph(const void *user, const tn_tensor *x) {
    tn_tensor nodes[GRAPH_NODES] = {a, b, c};
    tn_generator outside = tn_generator_state(cx);
    tn_seed(cx, *(const uint64_t *)user);
    for (int i = MOST_INPUTS; i < GRAPH_NODES; i++) {
        tn_tensor p = nodes[i - 1 - random_below(2)];
        tn_tensor q = nodes[random_below(i)];
        switch (random_below(7)) {
        case 0:
            nodes[i] = tn_affine(tn_add(p, q), 0.5, 0);
            break;
        case 1:
            nodes[i] = tn_mul(tn_tanh(p), q);
            break;
        case 2:
            nodes[i] = tn_sin(tn_matmul(p, tn_transpose(q, 0, 1)));
            break;
        case 3:
            nodes[i] = tn_sub(p, tn_expand(tn_mean(q, TN_AXES(0)), TN_SHAPE(2, 2)));
            break;
        case 4:
            nodes[i] = tn_softmax(tn_add(p, p), (int)random_below(2));
            break;
        case 5:
            nodes[i] = tn_stack((tn_tensor[]){tn_select(p, 0, 1), tn_select(q, 1, 0)}, 2, 0);
            break;
        default:
            nodes[i] = checkpointed(p, q);
        }
    }
    tn_set_generator_state(cx, outside);
    return tn_add(nodes[GRAPH_NODES - 1], nodes[GRAPH_NODES - 2]);
}

TEST(random_graphs_with_fan_out) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        tn_tensor x[MOST_INPUTS] = {{0}};
        for (size_t j = 0; j < MOST_INPUTS; j++)
            x[j] = tn_affine(random_tensor(TN_F64, TN_SHAPE(2, 2)), 0.5, 0);
        check_all_orders(&(subject){"a random graph", random_graph, &seed, MOST_INPUTS}, x,
                         (int)(seed % LAYOUTS));
    }
}

SUITE(CASE(every_element_wise_function), CASE(every_other_op), CASE(random_graphs_with_fan_out))
