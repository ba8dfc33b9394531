/* Custom ops, the gradient checker, and the tools that look at the tape. */
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>

/* factor * x^3, with the factor as its attribute. */
static tn_status run_cube(const tn_call *call, const tn_array *output) {
    (void)output;
    tn_tensor x = call->inputs[0];
    return tn_assign(call->output,
                     tn_affine(tn_mul(tn_square(x), x), *(const double *)call->attributes, 0));
}

static tn_status derive_with_ops(const tn_call *call, tn_tensor gradient, const bool *needed,
                                 tn_tensor *results) {
    (void)needed;
    results[0] = tn_mul(
        gradient, tn_affine(tn_square(call->inputs[0]), 3 * *(const double *)call->attributes, 0));
    return TN_OK;
}

static tn_status derive_by_hand(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    double x = tn_item(call->inputs[0]);
    results[0] =
        tn_full_like(gradient, tn_item(gradient) * 3 * *(const double *)call->attributes * x * x);
    return TN_OK;
}

static tn_status derive_wrongly(const tn_call *call, tn_tensor gradient, const bool *needed,
                                tn_tensor *results) {
    (void)needed;
    results[0] = call->count > 1 ? tn_unsqueeze(gradient, 0) : gradient;
    return TN_OK;
}

static tn_tensor cube(const tn_op *op, tn_tensor x) {
    return tn_apply(op, &x, 1, &(double){2}, sizeof(double));
}

static tn_status call_cube(void *op, const tn_tensor *inputs, size_t count, tn_tensor *output) {
    (void)count;
    *output = cube(op, inputs[0]);
    return TN_OK;
}

TEST(an_op_derived_with_ops_has_every_order_and_forward_mode) {
    static tn_op op = {.name = "cube", .run = run_cube, .derive = derive_with_ops};
    for (op.kind = TN_OP_GENERAL; op.kind <= TN_OP_POINTWISE; op.kind++) {
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor x = tn_track(VECTOR(TN_F64, 5));
        tn_tensor y = cube(&op, x);
        tn_tensor tangent;
        assert_values(y, 250);
        assert_values(tn_gradient(tn_gradient(tn_gradient(y, x), x), x), 12);
        tn_jvp(&x, &x, 1, &y, 1, &tangent);
        assert_values(tangent, 750);
        assert_int_equal(tn_check_gradient(call_cube, &op, &x, 1, 1e-6), TN_OK);
        tn_scope_end(scope);
    }
}

TEST(an_order_that_an_op_cannot_give_is_an_error) {
    static const tn_op by_hand = {.name = "cube", .run = run_cube, .derive = derive_by_hand};
    static const tn_op underived = {.name = "plain cube", .run = run_cube};
    tn_tensor x = tn_param(VECTOR(TN_F64, 5));
    tn_tensor y = cube(&by_hand, x);
    tn_tensor first = tn_gradient(y, x);
    assert_values(first, 150);
    tn_gradient(first, x);
    assert_error(TN_ERROR_GRADIENT, "cube has first derivatives");
    tn_jvp(&x, &x, 1, &y, 1, &first);
    assert_error(TN_ERROR_GRADIENT, "cube has first derivatives");
    tn_backward(cube(&underived, x));
    assert_error(TN_ERROR_GRADIENT, "plain cube has no derivative");
}

TEST(a_wrong_derivative_is_caught) {
    static tn_op wrong = {.name = "cube", .run = run_cube, .derive = derive_wrongly};
    tn_tensor x = tn_param(VECTOR(TN_F64, 5));
    tn_check_gradient(call_cube, &wrong, &x, 1, 1e-6);
    assert_error(TN_ERROR_GRADIENT, "element 0 of input 0 is 1,", "give 150");
    tn_backward(tn_apply(&wrong, (tn_tensor[]){x, x}, 2, &(double){1}, sizeof(double)));
    assert_error(TN_ERROR_SHAPE, "cube", "(1, 1)", "(1)");
    tn_check_gradient(call_cube, &wrong, (tn_tensor[]){VECTOR(TN_F32, 1)}, 1, 1e-6);
    assert_error(TN_ERROR_DTYPE, "f64");
}

