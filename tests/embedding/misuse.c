/* Random calls, valid and not, against a model of what each handle should hold. A call must succeed
 * with the model's value exactly when the model says that it is valid. */
#include "support/check.h"

enum { HANDLES = 24, SCOPES = 6, CALLS = 400, MOST_STORAGES = CALLS + 1 };

/* Every tensor is two equal f64 values, so that one number models it. */
typedef struct {
    tn_tensor t;
    int context;
    int storage;
    long born; /* the call that made it, or 0 for an owned one */
    bool alive, view, parameter;
} model_handle;

typedef struct {
    tn_scope scope;
    int context;
    long opened;
    bool open;
} model_scope;

static struct {
    tn_context *contexts[2];
    allocator_log logs[2];
    model_handle handles[HANDLES];
    model_scope scopes[SCOPES];
    double values[MOST_STORAGES];
    bool gone[MOST_STORAGES];
    tn_optimizer *optimizer;
    model_handle optimized;
    int call;
    long outcomes[2];
} world;

static model_handle *any_handle(void) {
    model_handle *h = &world.handles[random_below(HANDLES)];
    for (int tries = 0; tries < 3 && !(h->alive && h->context == 0); tries++)
        h = &world.handles[random_below(HANDLES)];
    return h;
}

static bool usable(const model_handle *h) {
    return h->alive && !world.gone[h->storage];
}

/* Whether either context has an error, which is cleared. */
static bool take_error(void) {
    bool failed = tn_error(world.contexts[0]) || tn_error(world.contexts[1]);
    tn_error_clear(world.contexts[0]);
    tn_error_clear(world.contexts[1]);
    world.outcomes[failed]++;
    return failed;
}

static model_handle *store(tn_tensor t, bool valid, int context, double value) {
    assert_int_equal(tn_is_valid(t), valid);
    take_error();
    model_handle *h = &world.handles[random_below(HANDLES)];
    world.values[world.call] = value;
    *h = (model_handle){t, context, world.call, world.call, valid, false, false};
    return h;
}

static void make_something(void) {
    model_handle a = *any_handle();
    model_handle b = *any_handle();
    double x = world.values[a.storage];
    bool both = usable(&a) && usable(&b) && a.context == b.context;
    int64_t choice = random_below(7);
    if (choice < 2) {
        int context = random_below(6) == 0;
        store(tn_full(world.contexts[context], TN_F64, TN_SHAPE(2), world.call), true, context,
              world.call);
    } else if (choice == 2) {
        store(tn_sub(a.t, b.t), both, a.context, x - world.values[b.storage]);
    } else if (choice == 3) {
        store(tn_mul(a.t, tn_sign(b.t)), both, a.context,
              x * ((world.values[b.storage] > 0) - (world.values[b.storage] < 0)));
    } else if (choice == 4) {
        model_handle *view = store(random_below(2) ? tn_flip(a.t, TN_ALL) : tn_detach(a.t),
                                   usable(&a), a.context, 0);
        view->storage = a.storage;
        view->view = true;
    } else {
        model_handle *owned =
            store(choice == 5 ? tn_keep(a.t) : tn_param(a.t), usable(&a), a.context, x);
        owned->born = 0;
        owned->parameter = choice == 6;
    }
}

static void free_something(void) {
    model_handle *h = any_handle();
    tn_free(h->t);
    assert_false(take_error() && h->alive);
    world.gone[h->storage] |= h->alive && !h->view;
    h->alive = false;
}

static void end_scope(model_scope *s) {
    model_handle *returned = random_below(2) ? any_handle() : NULL;
    bool survives = returned && usable(returned) && returned->context == s->context;
    if (returned)
        assert_int_equal(tn_is_valid(tn_scope_return(s->scope, returned->t)), s->open && survives);
    else
        assert_int_equal(tn_scope_end(s->scope) == TN_OK, s->open);
    take_error();
    for (model_handle *h = world.handles; s->open && h < world.handles + HANDLES; h++)
        h->alive &= h->context != s->context || h->born < s->opened || (survives && h == returned);
    bool was_open = s->open;
    for (model_scope *other = world.scopes; was_open && other < world.scopes + SCOPES; other++)
        other->open &= other->context != s->context || other->opened < s->opened;
}

static void use_a_scope(void) {
    model_scope *s = &world.scopes[random_below(SCOPES)];
    int context = random_below(6) == 0;
    if (s->open || random_below(4) == 0)
        end_scope(s);
    else
        *s = (model_scope){tn_scope_begin(world.contexts[context]), context, world.call, true};
}

