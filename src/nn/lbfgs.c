/* L-BFGS (Liu and Nocedal, 1989), on all the parameters as one vector of f64. */
#include "grad/parameter.h"
#include "nn/common.h"
#include "nn/line_search.h"
#include "nn/optimizer.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* What lasts from step to step. */
typedef struct {
    int64_t iterations;
    int64_t pairs; /* ever stored; the ring holds the last `history` of them */
    double length; /* of the last move, in units of `direction` */
    double scale;  /* of the inverse Hessian before the pairs correct it */
    /* The direction, the gradient before the last move, and then the ring. A pair is a move, the
     * change of the gradient over it, and 1 / their product. */
    double vectors[];
} lbfgs_state;

typedef struct {
    tn_optimizer *opt;
    const tn_lbfgs_options *options;
    const tn_training_kernels *kernels;
    tn_objective *objective;
    void *user;
    int64_t count; /* of a vector's elements */
    int evaluations;
    lbfgs_state *state;
    double *direction, *earlier_gradient;
    double *start, *origin, *point, *gradients, *factors;
} lbfgs_step;

enum { WORK_VECTORS = 3 + TN_TRIAL_GRADIENTS };

static int64_t element_count(const tn_optimizer *opt) {
    int64_t count = 0;
    for (size_t i = 0; i < opt->count; i++)
        count += opt->slots[i].count;
    return count;
}

static size_t state_bytes(int64_t count, int64_t pairs) {
    double bytes = (double)(2 * count + 1) * (double)(pairs + 1) * sizeof(double);
    return bytes < 0x1p52 ? sizeof(lbfgs_state) + (size_t)bytes : SIZE_MAX;
}

static double *pair_at(const lbfgs_step *step, int64_t number) {
    return step->earlier_gradient + step->count +
           number % step->options->history * (2 * step->count + 1);
}

static double dot(const lbfgs_step *step, const double *a, const double *b) {
    return step->kernels->inner_product(a, b, step->count);
}

static void copy_vector(const lbfgs_step *step, double *to, const double *from) {
    memcpy(to, from, (size_t)step->count * sizeof *to);
}

static double largest_magnitude(const lbfgs_step *step, const double *vector) {
    double largest = 0;
    for (int64_t i = 0; i < step->count; i++)
        largest = fabs(vector[i]) > largest ? fabs(vector[i]) : largest;
    return largest;
}

typedef enum { READ_WEIGHTS, WRITE_WEIGHTS, TAKE_GRADIENTS } exchange_kind;

static void exchange(const lbfgs_step *step, exchange_kind kind, double *vector) {
    const tn_optimizer *opt = step->opt;
    const tn_kernels *kernels = opt->cx->rt.kernels;
    for (size_t i = 0; i < opt->count; vector += opt->slots[i++].count) {
        tn_node *param = opt->params[i].node;
        int64_t count = opt->slots[i].count;
        if (!tn_is_usable(opt->cx, opt->params[i]))
            continue;
        tn_dtype dtype = tn_real_dtype(param->array.dtype);
        const tn_node *source = kind == TAKE_GRADIENTS ? param->gradient : param;
        if (kind == WRITE_WEIGHTS && param->tracked) {
            tn_caster(kernels, dtype, TN_F64)(param->array.data, vector, count);
            param->storage->version++;
        } else if (kind != WRITE_WEIGHTS && source) {
            tn_caster(kernels, TN_F64, dtype)(vector, source->array.data, count);
        } else if (kind == TAKE_GRADIENTS) {
            memset(vector, 0, (size_t)count * sizeof *vector);
        }
        if (kind == TAKE_GRADIENTS)
            tn_clear_gradient(param);
    }
}

static double *gradient_at(const lbfgs_step *step, tn_trial trial) {
    return step->gradients + trial.gradient * step->count;
}

static void move_to(const lbfgs_step *step, double length) {
    copy_vector(step, step->point, step->origin);
    step->kernels->add_scaled(step->point, step->direction, length, step->count);
    exchange(step, WRITE_WEIGHTS, step->point);
}

/* At the weights as they are. */
static bool evaluate(lbfgs_step *step, tn_trial *trial) {
    trial->loss = tn_evaluate(step->opt, step->objective, step->user);
    exchange(step, TAKE_GRADIENTS, gradient_at(step, *trial));
    step->evaluations++;
    return step->opt->cx->rt.status == TN_OK;
}

static bool evaluate_on_line(void *user, tn_trial *trial) {
    lbfgs_step *step = user;
    move_to(step, trial->length);
    bool succeeded = evaluate(step, trial);
    trial->slope = dot(step, gradient_at(step, *trial), step->direction);
    return succeeded;
}