static tn_status check_length(const tn_call *call, tn_array *output) {
    if (tn_shape_of(call->inputs[0]).rank != 1)
        return tn_fail(call->cx, TN_ERROR_SHAPE, "it takes a vector");
    output->dtype = TN_I32;
    output->shape = TN_SCALAR;
    return TN_OK;
}

static tn_status run_length(const tn_call *call, const tn_array *output) {
    *(int32_t *)output->data = (int32_t)tn_size(call->inputs[0]);
    return TN_OK;
}

TEST(an_op_sets_its_own_shape_and_errors) {
    static const tn_op length = {.name = "length", .check = check_length, .run = run_length};
    tn_tensor x = tn_param(VECTOR(TN_F32, 1, 2, 3));
    assert_same(tn_apply(&length, &x, 1, NULL, 0), TENSOR(TN_I32, TN_SCALAR, 3));
    tn_apply(&length, (tn_tensor[]){tn_sum(x, TN_ALL)}, 1, NULL, 0);
    assert_error(TN_ERROR_SHAPE, "length: it takes a vector");
}

TEST(anomaly_mode_names_the_first_op_to_go_wrong) {
    tn_tensor w = tn_param(VECTOR(TN_F32, 0, 1));
    tn_set_anomaly_mode(cx, true);
    tn_exp(tn_log(w));
    assert_error(TN_ERROR_NOT_FINITE, "tn_log produced", "(2)");
    tn_tensor loss = tn_sum(tn_sqrt(tn_square(w)), TN_ALL);
    assert_ok();
    tn_backward(loss);
    assert_error(TN_ERROR_NOT_FINITE, "derivative of tn_sqrt");
    assert_false(tn_has_grad(w));
    tn_set_anomaly_mode(cx, false);
    assert_values(tn_log(w), -INFINITY, 0);
}

TEST(the_tape_as_graphviz_text) {
    static const tn_op odd = {.name = "a \"b\\", .run = run_cube};
    tn_tensor w = tn_param(VECTOR(TN_F32, 1, 2));
    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    tn_write_graph(stream, cube(&odd, tn_mul(w, VECTOR(TN_F32, 3, 4))));
    assert_int_equal(fclose(stream), 0);
    assert_string_equal(text, "digraph tape {\n"
                              "    node [shape=box];\n"
                              "    n2 [label=\"parameter\\nf32 (2)\", shape=ellipse];\n"
                              "    n1 [label=\"tn_mul\\nf32 (2)\"];\n"
                              "    n2 -> n1;\n"
                              "    n1_1 [label=\"constant\\nf32 (2)\", shape=plaintext];\n"
                              "    n1_1 -> n1 [style=dashed];\n"
                              "    n0 [label=\"a \\\"b\\\\\\nf32 (2)\"];\n"
                              "    n1 -> n0;\n"
                              "}\n");
}

TEST(the_profile_counts_calls_and_bytes_per_op_and_pass) {
    tn_tensor w = tn_param(tn_ones(cx, TN_F32, TN_SHAPE(100)));
    tn_set_profiling(cx, true);
    tn_backward(tn_sum(tn_tanh(tn_tanh(w)), TN_ALL));
    tn_set_profiling(cx, false);
    tn_tanh(w);
    tn_profile_entry entries[4];
    assert_int_equal(tn_profile(cx, entries, LENGTH(entries)), 4);
    int passes = 0;
    for (size_t i = 0; i < LENGTH(entries); i++) {
        assert_true(entries[i].seconds > 0 &&
                    (i == 0 || entries[i].seconds <= entries[i - 1].seconds));
        if (strcmp(entries[i].name, "tn_tanh") == 0 && entries[i].calls == 2 &&
            entries[i].bytes == 800)
            passes |= 1 << entries[i].backward;
    }
    assert_int_equal(passes, 3);
    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    tn_write_profile(stream, cx);
    assert_int_equal(fclose(stream), 0);
    assert_non_null(strstr(text, "tn_tanh                      backward          2"));
}

SUITE(CASE(an_op_derived_with_ops_has_every_order_and_forward_mode),
      CASE(an_order_that_an_op_cannot_give_is_an_error), CASE(a_wrong_derivative_is_caught),
      CASE(an_op_sets_its_own_shape_and_errors), CASE(anomaly_mode_names_the_first_op_to_go_wrong),
      CASE(the_tape_as_graphviz_text), CASE(the_profile_counts_calls_and_bytes_per_op_and_pass))
