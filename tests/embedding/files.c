/* Running out of memory at every moment of a run that trains, saves and loads. */
#include "support/check.h"

#include <stdlib.h>
#include <tensor/model_io.h>
#include <unistd.h>

enum { WIDTH = 520, STAGES = 5 };

typedef struct {
    tn_context *cx;
    const char *path;
    tn_model *model;
    tn_layer *network;
    tn_optimizer *adam;
} run;

static void build(run *r) {
    tn_optimizer_free(r->adam);
    tn_model_free(r->model);
    tn_seed(r->cx, 1);
    r->model = tn_model_new(r->cx, TN_F32);
    r->network = tn_mlp_layer(r->model, "net", (const int64_t[]){WIDTH, 30, 20, 3}, 4, TN_FN_TANH);
    tn_named params = tn_model_parameters(r->model);
    r->adam = tn_adam(params.tensors, params.count, 0.01);
}

static void train(run *r) {
    tn_tensor x = tn_eye(r->cx, TN_F32, WIDTH, WIDTH);
    tn_minimize(r->adam, tn_cross_entropy(tn_forward(r->network, x),
                                          tn_ones(r->cx, TN_U8, TN_SHAPE(WIDTH))));
}

static void save(run *r) {
    tn_save_model(r->model, r->path);
}

static void load(run *r) {
    tn_load_model(r->model, r->path);
}

/* A sum that any change to a weight disturbs. It takes no memory from the context. */
static double fingerprint(const run *r) {
    double sum = 0;
    tn_named params = tn_model_parameters(r->model);
    for (size_t i = 0; i < params.count; i++) {
        tn_array array;
        assert_int_equal(tn_data(params.tensors[i], &array), TN_OK);
        for (int64_t j = 0; j < tn_size(params.tensors[i]); j++)
            sum += ((const float *)array.data)[j] * (double)(j + 1);
    }
    return sum;
}

/* Each stage starts without idle buffers, so that it has to ask for its own. */
static double run_with_failure(const char *path, allocator_log *log) {
    void (*const stages[STAGES])(run *) = {build, train, save, train, load};
    tn_allocator allocator = logging_allocator(log);
    run r = {.cx = tn_context_new(&allocator), .path = path};
    for (int i = 0; i < STAGES; i++) {
        double before = i > 0 ? fingerprint(&r) : 0;
        tn_trim(r.cx);
        tn_scope scope = tn_scope_begin(r.cx);
        stages[i](&r);
        if (tn_scope_end(scope) == TN_OK)
            continue;
        assert_int_equal(tn_error(r.cx), TN_ERROR_MEMORY);
        assert_int_not_equal(log->fail_from, 0);
        log->fail_from = 0;
        tn_error_clear(r.cx);
        assert_true(i == 0 || fingerprint(&r) == before);
        i--;
    }
    double result = fingerprint(&r);
    tn_context_free(r.cx);
    assert_int_equal(log->fail_from, 0);
    assert_int_equal(log->live_bytes, 0);
    return result;
}

TEST(each_allocation_of_training_saving_and_loading_may_fail) {
    const char *const extensions[] = {".safetensors", ".npz"};
    for (size_t i = 0; i < LENGTH(extensions); i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "starved-%d%s", (int)getpid(), extensions[i]);
        allocator_log whole = {0};
        double expected = run_with_failure(path, &whole);
        assert_true(whole.calls > 20);
        for (size_t call = 2; call <= whole.calls; call++) {
            unlink(path);
            assert_true(run_with_failure(path, &(allocator_log){.fail_from = call}) == expected);
        }
        unlink(path);
    }
}

SUITE(CASE(each_allocation_of_training_saving_and_loading_may_fail))
