/* mlp_train: trains a multilayer perceptron on a table. docs/mlp_train.md is its manual.
 * Everything it makes lives in one context, and any failure ends the program. */
#ifndef MLP_TRAIN_H
#define MLP_TRAIN_H

#include <stdio.h>
#include <tensor/io.h>

/* --- support.c */

extern tn_context *cx;

_Noreturn void die(const char *format, ...) TN_PRINTF(1, 2);

/* Dies if the context has an error. */
void check(void);

/* Zeroed memory, and a row-major tensor's elements. Both last as long as the open scope. */
void *allocate(int64_t count, size_t size);
void *elements(tn_tensor t);
char *formatted(const char *format, ...) TN_PRINTF(1, 2);

/* A short copy of a user's text that is valid UTF-8 and free of control characters. */
const char *shown(const char *text);

/* --- settings.c */

/* A model stores the options before STORED_OPTIONS; those before FIXED_OPTIONS cannot change. */
typedef enum {
    HIDDEN,
    BATCH,
    RATE,
    OPTIMIZER,
    SEED,
    TEST,
    VALIDATION,
    FIXED_OPTIONS,
    EPOCHS = FIXED_OPTIONS,
    PATIENCE,
    SEPARATOR,
    DECIMAL,
    HEADER_LINE,
    STORED_OPTIONS,
    TARGET = STORED_OPTIONS,
    TASK,
    IGNORE,
    TEXT,
    SAVE,
    RESUME,
    PREDICT,
    OUTPUT,
    PLOT,
    OPTIONS
} option;

/* Returns the path of the data. */
const char *parse_arguments(int argc, char **argv);
const char *option_name(option which);

/* What was given, or else the default, or else NULL. */
const char *setting(option which);
double number_setting(option which);
int64_t whole_setting(option which);

/* Every value given for a repeatable option, ending with NULL. */
const char *const *settings_given(option which);
void adopt_settings(const tn_archive *saved);

enum { MOST_LAYERS = 32 };
int hidden_sizes(int64_t sizes[MOST_LAYERS]);

/* --- columns.c and encode.c */

typedef enum { NUMBERS, LABELS, IGNORED } treatment;

typedef struct {
    const char *name;
    treatment kind;
    double mean, deviation;
    int64_t label_count;
    const char **labels; /* in strcmp's order; "" stands for a missing cell */
} column;

/* How a table becomes tensors. The target comes first. */
typedef struct {
    column *columns;
    int64_t count;
} schema;

typedef struct {
    int64_t *rows; /* of the table */
    int64_t count;
} selection;

/* Reads the table, with the labelled and ignored columns of `known`, if any, as text. */
tn_table *open_table(const char *path, const schema *known);
int64_t find_column(const tn_table *table, const char *name);
const double *cells_of(const tn_table *table, int64_t index);
int compare_labels(const void *left, const void *right);

/* Decides from the training rows what to do with each column, and reports it. */
schema fit_schema(const tn_table *table, int64_t target, selection training);

int64_t encoded_width(const column *input);
int64_t input_width(const schema *layout);

/* An f32 matrix; for the target, i64 classes or a standardised f32 column. */
tn_tensor encode_inputs(const schema *layout, const tn_table *table, selection rows, FILE *notes);
tn_tensor encode_target(const column *target, const tn_table *table, selection rows);

/* --- model.c */

typedef struct {
    schema layout;
    size_t count;                       /* of tensors: a weight and a bias per layer */
    tn_tensor current[2 * MOST_LAYERS]; /* being trained */
    tn_tensor best[2 * MOST_LAYERS];    /* at the lowest validation loss */
    tn_optimizer *optimizer;
    int64_t epochs;       /* finished */
    int64_t rows_done;    /* of the epoch under way */
    int64_t best_epoch;   /* counting from 1 */
    int64_t fingerprint;  /* of the encoded data */
    double loss_sum;      /* over `rows_done` */
    double (*history)[2]; /* each epoch's training and validation loss */
} model;

void build_network(model *net);
tn_tensor forward(const model *net, const tn_tensor *weights, tn_tensor inputs);

/* The outputs for any number of rows, off the tape. */
tn_tensor infer(const model *net, const tn_tensor *weights, tn_tensor inputs);
void save_model(model *net, const char *path);
void load_model(model *net, const char *path);

/* --- train.c */

typedef struct {
    tn_tensor inputs, targets;
} dataset;

/* Returns the signal that interrupted it, or 0. */
int train(model *net, dataset training, dataset validation);

/* --- output.c */

void report_test(const model *net, dataset test);
void write_plot(const model *net, const char *path);
void write_predictions(const model *net, const tn_table *table, tn_tensor inputs, const char *path);

#endif
