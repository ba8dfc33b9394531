#include "runtime/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LARGEST_SMALL_BLOCK = 2048 + TN_ALIGNMENT,
    SMALLEST_CHUNK = 8 << 10,
    LARGEST_CHUNK = 2 << 20,
    HUGE_PAGE = 2 << 20,
    PAGE = 4096,
    IDLE_ALLOWANCE = 32 << 20
};

struct tn_chunk {
    struct tn_chunk *next;
    size_t size;
};

/* Lets the elements after a huge block's header start a page. The kernel copies from a file up to
 * ten times slower on Zen 3 when the target is a little further into its page than the source. */
static size_t lead_of(size_t size) {
    return size >= HUGE_PAGE ? PAGE - TN_ALIGNMENT : 0;
}

static void *system_alloc(void *user, size_t size, size_t align) {
    (void)user;
    void *start = NULL;
    size_t lead = lead_of(size);
    if (size > SIZE_MAX - lead ||
        posix_memalign(&start, lead ? HUGE_PAGE : align, lead + size) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (lead)
        (void)madvise(start, lead + size, MADV_HUGEPAGE);
#endif
    return (char *)start + lead;
}

static void system_free(void *user, void *block, size_t size) {
    (void)user;
    free((char *)block - lead_of(size));
}

const tn_allocator tn_system_allocator = {system_alloc, system_free, NULL};

static bool fits_limit(const tn_heap *heap, size_t size) {
    return size <= heap->limit && heap->reserved <= heap->limit - size;
}

static void *take(tn_heap *heap, size_t size, bool lasting) {
    if (!fits_limit(heap, size))
        return NULL;
    void *block = heap->regions ? tn_pool_take(&heap->pool, size, lasting)
                                : heap->allocator.alloc(heap->allocator.user, size, TN_ALIGNMENT);
    if (block)
        heap->reserved += size;
    return block;
}

static bool is_set_aside(const tn_heap *heap, const void *block) {
    for (const struct tn_chunk *region = heap->regions; region; region = region->next)
        if ((uintptr_t)block - (uintptr_t)region < region->size)
            return true;
    return false;
}

static void give_back(tn_heap *heap, void *block, size_t size) {
    TN_UNPOISON(block, size);
    heap->reserved -= size;
    if (is_set_aside(heap, block))
        tn_pool_give(&heap->pool, block, size);
    else
        heap->allocator.free(heap->allocator.user, block, size);
}

bool tn_heap_set_aside(tn_heap *heap, void *region, size_t size) {
    tn_heap_trim(heap);
    size_t total = size;
    for (const struct tn_chunk *other = heap->regions; other; other = other->next)
        total += other->size;
    if (!region && heap->allocator.alloc && fits_limit(heap, total))
        region = heap->allocator.alloc(heap->allocator.user, size, TN_ALIGNMENT);
    if (!region)
        return false;
    /* Touching every page now spares the page faults later. */
    memset(region, 0, size);
    *(struct tn_chunk *)region = (struct tn_chunk){heap->regions, size};
    heap->regions = region;
    tn_pool_give(&heap->pool, (char *)region + TN_ALIGNMENT, size - TN_ALIGNMENT);
    return true;
}

/* Idle blocks of other sizes make way before a request is refused. */
static void *reserve(tn_heap *heap, size_t size, bool lasting) {
    void *block = take(heap, size, lasting);
    if (block || size > heap->limit)
        return block;
    size_t before = heap->reserved;
    tn_heap_trim(heap);
    return heap->reserved < before ? take(heap, size, lasting) : NULL;
}

void *tn_heap_carve(tn_heap *heap, size_t size) {
    if (heap->room < size) {
        size_t wanted = SMALLEST_CHUNK;
        while (!heap->regions && wanted < LARGEST_CHUNK && wanted * 4 < heap->arena_bytes &&
               heap->reserved + wanted * 8 < heap->limit)
            wanted *= 2;
        struct tn_chunk *chunk = reserve(heap, wanted, true);
        if (!chunk)
            return NULL;
        *chunk = (struct tn_chunk){heap->chunks, wanted};
        heap->chunks = chunk;
        heap->arena_bytes += wanted;
        heap->cursor = (char *)chunk + TN_ALIGNMENT;
        heap->room = wanted - TN_ALIGNMENT;
        TN_POISON(heap->cursor, heap->room);
    }
    char *block = heap->cursor;
    heap->cursor += size;
    heap->room -= size;
    TN_UNPOISON(block, size);
    return block;
}

void *tn_heap_grow(tn_heap *heap, unsigned size_class) {
    size_t size = tn_class_bytes(size_class);
    if (size <= LARGEST_SMALL_BLOCK)
        return tn_heap_carve(heap, size);
    /* Work whose sizes keep changing would otherwise leave idle blocks in every class. */
    size_t peak = heap->peak > heap->past_peak ? heap->peak : heap->past_peak;
    if (heap->reserved - heap->arena_bytes > 3 * peak + IDLE_ALLOWANCE)
        tn_heap_trim(heap);
    return reserve(heap, size, false);
}

static void release_idle(tn_heap *heap, bool calls_allocator) {
    for (unsigned i = tn_size_class(LARGEST_SMALL_BLOCK) + 1; i < TN_SIZE_CLASSES; i++) {
        for (tn_link **link = &heap->idle[i]; *link;) {
            tn_link *block = *link;
            TN_UNPOISON(block, sizeof *block);
            if (calls_allocator || is_set_aside(heap, block)) {
                *link = block->next;
                give_back(heap, block, tn_class_bytes(i));
            } else {
                link = &block->next;
            }
        }
    }
}

void tn_heap_trim(tn_heap *heap) {
    release_idle(heap, !heap->regions);
}

void tn_heap_destroy(tn_heap *heap) {
    release_idle(heap, true);
    while (heap->chunks) {
        struct tn_chunk *chunk = heap->chunks;
        heap->chunks = chunk->next;
        give_back(heap, chunk, chunk->size);
    }
    while (heap->regions && heap->allocator.free) {
        struct tn_chunk *region = heap->regions;
        heap->regions = region->next;
        heap->allocator.free(heap->allocator.user, region, region->size);
    }
}