/* Whether the step should go on from a point. */
static bool is_steep(const lbfgs_step *step, tn_trial here) {
    tn_runtime *rt = &step->opt->cx->rt;
    const double *gradient = gradient_at(step, here);
    if (rt->status)
        return false;
    if (rt->kernels->lanes[TN_F64]->all_finite(gradient, step->count))
        return largest_magnitude(step, gradient) > step->options->gradient_tolerance;
    if (step->opt->checks_finite)
        tn_raise(rt, TN_ERROR_NOT_FINITE,
                 "the gradient holds NaN or infinity, so no weight was changed; try the line "
                 "search or a lower rate");
    return rt->status == TN_OK;
}

/* Keeps the last move if the loss curved upwards along it. */
static void remember_move(const lbfgs_step *step, const double *gradient) {
    lbfgs_state *state = step->state;
    double *change = step->point;
    copy_vector(step, change, gradient);
    step->kernels->add_scaled(change, step->earlier_gradient, -1, step->count);
    double curvature = state->length * dot(step, change, step->direction);
    if (!(curvature > 1e-10))
        return;
    double *pair = pair_at(step, state->pairs++);
    for (int64_t i = 0; i < step->count; i++)
        pair[i] = state->length * step->direction[i];
    copy_vector(step, pair + step->count, change);
    pair[2 * step->count] = 1 / curvature;
    state->scale = curvature / dot(step, change, change);
}

/* The two-loop recursion. */
static void find_direction(const lbfgs_step *step, const double *gradient) {
    const int64_t count = step->count;
    const int64_t last = step->state->pairs;
    const int64_t first = tn_larger(last - step->options->history, 0);
    double *direction = step->direction;
    for (int64_t i = 0; i < count; i++)
        direction[i] = -gradient[i];
    for (int64_t number = last - 1; number >= first; number--) {
        const double *pair = pair_at(step, number);
        step->factors[number - first] = dot(step, pair, direction) * pair[2 * count];
        step->kernels->add_scaled(direction, pair + count, -step->factors[number - first], count);
    }
    for (int64_t i = 0; i < count; i++)
        direction[i] *= step->state->scale;
    for (int64_t number = first; number < last; number++) {
        const double *pair = pair_at(step, number);
        double excess = dot(step, pair + count, direction) * pair[2 * count];
        step->kernels->add_scaled(direction, pair, step->factors[number - first] - excess, count);
    }
}

/* Sets the direction and the length to try, and returns the slope along it. */
static double aim(const lbfgs_step *step, const double *gradient) {
    lbfgs_state *state = step->state;
    if (state->iterations > 0)
        remember_move(step, gradient);
    find_direction(step, gradient);
    copy_vector(step, step->earlier_gradient, gradient);
    double total = 0;
    for (int64_t i = 0; state->iterations == 0 && i < step->count; i++)
        total += fabs(gradient[i]);
    state->length = step->opt->rate / fmax(total, 1);
    state->iterations++;
    return dot(step, gradient, step->direction);
}

static double iterate(lbfgs_step *step) {
    const tn_lbfgs_options *options = step->options;
    lbfgs_state *state = step->state;
    int64_t evaluations =
        options->evaluations ? options->evaluations : options->iterations * INT64_C(5) / 4;
    tn_trial here = {0};
    evaluate(step, &here);
    double first_loss = here.loss;
    bool goes_on = is_steep(step, here);
    for (int iteration = 1; goes_on; iteration++) {
        double earlier_loss = here.loss;
        here.length = 0;
        here.slope = aim(step, gradient_at(step, here));
        if (here.slope > -options->change_tolerance)
            break;
        exchange(step, READ_WEIGHTS, step->origin);
        if (options->line_search) {
            tn_line line = {evaluate_on_line, step,
                            (int)tn_lesser(evaluations - step->evaluations, INT32_MAX),
                            1e-9 / largest_magnitude(step, step->direction)};
            here = tn_search_line(&line, here, state->length);
            state->length = here.length;
        }
        move_to(step, state->length);
        if (!options->line_search && iteration < options->iterations)
            evaluate(step, &here);
        goes_on = is_steep(step, here) && iteration < options->iterations &&
                  step->evaluations < evaluations &&
                  !(state->length * largest_magnitude(step, step->direction) <=
                    options->change_tolerance) &&
                  !(fabs(here.loss - earlier_loss) < options->change_tolerance);
    }
    return first_loss;
}

