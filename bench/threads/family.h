/* Numbered cases of work that a program repeats, a scope at a time. */
#ifndef TN_BENCH_FAMILY_H
#define TN_BENCH_FAMILY_H

#include "measure.h"

typedef struct {
    char text[80];
} label;

typedef struct {
    const char *name;
    int count;
    label (*start)(tn_context *cx, int number); /* makes this case the current one */
    void (*run)(void);                          /* the current case, inside a scope */
} family;

extern const family sequences;
extern const family drawn_networks;

#endif
