/* The tables of loops over raw memory. A lane is a dtype in which kernels compute; the other dtypes
 * are converted to one. Each instruction set has lanes of its own where that pays. */
#ifndef TN_KERNELS_KERNELS_H
#define TN_KERNELS_KERNELS_H

#include "kernels/dtype.h"
#include "runtime/machine.h"

#include <tensor/elementwise.h>

/* Rows of functions.h that only the library calls, mostly fused derivatives. */
enum {
    TN_FN_DIVIDE_BY = TN_FN_COUNT,
    TN_FN_WEIGH,
    TN_FN_STEP_SLOPE,
    TN_FN_LEAKY_SLOPE,
    TN_FN_CLIP_SLOPE,
    TN_FN_LARGER_SLOPE,
    TN_FN_TANH_SLOPE,
    TN_FN_SIGMOID_SLOPE,
    TN_FN_ELU_SLOPE,
    TN_FN_GELU_SLOPE,
    TN_FN_GATE_SLOPE,
    TN_FN_SOFTMAX_SLOPE,
    TN_FN_LOG_SOFTMAX_SLOPE,
    TN_FN_TOTAL
};

/* How a function's dtypes follow from the common dtype of its operands. */
typedef enum {
    TN_TYPING_SAME,
    TN_TYPING_SIGNED,   /* the same, but not for bool */
    TN_TYPING_DIVIDE,   /* the same; an integer second operand must not be zero */
    TN_TYPING_POWER,    /* the same; an integer second operand must not be negative */
    TN_TYPING_BOUNDS,   /* the same; the C scalars are cast to it */
    TN_TYPING_INVERT,   /* the same; logical on bool */
    TN_TYPING_CHOICE,   /* that of the operands after the first, which is bool */
    TN_TYPING_INEXACT,  /* integers become f32 */
    TN_TYPING_NEIGHBOR, /* as inexact; the kernel gets the dtype as alpha */
    TN_TYPING_PART,     /* complex gives real */
    TN_TYPING_COMPLEX,  /* real gives complex */
    TN_TYPING_TEST,     /* gives bool, which the kernel writes */
    TN_TYPING_LOGICAL   /* a test of operands that are cast to bool */
} tn_typing;

typedef enum { TN_FOLD_SUM, TN_FOLD_PROD, TN_FOLD_MAX, TN_FOLD_MIN, TN_FOLD_COUNT } tn_fold;

/* Two-dimensional memory, with strides in bytes. */
typedef struct {
    char *data;
    int64_t row;
    int64_t column;
} tn_block;

TN_INLINE tn_block tn_block_at(tn_block block, int64_t row, int64_t column) {
    return (tn_block){block.data + row * block.row + column * block.column, block.row,
                      block.column};
}

TN_INLINE tn_block tn_block_transposed(tn_block block) {
    return (tn_block){block.data, block.column, block.row};
}

#define TN_TILE_ROWS 8
#define TN_TILE_VECTORS 4

/* out = alpha * a @ b + beta * addend, for as much as fits in registers. The columns of b and out
 * are adjacent; those of the addend, whose data may be NULL, are adjacent or all the same. */
typedef struct {
    tn_block a, b, addend, out;
    int64_t depth;
    int64_t columns;
    double alpha, beta;
    bool rectify;    /* applies relu */
    bool prefetches; /* its result and the next strip of a */
    /* Unless NULL, a tile of two vectors asks for a line from each of `depth` rows here, and for
     * those to their right in the next repeat. */
    const char *coming;
    int64_t coming_pitch;
    /* Unless NULL, b is also copied here, a dense panel for each repeat. Only a full tile of two
     * 32-byte vectors and over three rows can do that, and not while it asks for lines. */
    char *panels;
    int64_t panel_jump;
    int64_t repeats; /* of all that, with each operand moved on by its jump in bytes */
    int64_t a_jump, b_jump, addend_jump, out_jump;
} tn_tile;

#define TN_DOT_ROWS 6

/* A row of picked elements, of their i64 indices, and of where each would be at index 0. Its
 * kernels return false at an index that is out of range. */