static double minimize(tn_optimizer *opt, tn_objective *objective, void *user) {
    tn_runtime *rt = &opt->cx->rt;
    lbfgs_state *state = opt->extra;
    const tn_lbfgs_options *options = &opt->method.options.lbfgs;
    int64_t count = element_count(opt);
    size_t used_bytes = state_bytes(count, tn_lesser(state->pairs, options->history));
    size_t work_count = (size_t)(WORK_VECTORS * count + options->history);
    /* Room for the whole state, so that every step asks for the same sizes. */
    size_t bytes = work_count * sizeof(double) + opt->extra_bytes;
    double *work = tn_allocate(rt, bytes);
    if (!work)
        return NAN;
    lbfgs_step step = {.opt = opt,
                       .options = options,
                       .kernels = tn_training(opt->cx, TN_F64),
                       .objective = objective,
                       .user = user,
                       .count = count,
                       .state = state,
                       .direction = state->vectors,
                       .earlier_gradient = state->vectors + count,
                       .start = work,
                       .origin = work + count,
                       .point = work + 2 * count,
                       .gradients = work + 3 * count,
                       .factors = work + WORK_VECTORS * count};
    memcpy(work + work_count, state, used_bytes);
    for (size_t i = 0; i < opt->count; i++)
        tn_clear_gradient(opt->params[i].node);
    exchange(&step, READ_WEIGHTS, step.start);
    double loss = iterate(&step);
    if (rt->status) {
        exchange(&step, WRITE_WEIGHTS, step.start);
        memset(state, 0, opt->extra_bytes);
        memcpy(state, work + work_count, used_bytes);
    }
    opt->steps += rt->status == TN_OK;
    tn_release(rt, work, bytes);
    return loss;
}

static void list_state(tn_optimizer *opt) {
    lbfgs_state *state = opt->extra;
    int64_t count = element_count(opt);
    const tn_shape ring = TN_SHAPE(opt->method.options.lbfgs.history, 2 * count + 1);
    const struct {
        const char *name;
        tn_field field;
    } entries[] = {
        {"iterations", {{.data = &state->iterations, .dtype = TN_I64}, 0x1p62}},
        {"pairs", {{.data = &state->pairs, .dtype = TN_I64}, 0x1p62}},
        {"length", {{.data = &state->length, .dtype = TN_F64}, DBL_MAX}},
        {"scale", {{.data = &state->scale, .dtype = TN_F64}, DBL_MAX}},
        {"direction", {tn_dense_array(state->vectors, TN_F64, &TN_SHAPE(count)), 0}},
        {"gradient", {tn_dense_array(state->vectors + count, TN_F64, &TN_SHAPE(count)), 0}},
        {"history", {tn_dense_array(state->vectors + 2 * count, TN_F64, &ring), 0}},
    };
    for (size_t i = 0; i < TN_LENGTH(entries); i++)
        tn_fields_add(opt->cx, &opt->fields, &entries[i].field, "%s%s", opt->method.prefix,
                      entries[i].name);
}

static bool check(tn_context *cx, const tn_method *method) {
    const tn_lbfgs_options *options = &method->options.lbfgs;
    return tn_check_count(cx, "iterations", options->iterations, 1) &&
           tn_check_count(cx, "evaluations", options->evaluations, 0) &&
           tn_check_count(cx, "history", options->history, 1) &&
           tn_check_setting(cx, "gradient_tolerance", options->gradient_tolerance,
                            TN_NOT_NEGATIVE) &&
           tn_check_setting(cx, "change_tolerance", options->change_tolerance, TN_NOT_NEGATIVE);
}

static tn_optimizer *create(const char *name, const tn_tensor *params, size_t count, double rate,
                            const tn_lbfgs_options *options) {
    tn_method method = {.prefix = "lbfgs.",
                        .check = check,
                        .minimize = minimize,
                        .list_extra = list_state,
                        .options.lbfgs = options ? *options : TN_LBFGS_DEFAULTS};
    tn_optimizer *opt = tn_optimizer_new(name, &method, params, count, rate);
    if (!opt)
        return NULL;
    opt->extra_bytes = state_bytes(element_count(opt), method.options.lbfgs.history);
    opt->extra = tn_allocate(&opt->cx->rt, opt->extra_bytes);
    if (!opt->extra) {
        tn_optimizer_free(opt);
        return NULL;
    }
    memset(opt->extra, 0, opt->extra_bytes);
    ((lbfgs_state *)opt->extra)->scale = 1;
    return opt;
}

tn_optimizer *tn_lbfgs(const tn_tensor *params, size_t count, double rate) {
    return create(__func__, params, count, rate, NULL);
}

tn_optimizer *tn_lbfgs_with(const tn_tensor *params, size_t count, double rate,
                            const tn_lbfgs_options *options) {
    return create(__func__, params, count, rate, options);
}
