#include "runtime/pool.h"

typedef struct tn_gap {
    struct tn_gap *next;
    size_t size;
} gap;

void *tn_pool_take(tn_pool *pool, size_t size, bool lasting) {
    gap **best = NULL;
    for (gap **link = &pool->gaps; *link && !(best && lasting); link = &(*link)->next)
        best = (*link)->size >= size ? link : best;
    if (!best)
        return NULL;
    gap *found = *best;
    gap rest = {found->next, found->size - size};
    *best = rest.size == 0 ? rest.next : lasting ? (gap *)((char *)found + size) : found;
    if (rest.size > 0)
        **best = rest;
    return (char *)found + (lasting ? 0 : rest.size);
}

static void join_with_next(gap *first) {
    if (first->next && (uintptr_t)first + first->size == (uintptr_t)first->next)
        *first = (gap){first->next->next, first->size + first->next->size};
}

void tn_pool_give(tn_pool *pool, void *block, size_t size) {
    gap *before = NULL;
    gap **link = &pool->gaps;
    for (; *link && (uintptr_t)*link < (uintptr_t)block; link = &before->next)
        before = *link;
    gap *added = block;
    *added = (gap){*link, size};
    *link = added;
    join_with_next(added);
    if (before)
        join_with_next(before);
}