typedef struct {
    tn_block picked, indices, whole;
    int64_t count;
    int64_t length; /* of the indexed axis */
    int64_t stride; /* its bytes from one index to the next */
} tn_index_run;

/* The element that the i-th index picks, or NULL. */
TN_INLINE char *tn_indexed_element(const tn_index_run *run, int64_t i) {
    int64_t index = *(const int64_t *)(run->indices.data + i * run->indices.column);
    if (TN_UNLIKELY((uint64_t)index >= (uint64_t)run->length)) {
        if (index < -run->length || index >= 0)
            return NULL;
        index += run->length;
    }
    return run->whole.data + i * run->whole.column + index * run->stride;
}

/* `out` may be the very memory of an input, but must not overlap one otherwise. */
typedef void tn_map_kernel(void *out, const void *const *in, int64_t count, double alpha,
                           double beta);
typedef void tn_cast_kernel(void *out, const void *in, int64_t count);
typedef void tn_tile_kernel(const tn_tile *tile);

#define TN_CUMSUM_COLUMNS 1024

/* `in` has rows * columns elements, both at least 1, in rows that are `pitch` bytes apart. */
typedef void tn_rows_kernel(void *out, const void *in, int64_t pitch, int64_t rows,
                            int64_t columns);

/* Writes that go around the caches, where the CPU can. That takes whole cache lines, so the start
 * of one waits here for the next write to go on where this one stopped. Starts as all zero. */
typedef struct {
    _Alignas(TN_ALIGNMENT) char line[TN_ALIGNMENT];
    char *end; /* of the bytes that wait */
    size_t waiting;
} tn_stream;

/* Some rows of a strip of columns, at most TN_STRIP_BYTES wide, on their way through a softmax. */
typedef struct {
    void *out;
    const void *in; /* may be `out` */
    int64_t pitch;  /* of both, in elements */
    int64_t rows, columns;
    void *peaks, *sums; /* room for a row each, in whole cache lines */
    bool logarithm;
} tn_band;

/* Kernels that read f16 or bf16 in place. */
typedef struct {
    tn_map_kernel *map[TN_FN_TOTAL]; /* for a few functions; they write that dtype too */
    tn_rows_kernel *sum_each_row;    /* in f32, for rows of at least two vectors' width */
} tn_half_kernels;

