/* Timing on a noisy machine: contenders take short turns, and medians are compared. */
#ifndef TN_BENCH_MEASURE_H
#define TN_BENCH_MEASURE_H

#include <stddef.h>
#include <tensor/tensor.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    void (*run)(void *subject);
    void *subject;
    double rest; /* seconds to wait after each turn, for threads that go on spinning */
} contender;

double now(void);

/* The median seconds per run of each contender, over `rounds` turns of about `turn` seconds. */
void race(const contender *contenders, size_t count, int rounds, double turn, double *seconds);

/* Exits with the message if the context has an error. */
void require_ok(const tn_context *cx);

/* Names our instruction set and OpenBLAS's kernels. */
void print_machine(const tn_context *cx);

#endif
