/* The command line. Values stay text, which is also how a saved model keeps them. */
#include "mlp_train.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *argument, *fallback, *help;
    double least, most; /* of a number; both 0 for text */
} options[OPTIONS] = {
    [HIDDEN] = {"hidden", "N,N,...", "64,64", "sizes of the hidden layers, or none", 0, 0},
    [BATCH] = {"batch", "N", "32", "rows per step", 1, 1e9},
    [RATE] = {"rate", "X", "0.002", "learning rate", 1e-12, 1e3},
    [OPTIMIZER] = {"optimizer", "NAME", "adamw", "adamw, adam, rmsprop or sgd", 0, 0},
    [SEED] = {"seed", "N", "0", "decides the split, the first weights and the order", 0, 1e15},
    [TEST] = {"test", "X", "0.2", "share of the rows held out for the final score", 0.001, 0.9},
    [VALIDATION] = {"validation", "X", "0.15", "share of the rows for early stopping", 0.001, 0.9},
    [EPOCHS] = {"epochs", "N", "200", "passes over the data, at most", 1, 1e6},
    [PATIENCE] = {"patience", "N", "20", "epochs without progress to stop after; 0: never", 0, 1e6},
    [SEPARATOR] = {"separator", "CHAR", NULL, "between cells; a tab is written tab", 0, 0},
    [DECIMAL] = {"decimal", "CHAR", NULL, "the decimal mark: . or ,", 0, 0},
    [HEADER_LINE] = {"header-line", "N", NULL, "the line of the column names; 0: none", 0, 1e9},
    [TARGET] = {"target", "COLUMN", NULL, "the column to predict", 0, 0},
    [TASK] = {"task", "NAME", NULL, "classification or regression, whatever the target is", 0, 0},
    [IGNORE] = {"ignore", "COLUMN", NULL, "leave a column out; may be repeated", 0, 0},
    [TEXT] = {"text", "COLUMN", NULL, "name a text column, such as postcodes; may be repeated", 0,
              0},
    [SAVE] = {"save", "MODEL", NULL, "save the model at the end, or on Ctrl-C", 0, 0},
    [RESUME] = {"resume", "MODEL", NULL, "go on training a model on the same data", 0, 0},
    [PREDICT] = {"predict", "MODEL", NULL, "predict for the rows of DATA, as CSV", 0, 0},
    [OUTPUT] = {"output", "FILE", NULL, "write the predictions here", 0, 0},
    [PLOT] = {"plot", "FILE", NULL, "draw the loss curves as SVG", 0, 0},
};

static const char **given[OPTIONS];
static int given_count[OPTIONS];

static _Noreturn void show_help(void) {
    puts("usage: mlp_train DATA --target COLUMN [OPTION...]\n"
         "       mlp_train DATA --resume MODEL [OPTION...]\n"
         "       mlp_train DATA --predict MODEL [--output FILE]\n\n"
         "Trains a multilayer perceptron on a CSV or TSV file. A target of text means\n"
         "classification, and one of numbers regression.\n");
    for (int i = 0; i < OPTIONS; i++)
        printf("  --%-18s %s%s\n", formatted("%s %s", options[i].name, options[i].argument),
               options[i].help, options[i].fallback ? formatted(" (%s)", options[i].fallback) : "");
    exit(0);
}

const char *option_name(option which) {
    return options[which].name;
}

const char *setting(option which) {
    return given_count[which] ? given[which][given_count[which] - 1] : options[which].fallback;
}

const char *const *settings_given(option which) {
    return given[which];
}

double number_setting(option which) {
    char *end;
    double value = strtod(setting(which), &end);
    bool whole = strcmp(options[which].argument, "N") == 0;
    if (*end || end == setting(which) || !(value >= options[which].least) ||
        value > options[which].most || (whole && value != floor(value)))
        die("--%s takes a %snumber from %.15g to %.15g, not \"%s\"", options[which].name,
            whole ? "whole " : "", options[which].least, options[which].most,
            shown(setting(which)));
    return value;
}

int64_t whole_setting(option which) {
    return (int64_t)number_setting(which);
}

int hidden_sizes(int64_t sizes[MOST_LAYERS]) {
    const char *next = setting(HIDDEN);
    if (strcmp(next, "none") == 0)
        return 0;
    for (int count = 0; count + 1 < MOST_LAYERS;) {
        char *end;
        sizes[count] = strtoll(next, &end, 10);
        if (sizes[count] < 1 || sizes[count++] > 65536 || (*end && *end != ','))
            break;
        if (!*end)
            return count;
        next = end + 1;
    }
    die("--hidden takes up to %d sizes from 1 to 65536, such as 128,64, or none", MOST_LAYERS - 1);
}

static void check_combination(void) {
    const char *task = setting(TASK);
    if (task && strcmp(task, "classification") != 0 && strcmp(task, "regression") != 0)
        die("--task is classification or regression, not \"%s\"", shown(task));
    if (setting(OUTPUT) && !setting(PREDICT))
        die("--output goes with --predict; to keep a model, use --save");
    for (option i = 0; i < OPTIONS; i++) {
        bool reads = i == SEPARATOR || i == DECIMAL || i == HEADER_LINE || i == IGNORE;
        if (given_count[i] && setting(PREDICT) && !reads && i != PREDICT && i != OUTPUT)
            die("--%s does not go with --predict", options[i].name);
        if (given_count[i] && options[i].most)
            number_setting(i);
    }
}

const char *parse_arguments(int argc, char **argv) {
    enum { FIRST_CODE = 256 };
    struct option known[OPTIONS + 2] = {[OPTIONS] = {"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < OPTIONS; i++) {
        known[i] = (struct option){options[i].name, required_argument, NULL, FIRST_CODE + i};
        given[i] = allocate(argc + 1, sizeof *given[i]);
    }
    for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (code == 'h')
            show_help();
        if (code < FIRST_CODE)
            die("see --help");
        given[code - FIRST_CODE][given_count[code - FIRST_CODE]++] = optarg;
    }
    if (optind + 1 != argc)
        die("give one data file, as in: mlp_train DATA --target COLUMN (see --help)");
    check_combination();
    return argv[optind];
}

void adopt_settings(const tn_archive *saved) {
    for (option i = 0; i < (setting(PREDICT) ? FIXED_OPTIONS : STORED_OPTIONS); i++) {
        const char *stored = tn_archive_metadata(saved, options[i].name);
        if (!stored || (given_count[i] && i >= FIXED_OPTIONS))
            continue;
        if (!given_count[i])
            given[i][given_count[i]++] = formatted("%s", stored);
        if (options[i].most ? number_setting(i) != strtod(stored, NULL)
                            : strcmp(setting(i), stored) != 0)
            die("the model was trained with --%s %s, which cannot change", options[i].name,
                shown(stored));
    }
}
