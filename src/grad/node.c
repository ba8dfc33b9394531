#include "grad/node.h"

#include "core/copy.h"
#include "grad/tape.h"

enum { NODE_BYTES = (sizeof(tn_node) + TN_ALIGNMENT - 1) / TN_ALIGNMENT * TN_ALIGNMENT };

tn_node *tn_node_new(tn_context *cx) {
    tn_node *node = cx->idle_nodes;
    if (node) {
        cx->idle_nodes = node->next;
    } else {
        node = tn_heap_carve(&cx->rt.heap, NODE_BYTES);
        if (!node) {
            tn_raise_no_memory(&cx->rt, NODE_BYTES);
            return NULL;
        }
        /* Written once: another thread may read it to find that a handle is not of its context. */
        node->cx = cx;
        node->slot = 0;
    }
    tn_heap_count(&cx->rt.heap, NODE_BYTES);
    node->serial = node->order = ++cx->serial;
    node->storage = NULL;
    node->record = NULL;
    node->references = node->readers = 1;
    node->holder = TN_TEMPORARY;
    node->access = TN_WRITABLE;
    node->tracked = node->parameter = node->view = false;
    node->gradient = NULL;
    node->hook = NULL;
    tn_link_node(&cx->temporaries, node);
    return node;
}

_Static_assert(sizeof(tn_storage) <= TN_ALIGNMENT, "the header takes one cache line");

TN_INLINE tn_storage *attach_storage(tn_context *cx, tn_node *node, size_t bytes, bool borrowed) {
    tn_storage *storage = node->storage = tn_allocate(&cx->rt, TN_ALIGNMENT + bytes);
    if (storage)
        *storage = (tn_storage){
            .bytes = bytes, .references = 1, .borrowed = borrowed, .exposed = borrowed};
    return storage;
}

bool tn_node_allocate(tn_context *cx, tn_node *node) {
    tn_array *array = &node->array;
    int64_t count = tn_row_major(&array->shape, array->strides);
    if (TN_UNLIKELY(count < 0 || !tn_is_dtype(array->dtype))) {
        tn_check_dtype(&cx->rt, array->dtype);
        tn_check_shape(&cx->rt, &array->shape);
        return false;
    }
    size_t bytes = (size_t)(count * tn_element_size(array->dtype));
    tn_storage *storage = attach_storage(cx, node, bytes, false);
    if (!storage)
        return false;
    cx->result_bytes += bytes;
    array->data = (char *)storage + TN_ALIGNMENT;
    return true;
}

bool tn_node_borrow(tn_context *cx, tn_node *node) {
    return attach_storage(cx, node, 0, true) != NULL;
}

TN_INLINE void drop_values(tn_runtime *rt, tn_node *node) {
    tn_storage *storage = node->storage;
    if (!storage)
        return;
    node->storage = NULL;
    if (--storage->references > 0)
        return;
    if (TN_UNLIKELY(storage->release))
        storage->release(storage->user);
    tn_release(rt, storage, TN_ALIGNMENT + storage->bytes);
}

/* Headers that nobody refers to any more are put on the `dying` list. */
TN_INLINE void let_go(tn_runtime *rt, tn_node *node, bool reader, tn_node **dying) {
    if (reader && --node->readers == 0)
        drop_values(rt, node);
    if (--node->references == 0) {
        node->next = *dying;
        *dying = node;
    }
}

void tn_drop_last_reader(tn_node *node) {
    tn_context *cx = node->cx;
    tn_node *dying = NULL;
    let_go(&cx->rt, node, true, &dying);
    while (dying) {
        node = dying;
        dying = node->next;
        tn_record *record = node->record;
        if (record) {
            for (size_t i = 0; i < record->count; i++)
                let_go(&cx->rt, record->edges[i].node, record->edges[i].saved, &dying);
            tn_release(&cx->rt, record, record->bytes);
        }
        if (node->gradient)
            let_go(&cx->rt, node->gradient, true, &dying);
        drop_values(&cx->rt, node);
        node->serial = 0;
        node->next = cx->idle_nodes;
        cx->idle_nodes = node;
        cx->rt.heap.used -= NODE_BYTES;
    }
}

void tn_retire(tn_node *node) {
    tn_unlink_node(node);
    node->holder = TN_UNHELD;
    node->serial = ++node->cx->serial;
    tn_drop(node);
}

void tn_release_since(tn_context *cx, uint64_t mark, const tn_node *survivor) {
    for (tn_node *node = cx->temporaries.previous; node->serial > mark;) {
        tn_node *older = node->previous;
        if (node != survivor)
            tn_retire(node);
        node = older;
    }
}

tn_tensor tn_publish(tn_node *node) {
    node->holder = TN_TEMPORARY;
    node->serial = ++node->cx->serial;
    tn_link_node(&node->cx->temporaries, node);
    return tn_handle(node);
}

tn_tensor tn_new(tn_context *cx, tn_dtype dtype, const tn_shape *shape) {
    tn_node *node = cx->rt.status ? NULL : tn_node_new(cx);
    if (!node)
        return tn_failed(cx);
    node->array.dtype = dtype;
    tn_copy_shape(&node->array.shape, shape);
    return tn_node_allocate(cx, node) ? tn_handle(node) : tn_failed(cx);
}

tn_tensor tn_constant(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double value) {
    tn_tensor t = tn_new(cx, dtype, &TN_SCALAR);
    if (cx->rt.status)
        return t;
    tn_node *node = tn_node_of(t);
    tn_core_fill(&cx->rt, &node->array, value);
    if (shape->rank > 0) {
        node->array = (tn_array){node->array.data, dtype, *shape, {0}};
        node->access = TN_EXPANDED;
    }
    return t;
}

tn_tensor tn_snapshot(tn_context *cx, const tn_array *array, tn_dtype dtype) {
    tn_tensor copy = tn_new(cx, dtype, &array->shape);
    if (cx->rt.status == TN_OK)
        tn_core_copy(&cx->rt, tn_array_of(copy), array);
    return copy;
}
