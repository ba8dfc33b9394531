#include "nn/fixture.h"

#include <stdio.h>
#include <stdlib.h>

static const char *next_word(char **rest) {
    const char *word = strtok_r(NULL, " \n", rest);
    assert_non_null(word);
    return word ? word : "";
}

static tn_tensor parse_tensor(char **rest) {
    const char *kind = next_word(rest);
    tn_shape shape = {.rank = (int)strtol(next_word(rest), NULL, 10)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = strtol(next_word(rest), NULL, 10);
    tn_tensor values = tn_empty(cx, TN_F64, shape);
    tn_array array;
    assert_int_equal(tn_mutable_data(values, &array), TN_OK);
    for (int64_t i = 0; i < tn_size(values); i++)
        ((double *)array.data)[i] = strtod(next_word(rest), NULL);
    return tn_cast(values, kind[0] == 'f' ? TN_F64 : kind[0] == 'i' ? TN_I64 : TN_BOOL);
}

static void read_case(fixture *run) {
    char line[8192];
    (void)snprintf(line, sizeof line, "%s/%s", FIXTURES, run->file);
    FILE *stream = fopen(line, "r");
    assert_non_null(stream);
    while (fgets(line, sizeof line, stream)) {
        char *rest = NULL;
        if (strcmp(strtok_r(line, " ", &rest), run->name) != 0)
            continue;
        assert_true(run->count < MOST_ENTRIES);
        (void)snprintf(run->names[run->count], sizeof run->names[0], "%s", next_word(&rest));
        run->entries[run->count++] = parse_tensor(&rest);
    }
    (void)fclose(stream);
    assert_true(run->count > 0);
}

/* The rest of entry i's name, if it starts with the prefix. */
static const char *after(const fixture *run, size_t i, const char *prefix) {
    return strncmp(run->names[i], prefix, strlen(prefix)) == 0 ? run->names[i] + strlen(prefix)
                                                               : NULL;
}

bool next_variant(fixture *run) {
    if (run->count == 0) {
        print_message("%s\n", run->name);
        read_case(run);
    } else {
        tn_scope_end(run->scope);
    }
    tn_model_free(run->model);
    run->dtype = run->dtype == TN_F64 ? TN_F32 : TN_F64;
    if (run->dtype == TN_F64 && !next_level(&run->level))
        return false;
    run->scope = tn_scope_begin(cx);
    run->model = tn_model_new(cx, run->dtype);
    run->outputs = 0;
    for (size_t i = 0; i < run->count; i++) {
        tn_tensor value = run->entries[i];
        bool real = tn_dtype_of(value) == TN_F64;
        if (after(run, i, "start/data."))
            (real && !after(run, i, "start/data.fixed") ? tn_model_param : tn_model_buffer)(
                run->model, after(run, i, "start/"), real ? tn_cast(value, run->dtype) : value);
    }
    return true;
}

void load_start(fixture *run) {
    const char *names[MOST_ENTRIES];
    size_t count = 0;
    for (; after(run, count, "start/"); count++)
        names[count] = after(run, count, "start/");
    tn_model_restore(run->model, names, run->entries, count);
    assert_ok();
}

tn_tensor data_of(const fixture *run, const char *name) {
    char full[64];
    (void)snprintf(full, sizeof full, "data.%s", name);
    return tn_model_tensor(run->model, full);
}

/* The fixtures have 12 digits. In f32, the sines in the objective turn an error of one unit in the
 * last place of a large gradient into an error of that size in the second derivative. */
static void compare(const fixture *run, const char *prefix, const char *name, tn_tensor found) {
    double tolerance = run->dtype == TN_F64 ? 1e-9 : strcmp(prefix, "bend/") == 0 ? 5e-4 : 5e-5;
    for (size_t i = 0; i < run->count; i++) {
        if (after(run, i, prefix) && strcmp(after(run, i, prefix), name) == 0) {
            assert_close(found, run->entries[i], tolerance);
            return;
        }
    }
    fail_msg("the fixture has no %s%s", prefix, name);
}

static tn_tensor objective(tn_tensor output) {
    tn_tensor phases = tn_arange(cx, TN_F64, 0, (double)tn_size(output), 1);
    return tn_sum(tn_sin(tn_add(tn_reshape(output, TN_SHAPE(-1)), phases)), TN_ALL);
}

/* The fused first derivatives, the recorded ones, theirs in turn, and forward mode. */
static void check_derivatives(const fixture *run, tn_tensor loss) {
    tn_named params = tn_model_parameters(run->model);
    tn_tensor total = tn_zeros(cx, TN_F64, TN_SCALAR);
    tn_backward(loss);
    for (size_t i = 0; i < params.count; i++) {
        tn_tensor slope = tn_gradient(loss, params.tensors[i]);
        compare(run, "slope/", params.names[i], tn_grad(params.tensors[i]));
        compare(run, "slope/", params.names[i], slope);
        total = tn_add(total, objective(slope));
        tn_zero_grad(params.tensors[i]);

        tn_tensor tangent = random_tensor(run->dtype, tn_shape_of(slope));
        tn_tensor change;
        tn_jvp(&params.tensors[i], &tangent, 1, &loss, 1, &change);
        assert_close(change, tn_sum(tn_mul(slope, tangent), TN_ALL),
                     run->dtype == TN_F64 ? 1e-9 : 5e-5);
    }
    for (size_t i = 0; i < params.count; i++)
        compare(run, "bend/", params.names[i], tn_gradient(total, params.tensors[i]));
}

void check_trajectory(const fixture *run) {
    compare(run, "", "losses", tn_from(cx, TN_F64, TN_SHAPE(TRAJECTORY), run->losses));
    for (size_t i = 0; i < run->count; i++)
        if (after(run, i, "end/"))
            compare(run, "end/", after(run, i, "end/"),
                    tn_model_tensor(run->model, after(run, i, "end/")));
}

bool check_output(fixture *run, tn_tensor output) {
    int number = run->outputs++;
    tn_tensor loss = objective(output);
    assert_ok();
    assert_int_equal(tn_dtype_of(output), run->dtype);
    if (number == 0) {
        tn_named params = tn_model_parameters(run->model);
        compare(run, "", "output", output);
        check_derivatives(run, loss);
        run->sgd =
            tn_sgd_with(params.tensors, params.count, 0x1p-10, &(tn_sgd_options){.momentum = 0.5});
    } else if (number <= TRAJECTORY) {
        run->losses[number - 1] = tn_item(loss);
        tn_minimize(run->sgd, loss);
        tn_set_training(run->model, number < TRAJECTORY);
    } else {
        check_trajectory(run);
        compare(run, "", "evaluated", loss);
    }
    return number <= TRAJECTORY;
}
