/* The context and the tensor headers that it owns. */
#ifndef TN_GRAD_CONTEXT_H
#define TN_GRAD_CONTEXT_H

#include "core/array.h"
#include "matmul/matmul.h"

#include <stdatomic.h>
#include <tensor/tensor.h>

/* Memory that a tensor and its views share. */
typedef struct {
    size_t bytes;     /* of the values that follow in its block */
    uint64_t version; /* counts the writes */
    size_t references;
    void (*release)(void *user); /* of adopted memory, or NULL */
    void *user;
    bool borrowed;    /* the user's memory */
    bool exposed;     /* the user has a pointer, so it may change unseen */
    bool gone;        /* the tensor that it was made for has been freed */
    bool tracked;     /* it was made for a tracked temporary */
    bool shared_rows; /* a product left its rows in the caches of several threads */
} tn_storage;

/* Who holds a node's handle. One that nobody holds lives on for the tape or as a gradient. */
enum { TN_UNHELD, TN_TEMPORARY, TN_OWNED };

enum { TN_WRITABLE, TN_CONSTANT, TN_EXPANDED, TN_RESHAPED_COPY };

/* A tensor's header. Headers come from a pool that holds nothing else and lasts as long as the
 * context, so a stale handle can always be checked against one. */
typedef struct tn_node {
    uint64_t serial; /* of the handles that are valid now */
    tn_context *cx;
    tn_storage *storage; /* NULL once nobody needs the values */
    struct tn_record *record;
    struct tn_node *previous, *next; /* among the temporaries, or the owned tensors */
    uint32_t references;             /* to the header */
    uint32_t readers;                /* those of them that need the values too */
    uint8_t holder;
    uint8_t access;
    bool tracked;
    bool parameter;
    bool view;
    uint64_t order; /* the first serial: a node can depend only on older ones */
    size_t slot;    /* its entry in the plan of the running sweep, if it has one */
    struct tn_node *gradient;
    tn_hook *hook;
    void *hook_user;
    tn_array array;
} tn_node;

/* An object of a higher layer that is freed with the context. */
typedef struct tn_attachment {
    struct tn_attachment *next;
    void (*destroy)(struct tn_attachment *self);
} tn_attachment;

#define TN_PROFILE_CAPACITY 512

struct tn_context {
    uint64_t serial; /* the last one given to a node or a scope */
    bool recording;
    bool watching;        /* for anomalies, or for the profile */
    int sweeps;           /* that are running */
    const tn_node *spent; /* the gradient that the running derivative is the last to read */
    tn_node *idle_nodes;
    tn_matmul_settings matmul;
    tn_runtime rt;
    tn_node temporaries; /* the head of a ring, in the order of their serials */
    tn_node owned;
    tn_node failed;
    tn_generator generator;
    tn_attachment *attachments;
    atomic_size_t keepers;          /* the user until tn_context_free, and each loan */
    _Atomic(tn_loan *) ended_loans; /* whose memory is still to be taken back */

    bool anomaly_mode;
    bool profiling;
    bool timing;          /* an op is being timed, so those that it calls are not */
    const char *deriving; /* the op whose derivative is running */
    uint64_t result_bytes;
    tn_profile_entry *profile;
    size_t profile_length;

    int depth;
    uint64_t scopes[TN_MAX_SCOPE_DEPTH];
};

/* What failed tensors point to when there is no context to blame. */
extern const tn_node tn_orphan;

/* For handles that were accepted, or that an op returned. A failed one looks like a scalar. */
TN_INLINE tn_node *tn_node_of(tn_tensor t) {
    return t.node;
}

TN_INLINE const tn_array *tn_array_of(tn_tensor t) {
    return &tn_node_of(t)->array;
}

TN_INLINE const tn_shape *tn_dims_of(tn_tensor t) {
    return &tn_node_of(t)->array.shape;
}

TN_INLINE tn_tensor tn_handle(tn_node *node) {
    return (tn_tensor){node, node->serial};
}

TN_INLINE bool tn_is_none(tn_tensor t) {
    return t.node == NULL;
}

/* Takes back the memory of the loans that have ended. */
void tn_settle_loans(tn_context *cx);

/* One keeper less. The last one frees what is left of the context. */
void tn_context_abandon(tn_context *cx);

/* Raises an error and returns a failed tensor. */
TN_COLD tn_tensor tn_refuse(tn_context *cx, tn_status status, const char *format, ...)
    TN_PRINTF(3, 4);

#endif
