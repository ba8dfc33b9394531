/* The life of a tensor header: handles, references and storage. */
#ifndef TN_GRAD_NODE_H
#define TN_GRAD_NODE_H

#include "grad/context.h"

TN_INLINE void tn_link_node(tn_node *ring, tn_node *node) {
    node->previous = ring->previous;
    node->next = ring;
    ring->previous->next = node;
    ring->previous = node;
}

TN_INLINE void tn_unlink_node(tn_node *node) {
    node->previous->next = node->next;
    node->next->previous = node->previous;
}

/* A new temporary without storage, whose array is still to be set; NULL without memory. */
tn_node *tn_node_new(tn_context *cx);

/* Gives it row-major storage for the dtype and shape in its array, after checking them. */
bool tn_node_allocate(tn_context *cx, tn_node *node);

/* Gives it the user's memory. */
bool tn_node_borrow(tn_context *cx, tn_node *node);

/* Makes it a view of the storage of `base`. */
TN_INLINE void tn_node_share(tn_node *node, const tn_node *base) {
    node->view = true;
    node->storage = base->storage;
    node->storage->references++;
    if (base->access != TN_WRITABLE)
        node->access = base->access;
}

/* A reference that keeps the header and the values, whatever happens to the handle. */
TN_INLINE tn_node *tn_hold(tn_node *node) {
    node->references++;
    node->readers++;
    return node;
}

void tn_drop_last_reader(tn_node *node);

/* Gives one up, and frees all that only it kept alive. Never recurses. NULL is ignored. */
TN_INLINE void tn_drop(tn_node *node) {
    if (!node)
        return;
    if (node->readers > 1 && node->references > 1) {
        node->references--;
        node->readers--;
    } else {
        tn_drop_last_reader(node);
    }
}

/* Takes a temporary that is off the tape out of its scope. */
TN_INLINE void tn_own(tn_node *node) {
    tn_unlink_node(node);
    tn_link_node(&node->cx->owned, node);
    node->holder = TN_OWNED;
}

/* Makes the user's handles stale and drops their reference. */
void tn_retire(tn_node *node);

/* Turns a reference to a node that nobody holds into a new temporary. */
tn_tensor tn_publish(tn_node *node);

/* Whether the holder of one reference may overwrite the values. */
TN_INLINE bool tn_is_exclusive(const tn_node *node) {
    return node->references == 1 && node->holder == TN_UNHELD && node->storage->references == 1 &&
           !node->storage->exposed && !node->storage->gone && node->access == TN_WRITABLE &&
           (!node->view || tn_is_dense(&node->array) || !tn_may_repeat(&node->array));
}

/* Whether the running derivative may overwrite its gradient. */
TN_INLINE bool tn_is_spent(const tn_context *cx, tn_tensor gradient) {
    return gradient.node == cx->spent && !cx->recording && tn_is_exclusive(gradient.node);
}

/* Retires the temporaries made after `mark`, all but one. */
void tn_release_since(tn_context *cx, uint64_t mark, const tn_node *survivor);

/* A loan of the node's storage; NULL without memory. */
tn_loan *tn_loan_start(tn_context *cx, const tn_node *node);

/* A row-major temporary with unspecified values, or a failed tensor. */
tn_tensor tn_new(tn_context *cx, tn_dtype dtype, const tn_shape *shape);

/* One element, seen under a whole shape through zero strides. */
tn_tensor tn_constant(tn_context *cx, tn_dtype dtype, const tn_shape *shape, double value);

/* A read-only `value` with the shape and dtype of `t`. */
TN_INLINE tn_tensor tn_like(tn_tensor t, double value) {
    return tn_constant(tn_node_of(t)->cx, tn_array_of(t)->dtype, tn_dims_of(t), value);
}

/* The first element of a real tensor that has one. */
TN_INLINE double tn_first_value(const tn_context *cx, tn_tensor t) {
    double value = 0;
    tn_caster(cx->rt.kernels, TN_F64, tn_array_of(t)->dtype)(&value, tn_array_of(t)->data, 1);
    return value;
}

/* An untracked, row-major copy. */
tn_tensor tn_snapshot(tn_context *cx, const tn_array *array, tn_dtype dtype);

#endif
