/* Finding a step length that meets the strong Wolfe conditions. */
#ifndef TN_NN_LINE_SEARCH_H
#define TN_NN_LINE_SEARCH_H

#include <stdbool.h>

/* A point on the line. */
typedef struct {
    double length;
    double loss;
    double slope; /* of the loss along the line */
    int gradient; /* which of TN_TRIAL_GRADIENTS buffers holds the gradient there */
} tn_trial;

#define TN_TRIAL_GRADIENTS 3

typedef struct {
    /* Sets the loss, the slope and the gradient for trial->length. False ends the search. */
    bool (*evaluate)(void *user, tn_trial *trial);
    void *user;
    int budget;      /* evaluations after the first */
    double shortest; /* a bracket that is not worth narrowing */
} tn_line;

/* The best point found, searching from `origin` with `length` as the first guess. */
tn_trial tn_search_line(const tn_line *line, tn_trial origin, double length);

#endif
