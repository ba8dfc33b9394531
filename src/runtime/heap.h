/* A context's memory. Small blocks are carved from an arena and large ones come from the allocator;
 * both are recycled through one free list per size class, so repeated work allocates nothing. */
#ifndef TN_RUNTIME_HEAP_H
#define TN_RUNTIME_HEAP_H

#include "runtime/pool.h"

#include <tensor/context.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TN_ADDRESS_SANITIZER
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(TN_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#define TN_POISON(block, size) ASAN_POISON_MEMORY_REGION(block, size)
#define TN_UNPOISON(block, size) ASAN_UNPOISON_MEMORY_REGION(block, size)
#else
#define TN_POISON(block, size) ((void)0)
#define TN_UNPOISON(block, size) ((void)0)
#endif

#define TN_LARGEST_BLOCK (SIZE_MAX / 4)
#define TN_SIZE_CLASSES 432

typedef struct tn_link {
    struct tn_link *next;
} tn_link;

typedef struct {
    tn_allocator allocator;
    size_t limit;    /* on `reserved` */
    size_t reserved; /* taken from the allocator */
    size_t used;
    size_t peak;
    size_t past_peak; /* the highest peak that has been reset */
    size_t arena_bytes;
    struct tn_chunk *chunks;
    char *cursor; /* the part of the newest chunk that is still to be carved */
    size_t room;
    struct tn_chunk *regions; /* set aside; once there is one, the allocator is left alone */
    tn_pool pool;             /* their unused parts */
    tn_link *idle[TN_SIZE_CLASSES];
} tn_heap;

extern const tn_allocator tn_system_allocator;

/* Classes are a cache line apart up to 512 bytes, and then eight to each doubling. Each has one
 * line more, so that a power of two fits together with its header. */
TN_INLINE unsigned tn_size_class(size_t size) {
    if (size <= 512 + TN_ALIGNMENT)
        return size ? (unsigned)((size - 1) >> 6) : 0;
    size_t last = size - TN_ALIGNMENT - 1;
    unsigned top = 63 - (unsigned)__builtin_clzll(last);
    return (top - 8) * 8 + (unsigned)((last >> (top - 3)) & 7) + 1;
}

TN_INLINE size_t tn_class_bytes(unsigned size_class) {
    if (size_class <= 8)
        return (size_t)(size_class + 1) << 6;
    return ((size_t)(9 + ((size_class - 1) & 7)) << ((size_class - 1) / 8 + 5)) + TN_ALIGNMENT;
}

TN_INLINE void tn_heap_count(tn_heap *heap, size_t bytes) {
    heap->used += bytes;
    if (heap->used > heap->peak)
        heap->peak = heap->used;
}

/* Arena memory that stays mapped, and serves nothing else, until the heap is destroyed. */
void *tn_heap_carve(tn_heap *heap, size_t size);

/* A new block of the class, or NULL. */
void *tn_heap_grow(tn_heap *heap, unsigned size_class);

/* A block aligned to TN_ALIGNMENT, or NULL. */
TN_INLINE void *tn_heap_alloc(tn_heap *heap, size_t size) {
    if (TN_UNLIKELY(size > TN_LARGEST_BLOCK))
        return NULL;
    unsigned size_class = tn_size_class(size);
    tn_link *block = heap->idle[size_class];
    if (TN_UNLIKELY(!block)) {
        block = tn_heap_grow(heap, size_class);
        if (!block)
            return NULL;
    } else {
        TN_UNPOISON(block, sizeof *block);
        heap->idle[size_class] = block->next;
    }
    TN_POISON(block, tn_class_bytes(size_class));
    TN_UNPOISON(block, size);
    tn_heap_count(heap, tn_class_bytes(size_class));
    return block;
}

/* `size` is what was asked for. NULL is ignored. */
TN_INLINE void tn_heap_free(tn_heap *heap, void *block, size_t size) {
    if (!block)
        return;
    unsigned size_class = tn_size_class(size);
    tn_link *link = block;
    TN_UNPOISON(link, sizeof *link);
    link->next = heap->idle[size_class];
    heap->idle[size_class] = link;
    heap->used -= tn_class_bytes(size_class);
    TN_POISON(block, tn_class_bytes(size_class));
}

/* Sets a region aside: an aligned one that the caller owns or, for NULL, one from the allocator. */
bool tn_heap_set_aside(tn_heap *heap, void *region, size_t size);

/* Returns idle large blocks to where they came from. */
void tn_heap_trim(tn_heap *heap);

/* Returns the arena too. Every large block must have been freed. */
void tn_heap_destroy(tn_heap *heap);

#endif
