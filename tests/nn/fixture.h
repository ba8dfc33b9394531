/* Comparing with what PyTorch computed, which make_fixtures.py wrote down. */
#ifndef TN_TESTS_NN_FIXTURE_H
#define TN_TESTS_NN_FIXTURE_H

#include "support/check.h"

enum { TRAJECTORY = 20, MOST_ENTRIES = 96 };

/* One case, which is run in f64 and in f32 on each instruction set. */
typedef struct {
    const char *file, *name;
    size_t count;
    char names[MOST_ENTRIES][64];
    tn_tensor entries[MOST_ENTRIES];

    int level;
    tn_scope scope;
    tn_dtype dtype;
    tn_model *model; /* holds the case's data as "data.x" and so on */
    int outputs;     /* that have been checked */
    tn_optimizer *sgd;
    double losses[TRAJECTORY];
} fixture;

/* Moves on to the next dtype or instruction set, with a new model. */
bool next_variant(fixture *run);

/* Loads PyTorch's state_dict, which must have the same names and shapes as the model. */
void load_start(fixture *run);

tn_tensor data_of(const fixture *run, const char *name);

/* Compares the losses so far, and each tensor whose end PyTorch wrote down. */
void check_trajectory(const fixture *run);

/* Checks values, first and second derivatives, 20 steps of training and evaluation mode, taking a
 * fresh output for each. Returns whether it wants another. */
bool check_output(fixture *run, tn_tensor output);

#define MODEL run.model
#define DATA(name) data_of(&run, #name)

/* `setup` may add a layer called "layer" to MODEL, and `output` uses it as `layer`. */
#define MATCH(fixture_file, case_name, setup, output)                                    \
    for (fixture run = {.file = fixture_file, .name = case_name}; next_variant(&run);) { \
        __attribute__((unused)) const tn_layer *layer = setup;                           \
        load_start(&run);                                                                \
        while (check_output(&run, output))                                               \
            ;                                                                            \
    }

#endif