/* Entries that mean nothing for a lane are NULL. */
typedef struct {
    tn_dtype dtype;
    tn_map_kernel *map[TN_FN_TOTAL];
    tn_rows_kernel *fold_each_row[TN_FOLD_COUNT]; /* one result per row */
    tn_rows_kernel *fold_rows[TN_FOLD_COUNT];     /* one result per column */
    tn_rows_kernel *argmax, *argmin;              /* one i64 per row */
    tn_rows_kernel *cumsum;                       /* dense rows */
    /* Running totals down at most TN_CUMSUM_COLUMNS columns, between blocks with dense rows. */
    void (*cumsum_down)(const tn_block *out, const tn_block *in, int64_t rows, int64_t columns);
    bool (*add_at)(const tn_index_run *run); /* whole[index] += picked */

    /* Integer lanes: a wrapping product of dense matrices. */
    void (*multiply)(void *out, const void *a, const void *b, int64_t rows, int64_t columns,
                     int64_t depth);

    /* Float lanes. */
    int width;                                            /* elements per vector */
    int tile_vectors;                                     /* the widest tile */
    int tile_rows[TN_TILE_VECTORS];                       /* the tallest tile, by vectors - 1 */
    tn_tile_kernel *tiles[TN_TILE_VECTORS][TN_TILE_ROWS]; /* by vectors - 1 and rows - 1 */
    /* By rows - 1: tiles of any width for operands that are adjacent along the depth instead. Out
     * and the addend may have any strides. */
    tn_tile_kernel *dots[TN_DOT_ROWS];
    int dot_rows; /* the most that there is a kernel for */
    /* Copies any elements of the lane's size. False, with nothing done, if vectors do not help. */
    bool (*move)(const tn_block *to, const tn_block *from, int64_t rows, int64_t columns);
    /* Cuts dense rows into dense panels of `width` columns, which start `jump` bytes apart. It
     * writes up to a vector past each panel. */
    void (*pack)(char *to, int64_t jump, int64_t width, const tn_block *from, int64_t rows,
                 int64_t columns);
    /* Copies whole cache lines to an aligned place, around the caches. It asks for as many from
     * `coming` on, so that reading goes on meanwhile. */
    void (*stream)(char *to, const char *from, size_t bytes, const char *coming);
    /* Sorts a line, with NaN as the largest value. `room` is aligned, and for twice the line and
     * three vectors. With `shares`, a long line takes a second thread. */
    void (*sort)(void *out, const void *in, int64_t count, bool descending, void *room,
                 bool shares);
    tn_rows_kernel *softmax, *log_softmax; /* dense rows */
    /* Either of them down columns, in three steps. The second takes all the bands of the columns,
     * whose peaks and sums are `apart` elements apart, and may be wider than a strip. */
    void (*survey_band)(const tn_band *band);
    void (*join_bands)(const tn_band *first, int64_t bands, int64_t apart);
    void (*finish_band)(const tn_band *band);
    /* result * (gradient - sum(result * gradient)) for each dense row. `out` may be the gradient.
     */
    void (*softmax_slope)(void *out, const void *result, const void *gradient, tn_range rows,
                          int64_t columns);
    bool (*all_finite)(const void *in, int64_t count);
    /* Blocks of 128 random bits, for a count that is a multiple of 16. */
    void (*philox)(uint64_t *out, uint64_t seed, uint64_t counter, int64_t blocks);
    /* TN_DRAW_BATCH values in [0, 1) or standard normal, from one Philox block per 16 bytes. */
    void (*uniform)(void *out, uint64_t seed, uint64_t counter);
    void (*normal)(void *out, uint64_t seed, uint64_t counter);
    const struct tn_training_kernels *training;
    const tn_half_kernels *halves; /* in some f32 lanes; by dtype - TN_F16 */
} tn_lane;

#define TN_DRAW_BATCH 64
#define TN_STRIP_BYTES 4096

/* By source and destination. Above the baseline, only the hot pairs are filled in. */
typedef tn_cast_kernel *const tn_casts[TN_DTYPE_COUNT][TN_DTYPE_COUNT];

typedef struct tn_kernels {
    const char *name;
    bool tuned; /* its tile has been measured against OpenBLAS and holds its own */
    const tn_lane *lanes[TN_DTYPE_COUNT]; /* the lane in which each dtype computes */
    tn_casts *casts;
    const struct tn_kernels *below; /* has the casts that this level lacks */
} tn_kernels;

/* NULL for a level that this build or this CPU lacks. */
const tn_kernels *tn_kernels_at(tn_level level);

tn_cast_kernel *tn_caster(const tn_kernels *kernels, tn_dtype to, tn_dtype from);

void tn_stream_write(const tn_kernels *kernels, tn_stream *stream, char *to, const char *from,
                     size_t bytes, const char *coming);

/* Writes what waits, and orders this thread's streamed stores before its later ones. */
void tn_stream_finish(tn_stream *stream);

/* Copies elements of `size` bytes between blocks that do not overlap. */
void tn_copy_block(const tn_kernels *kernels, int64_t size, tn_block to, tn_block from,
                   int64_t rows, int64_t columns);

/* picked = whole[index] */
bool tn_copy_at(int64_t size, const tn_index_run *run);

/* The positions of the first `wanted` elements in sorted order, with NaN largest and ties in order.
 * The dtype is f32, f64, i32, i64 or u64. `room` is aligned, for 4 * count + 16 values. */
void tn_rank_line(const tn_kernels *kernels, int64_t *positions, int64_t wanted, const void *line,
                  tn_dtype dtype, int64_t count, bool descending, uint64_t *room);

/* The name of a table in a file that is compiled once per level. */
#define TN_JOIN_NOW(a, b) a##b
#define TN_JOIN(a, b) TN_JOIN_NOW(a, b)

#endif
