/* Defining ops. The library's own ops use the same descriptor. */
#ifndef TENSOR_OP_H
#define TENSOR_OP_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

typedef struct tn_op tn_op;

/* One use of an op, as its callbacks see it. */
typedef struct {
    tn_context *cx;
    const tn_op *op;
    const tn_tensor *inputs;
    size_t count;
    const void *attributes; /* the bytes given to tn_apply, or the tape's copy of them */
    tn_tensor output;       /* not yet in `check` */
} tn_call;

/* What is known of an op's derivative. */
typedef enum {
    /* `derive` may work on raw values. Higher orders and forward mode are errors. */
    TN_OP_FIRST_ORDER,
    /* `derive` computes with ops from the gradient, inputs and output alone, so every order and
     * forward mode follow from it. The kinds below promise the same and speed up forward mode. */
    TN_OP_GENERAL,
    TN_OP_POINTWISE, /* each element of the output depends on that element of the inputs */
    TN_OP_LINEAR,    /* linear in all its inputs together, but for integers that `derive` reads */
    TN_OP_BILINEAR /* a product of the first two inputs, plus a term linear in an optional third */
} tn_op_kind;

/* The values that a derivative reads; combine them with |. Shapes and dtypes are always known. */
#define TN_READS_EVERYTHING 0u
#define TN_READS_NOTHING 1u
#define TN_READS_OUTPUT 2u
#define TN_READS_INPUT(index) (4u << (index))

/* The descriptor must outlive every tensor made with it. Callbacks report failure with tn_fail. */
struct tn_op {
    const char *name;

    /* Checks the inputs and sets the dtype and shape of `output`. NULL: those of the first input.
     */
    tn_status (*check)(const tn_call *call, tn_array *output);

    /* Fills the row-major `output`, through its pointer or by tn_assign to call->output. Nothing is
     * recorded meanwhile. NULL makes the op a view of its first input, and `check` then sets the
     * data and strides as well. */
    tn_status (*run)(const tn_call *call, const tn_array *output);

    /* Given the gradient of the output, stores that of input i in results[i] wherever needed[i].
     * One left as TN_NONE is zero. NULL makes differentiating through the op an error. */
    tn_status (*derive)(const tn_call *call, tn_tensor gradient, const bool *needed,
                        tn_tensor *results);

    tn_op_kind kind;

    /* reads[i] is what the derivative for input i reads, and so what the tape keeps and guards.
     * Later inputs share the last entry. */
    uint32_t reads[4];
};

/* Checks, allocates, runs and, if an input is tracked, records an op of at least one input. The
 * tape keeps a copy of the `size` bytes of `attributes`. */
TN_API tn_tensor tn_apply(const tn_op *op, const tn_tensor *inputs, size_t count,
                          const void *attributes, size_t size);

TN_END_DECLARATIONS

#endif
