/* Random tensors. A call that fails leaves the generator as it was. */
#include "core/draw.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <math.h>

void tn_seed(tn_context *cx, uint64_t seed) {
    tn_set_generator_state(cx, (tn_generator){seed, 0});
}

tn_generator tn_generator_state(const tn_context *cx) {
    return cx ? cx->generator : (tn_generator){0};
}

void tn_set_generator_state(tn_context *cx, tn_generator state) {
    if (cx)
        cx->generator = state;
}

static tn_tensor draw(tn_context *cx, tn_dtype dtype, const tn_shape *shape,
                      const tn_distribution *distribution) {
    tn_tensor t = tn_new(cx, dtype, shape);
    if (cx->rt.status == TN_OK)
        tn_core_draw(&cx->rt, &cx->generator, tn_array_of(t), distribution);
    return t;
}

static bool check_float(tn_context *cx, tn_dtype dtype) {
    if (!tn_is_float(dtype))
        tn_raise(&cx->rt, TN_ERROR_DTYPE, "%s is not a float dtype", tn_dtype_name(dtype));
    return tn_is_float(dtype);
}

/* The value of the dtype nearest to `value`, or the next one towards `direction` if that is given.
 */
static double representable(const tn_kernels *kernels, tn_dtype dtype, double value,
                            double direction) {
    const tn_lane *lane = kernels->lanes[dtype];
    _Alignas(8) char narrow[8];
    _Alignas(8) char wide[2][8];
    tn_caster(kernels, dtype, TN_F64)(narrow, &value, 1);
    tn_caster(kernels, lane->dtype, dtype)(wide[0], narrow, 1);
    tn_caster(kernels, lane->dtype, TN_F64)(wide[1], &direction, 1);
    if (direction != 0)
        lane->map[TN_FN_NEXTAFTER](wide[0], (const void *[]){wide[0], wide[1]}, 1, dtype, 0);
    tn_caster(kernels, TN_F64, lane->dtype)(&value, wide[0], 1);
    return value;
}

static tn_tensor uniform(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double low,
                         double high) {
    if (!check_float(cx, dtype))
        return TN_NONE;
    /* Rounding must not carry a value out of the range. */
    const tn_kernels *kernels = cx->rt.kernels;
    double lowest = representable(kernels, dtype, low, 0);
    double highest = representable(kernels, dtype, high, 0);
    if (!(low <= high) || !isfinite(lowest) || !isfinite(highest) ||
        !isfinite(representable(kernels, tn_working_dtype(dtype), high - low, 0)))
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "[%g, %g) is not a range of %s", low, high,
                         tn_dtype_name(dtype));
    if (lowest < highest) {
        lowest = lowest < low ? representable(kernels, dtype, low, INFINITY) : lowest;
        highest = highest >= high ? representable(kernels, dtype, high, -INFINITY) : highest;
    }
    return draw(cx, dtype, shape,
                &(tn_distribution){.kind = TN_DRAW_UNIFORM,
                                   .scale = high - low,
                                   .shift = low,
                                   .lowest = lowest,
                                   .highest = highest});
}

tn_tensor tn_uniform(tn_context *cx, tn_dtype dtype, tn_shape shape, double low, double high) {
    TN_RETURN_IN_CONTEXT(uniform(cx, dtype, &shape, low, high));
}

static tn_tensor normal(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double mean,
                        double deviation) {
    if (!isfinite(mean) || !isfinite(deviation) || deviation < 0)
        return tn_refuse(cx, TN_ERROR_ARGUMENT,
                         "no normal distribution has mean %g and deviation %g", mean, deviation);
    return check_float(cx, dtype)
               ? draw(cx, dtype, shape,
                      &(tn_distribution){.kind = TN_DRAW_NORMAL, .scale = deviation, .shift = mean})
               : TN_NONE;
}

tn_tensor tn_normal(tn_context *cx, tn_dtype dtype, tn_shape shape, double mean, double deviation) {
    TN_RETURN_IN_CONTEXT(normal(cx, dtype, &shape, mean, deviation));
}

static tn_tensor integers(tn_context *cx, tn_dtype dtype, const tn_shape *shape, int64_t low,
                          int64_t high) {
    if (!tn_is_dtype(dtype) || !tn_is_integer(dtype))
        return tn_refuse(cx, TN_ERROR_DTYPE, "%s is not an integer dtype", tn_dtype_name(dtype));
    if (low >= high || low < tn_lowest(dtype) ||
        (high > 0 && (uint64_t)(high - 1) > tn_highest(dtype)))
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "[%" PRId64 ", %" PRId64 ") is not a range of %s",
                         low, high, tn_dtype_name(dtype));
    return draw(cx, dtype, shape,
                &(tn_distribution){.kind = TN_DRAW_INTEGERS,
                                   .first = low,
                                   .choices = (uint64_t)high - (uint64_t)low});
}

tn_tensor tn_integers(tn_context *cx, tn_dtype dtype, tn_shape shape, int64_t low, int64_t high) {
    TN_RETURN_IN_CONTEXT(integers(cx, dtype, &shape, low, high));
}

static tn_tensor bernoulli(tn_context *cx, tn_dtype dtype, const tn_shape *shape,
                           double probability) {
    if (!(probability >= 0 && probability <= 1))
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "%g is not a probability", probability);
    return draw(cx, dtype, shape,
                &(tn_distribution){.kind = TN_DRAW_BERNOULLI, .shift = probability});
}

tn_tensor tn_bernoulli(tn_context *cx, tn_dtype dtype, tn_shape shape, double probability) {
    TN_RETURN_IN_CONTEXT(bernoulli(cx, dtype, &shape, probability));
}

static tn_tensor permutation(tn_context *cx, int64_t count) {
    tn_tensor t = tn_new(cx, TN_I64, &TN_SHAPE(count));
    if (cx->rt.status == TN_OK)
        tn_core_permutation(&cx->rt, &cx->generator, tn_array_of(t)->data, count);
    return t;
}

tn_tensor tn_permutation(tn_context *cx, int64_t count) {
    TN_RETURN_IN_CONTEXT(permutation(cx, count));
}