/* Whether these succeed depends on the tape too, so the model only follows what they report. */
static void write_or_differentiate(void) {
    model_handle *a = any_handle();
    model_handle *b = any_handle();
    bool both = usable(a) && usable(b) && a->context == b->context;
    int64_t choice = random_below(5);
    if (choice == 0 && tn_assign(a->t, b->t) == TN_OK) {
        assert_true(both);
        world.values[a->storage] = world.values[b->storage];
    } else if (choice == 1) {
        assert_false(tn_backward(tn_sum(a->t, TN_ALL)) == TN_OK && !usable(a));
    } else if (choice == 2) {
        assert_false(tn_is_valid(tn_gradient(tn_sum(tn_square(a->t), TN_ALL), b->t)) && !both);
    } else if (choice == 3) {
        tn_optimizer_free(world.optimizer);
        world.optimizer = tn_adam(&a->t, 1, 0);
        world.optimized = *a;
        assert_int_equal(world.optimizer != NULL, usable(a) && a->parameter);
    } else if (choice == 4) {
        assert_false(tn_minimize(world.optimizer, tn_sum(a->t, TN_ALL)) == TN_OK &&
                     !(usable(a) && usable(&world.optimized)));
    }
    take_error();
}

static void check_every_handle(void) {
    for (const model_handle *h = world.handles; h < world.handles + HANDLES; h++) {
        double values[2] = {0};
        assert_int_equal(tn_read(h->t, TN_F64, values, 2) == TN_OK, usable(h));
        assert_true(!usable(h) ||
                    (values[0] == world.values[h->storage] && values[1] == values[0]));
        tn_error_clear(tn_context_of(h->t));
    }
}

TEST(no_sequence_of_calls_crashes_leaks_or_gives_a_wrong_value) {
    void (*const actions[])(void) = {make_something,        make_something, make_something,
                                     free_something,        use_a_scope,    write_or_differentiate,
                                     write_or_differentiate};
    for (uint64_t seed = 0; seed < (SLOW_BUILD ? 100 : 500); seed++) {
        tn_seed(cx, seed);
        memset(&world, 0, sizeof world);
        for (int i = 0; i < 2; i++) {
            tn_allocator allocator = logging_allocator(&world.logs[i]);
            world.contexts[i] = tn_context_new(&allocator);
        }
        for (world.call = 1; world.call <= CALLS; world.call++) {
            actions[random_below(LENGTH(actions))]();
            check_every_handle();
        }
        assert_true(world.outcomes[false] > 40 && world.outcomes[true] > 20);
        for (int i = 0; i < 2; i++) {
            tn_context_free(world.contexts[i]);
            assert_int_equal(world.logs[i].live_bytes, 0);
        }
    }
}

typedef struct {
    tn_scope scope;
    tn_tensor param;
    tn_optimizer *optimizer;
} wreckage;

static tn_status wreck(wreckage *w) {
    tn_scope_end(w->scope);
    tn_free(w->param);
    tn_optimizer_free(w->optimizer);
    return TN_OK;
}

static tn_status wrecking_hook(void *user, tn_tensor *gradient) {
    (void)gradient;
    return wreck(user);
}

static tn_status wrecking_run(const tn_call *call, const tn_array *output) {
    (void)output;
    return wreck((wreckage *)call->attributes);
}

static tn_status wrecking_function(void *user, const tn_tensor *inputs, size_t count,
                                   tn_tensor *output) {
    wreck(user);
    *output = inputs[count - 1];
    return TN_OK;
}

TEST(callbacks_that_pull_the_rug_get_an_error) {
    static const tn_op op = {.name = "wreck", .run = wrecking_run};
    for (int way = 0; way < 4; way++) {
        wreckage w = {.param = tn_param(VECTOR(TN_F64, 1))};
        w.optimizer = way == 0 ? tn_adam(&w.param, 1, 0.1) : NULL;
        w.scope = tn_scope_begin(cx);
        tn_tensor hidden = tn_exp(w.param);
        tn_set_hook(hidden, wrecking_hook, &w);
        if (way == 0)
            tn_minimize(w.optimizer, tn_square(hidden));
        else if (way == 1)
            tn_apply(&op, &hidden, 1, &w, sizeof w);
        else if (way == 2)
            tn_checkpoint(wrecking_function, &w, &hidden, 1);
        else
            tn_check_gradient(wrecking_function, &w, &hidden, 1, 1e-6);
        assert_int_not_equal(tn_error(cx), TN_OK);
        tn_error_clear(cx);
    }
}

SUITE(CASE(no_sequence_of_calls_crashes_leaks_or_gives_a_wrong_value),
      CASE(callbacks_that_pull_the_rug_get_an_error))
