/* Memory that was set aside beforehand, handed out with no call to anything else. */
#ifndef TN_RUNTIME_POOL_H
#define TN_RUNTIME_POOL_H

#include "runtime/base.h"

/* Addresses and sizes are multiples of TN_ALIGNMENT. */
typedef struct {
    struct tn_gap *gaps; /* in the order of their addresses */
} tn_pool;

/* NULL if no gap is large enough. Blocks that will never come back are taken from the low end and
 * the others from the high end, so that they do not split the gaps. */
void *tn_pool_take(tn_pool *pool, size_t size, bool lasting);

/* Adds memory to the pool, or returns it, joining it with the gaps next to it. */
void tn_pool_give(tn_pool *pool, void *block, size_t size);

#endif
