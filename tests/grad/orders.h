/* Checks one function of tensors to third order, in both modes and in every dtype. */
#ifndef TN_TESTS_GRAD_ORDERS_H
#define TN_TESTS_GRAD_ORDERS_H

#include "support/check.h"

enum { MOST_INPUTS = 3 };

typedef struct {
    const char *name;
    tn_tensor (*function)(const void *user, const tn_tensor *x);
    const void *user;
    size_t count;
} subject;

/* The inputs are f64, c128 or exact. The function gets them as views in the given layout. */
void check_all_orders(const subject *s, const tn_tensor *inputs, int layout);

#endif
