/* All that a GRU or an LSTM does in one time step besides its matrix products. */
#ifndef TN_KERNELS_LANE_TRAINING_GATES_H
#define TN_KERNELS_LANE_TRAINING_GATES_H

#include "kernels/lane/maths.h"
#include "kernels/lane/training/tuning.h"
#include "kernels/lane/training/update.h"

INLINE_IF_TUNED vec gate_of(vec a) {
    return logistic(a);
}

INLINE_IF_TUNED vec squash(vec a) {
    return hyperbolic_tangent(a);
}

/* One vector of units in one row. */
typedef struct {
    int64_t width, row, unit, count;
} unit_place;

/* In rows of `blocks` blocks. */
TN_INLINE vec get_units(const void *rows, int blocks, int block, unit_place at) {
    return load_some((const scalar *)rows + (at.row * blocks + block) * at.width + at.unit,
                     at.count);
}

TN_INLINE void put_units(void *rows, int blocks, int block, unit_place at, vec value) {
    store_some((scalar *)rows + (at.row * blocks + block) * at.width + at.unit, value, at.count);
}

TN_INLINE vec both_products(const tn_gating *step, int gates, int gate, unit_place at) {
    return get_units(step->from_input, gates, gate, at) +
           get_units(step->from_hidden, gates, gate, at);
}

TN_INLINE void save_units(const tn_gating *step, unit_place at, const vec *values, int count) {
    UNROLL
    for (int block = 0; block < count; block++)
        if (step->saved)
            put_units(step->saved, TN_SAVED_BLOCKS, block, at, values[block]);
}

TN_INLINE vec saved_units(const tn_gating *step, int block, unit_place at) {
    return get_units(step->saved, TN_SAVED_BLOCKS, block, at);
}

TN_INLINE vec hidden_gradient(const tn_gating *step, unit_place at) {
    return get_units(step->after, 1, 0, at) + flushed(get_units(step->before, 1, 0, at));
}

TN_INLINE void gru_units(const tn_gating *step, unit_place at) {
    vec reset = gate_of(both_products(step, 3, 0, at));
    vec keep = gate_of(both_products(step, 3, 1, at));
    vec recalled = get_units(step->from_hidden, 3, 2, at);
    vec fresh = squash(multiply_add(reset, recalled, get_units(step->from_input, 3, 2, at)));
    vec gap = get_units(step->before, 1, 0, at) - fresh;
    put_units(step->after, 1, 0, at, multiply_add(keep, gap, fresh));
    save_units(step, at, (const vec[]){reset, keep, recalled, fresh, gap}, 5);
}

TN_INLINE void gru_slope_units(const tn_gating *step, unit_place at) {
    vec reset = saved_units(step, 0, at);
    vec keep = saved_units(step, 1, at);
    vec fresh = saved_units(step, 3, at);
    vec hidden = hidden_gradient(step, at);
    vec into_fresh = hidden * (1 - keep) * multiply_add(-fresh, fresh, splat(1));
    const vec gates[] = {into_fresh * saved_units(step, 2, at) * reset * (1 - reset),
                         hidden * saved_units(step, 4, at) * keep * (1 - keep), into_fresh};
    UNROLL
    for (int gate = 0; gate < 3; gate++) {
        put_units(step->from_input, 3, gate, at, gates[gate]);
        put_units(step->from_hidden, 3, gate, at, gate == 2 ? into_fresh * reset : gates[gate]);
    }
    put_units(step->before, 1, 0, at, hidden * keep);
}

TN_INLINE void lstm_units(const tn_gating *step, unit_place at) {
    vec admit = gate_of(both_products(step, 4, 0, at));
    vec keep = gate_of(both_products(step, 4, 1, at));
    vec fresh = squash(both_products(step, 4, 2, at));
    vec show = gate_of(both_products(step, 4, 3, at));
    vec kept = keep * get_units(step->cell, 1, 0, at);
    vec cell = multiply_add(admit, fresh, kept);
    vec squashed = squash(cell);
    put_units(step->cell, 1, 0, at, cell);
    put_units(step->after, 1, 0, at, show * squashed);
    save_units(step, at, (const vec[]){admit, keep, fresh, show, kept, squashed}, 6);
}

/* Both products have the same gradient, so only `from_input` is set. */
TN_INLINE void lstm_slope_units(const tn_gating *step, unit_place at) {
    vec admit = saved_units(step, 0, at);
    vec keep = saved_units(step, 1, at);
    vec fresh = saved_units(step, 2, at);
    vec show = saved_units(step, 3, at);
    vec squashed = saved_units(step, 5, at);
    vec shown = hidden_gradient(step, at) * show;
    vec cell = multiply_add(shown, multiply_add(-squashed, squashed, splat(1)),
                            get_units(step->cell, 1, 0, at));
    put_units(step->from_input, 4, 0, at, cell * fresh * admit * (1 - admit));
    put_units(step->from_input, 4, 1, at, cell * saved_units(step, 4, at) * (1 - keep));
    put_units(step->from_input, 4, 2, at, cell * admit * multiply_add(-fresh, fresh, splat(1)));
    put_units(step->from_input, 4, 3, at, shown * squashed * (1 - show));
    put_units(step->cell, 1, 0, at, flushed(cell * keep));
    put_units(step->before, 1, 0, at, splat(0));
}

#define DEFINE_GATING(name)                                                                    \
    static void name(const tn_gating *given, tn_range rows) {                                  \
        const tn_gating step = *given;                                                         \
        for (int64_t row = rows.start; row < rows.stop; row++)                                 \
            EACH_VECTOR(step.width, name##_units(&step, (unit_place){step.width, row, i, n})); \
    }

DEFINE_GATING(gru)
DEFINE_GATING(gru_slope)
DEFINE_GATING(lstm)
DEFINE_GATING(lstm_slope)

#endif
