/* A reduction runs in passes. Each folds chunks of one axis into a smaller array, so that rounding
 * errors grow as in a tree, and threads share out the chunks without changing any result. */
#include "core/reduce.h"

#include "core/copy.h"
#include "core/walk.h"

#include <math.h>

enum {
    LINE_CHUNK = 1 << 15, /* elements folded at once along a dense line */
    ROW_CHUNK = 256,      /* rows folded at once across lines */
    FEWEST_ROWS = 8,      /* in a chunk that is worth a row of totals */
    GATHERED_ROWS = 17,   /* the running totals and two groups of eight rows */
    WORKSPACE = 4 * TN_BUFFER_BYTES
};

typedef struct {
    const tn_kernels *kernels;
    const tn_lane *lane;
    tn_fold fold;
    tn_dtype from, as, to;
    double divisor;
    bool across; /* neighbouring lines are closer in memory than a line's own elements */
    bool direct; /* the kernel reads the array in place */
    int64_t length;
    int64_t step; /* bytes from one element of a line to the next */
    tn_walk walk; /* over the first elements of the lines, and their results */
} fold_pass;

/* The kernel that folds the lines where they are, if there is one. */
static tn_rows_kernel *line_kernel(const fold_pass *pass, int64_t length) {
    if (pass->step != tn_element_size(pass->from))
        return NULL;
    if (tn_is_half(pass->from) && pass->lane->halves && pass->fold == TN_FOLD_SUM &&
        length >= 2 * pass->lane->width)
        return pass->lane->halves[pass->from - TN_F16].sum_each_row;
    return tn_lane_reads(pass->as, pass->from) ? pass->lane->fold_each_row[pass->fold] : NULL;
}

static void fold_along(const fold_pass *pass, char *totals, tn_block lines, int64_t count,
                       char *workspace) {
    if (pass->direct) {
        line_kernel(pass, pass->length)(totals, lines.data, lines.row, count, pass->length);
        return;
    }
    tn_block dense = tn_dense_block(workspace, pass->as, pass->length);
    tn_transfer(pass->kernels, dense, pass->as, lines, pass->from, count, pass->length);
    pass->lane->fold_each_row[pass->fold](totals, dense.data, dense.row, count, pass->length);
}

static void fold_across(const fold_pass *pass, char *totals, tn_block lines, int64_t count,
                        char *workspace) {
    tn_rows_kernel *kernel = pass->lane->fold_rows[pass->fold];
    tn_block rows = tn_block_transposed(lines);
    if (pass->direct) {
        kernel(totals, rows.data, rows.row, pass->length, count);
        return;
    }
    tn_block dense = tn_dense_block(workspace, pass->as, count);
    for (int64_t done = 0; done < pass->length;) {
        int64_t carried = done > 0;
        int64_t taken = tn_lesser(GATHERED_ROWS - carried, pass->length - done);
        if (carried)
            tn_copy_block(pass->kernels, dense.column, dense,
                          tn_dense_block(totals, pass->as, count), 1, count);
        tn_transfer(pass->kernels, tn_block_at(dense, carried, 0), pass->as,
                    tn_block_at(rows, done, 0), pass->from, taken, count);
        kernel(totals, dense.data, dense.row, carried + taken, count);
        done += taken;
    }
}

TN_INLINE void divide(const tn_lane *lane, void *totals, int64_t count, double divisor) {
    if (divisor != 1)
        lane->map[TN_FN_DIVIDE_BY](totals, (const void *[]){totals}, count, divisor, 0);
}

static void deliver(const fold_pass *pass, tn_block out, char *totals, int64_t count) {
    divide(pass->lane, totals, count, pass->divisor);
    tn_transfer(pass->kernels, out, pass->to, tn_dense_block(totals, pass->as, count), pass->as, 1,
                count);
}

static void fold_part(void *argument, int part, int parts) {
    const fold_pass *pass = argument;
    _Alignas(TN_ALIGNMENT) char totals[WORKSPACE];
    _Alignas(TN_ALIGNMENT) char workspace[WORKSPACE];
    tn_cursor at;
    tn_cursor_start(&at, &pass->walk, part, parts);
    while (tn_cursor_next(&at)) {
        for (int64_t row = 0; row < at.rows; row++) {
            tn_block lines = {tn_block_at(at.blocks[0], row, 0).data, at.blocks[0].column,
                              pass->step};
            (pass->across ? fold_across : fold_along)(pass, totals, lines, at.columns, workspace);
            deliver(pass, tn_block_at(at.blocks[1], row, 0), totals, at.columns);
        }
    }
}

/* Folds pass->length elements from each of a range of chunks along the axis. */
static void fold_chunks(tn_runtime *rt, fold_pass *pass, tn_array out, tn_array in, int axis,
                        tn_range chunks, int64_t chunk) {
    int64_t count = chunks.stop - chunks.start;
    tn_narrow_axis(&in, axis, chunks.start * chunk, count, chunk);
    tn_narrow_axis(&out, axis, chunks.start, count, 1);
    if (!tn_walk_start(&pass->walk, (const tn_array *[]){&in, &out}, 2))
        return;
    int64_t size = tn_element_size(pass->as);
    pass->direct = pass->across
                       ? tn_lane_reads(pass->as, pass->from) && tn_walk_step(&pass->walk, 0) == size
                       : line_kernel(pass, pass->length) != NULL;
    int64_t per_line = pass->direct ? 1 : pass->across ? GATHERED_ROWS : pass->length;
    int64_t lines = WORKSPACE / (size * per_line);
    int parts = tn_parts_for(rt, pass->walk.count * pass->length * size, TN_STREAM_PER_PART);
    parts = (int)tn_lesser(parts, pass->walk.count);
    if (parts > 1)
        lines = tn_lesser(
            lines, tn_round_up(tn_divide_up(pass->walk.count, parts), pass->across ? 16 : 1));
    tn_walk_limit(&pass->walk, lines);
    tn_parallel(fold_part, pass, parts);
}

/* Chooses the direction of the pass, and returns how long its chunks may be. */
static int64_t plan_pass(fold_pass *pass, const tn_array *in, int axis) {
    int64_t length = in->shape.dims[axis];
    int64_t size = tn_element_size(pass->as);
    tn_array starts = *in;
    starts.shape.dims[axis] = 1;
    tn_walk_start(&pass->walk, (const tn_array *[]){&starts}, 1);
    pass->from = in->dtype;
    pass->step = tn_byte_stride(in, axis);
    pass->across = tn_walk_columns(&pass->walk) >= 4 &&
                   tn_magnitude(tn_walk_step(&pass->walk, 0)) < tn_magnitude(pass->step);
    pass->across |= length < 8 && tn_walk_columns(&pass->walk) > length;
    if (!pass->across && !line_kernel(pass, length))
        return WORKSPACE / size;
    int64_t most = pass->across ? ROW_CHUNK : LINE_CHUNK;
    int64_t bytes = pass->walk.count * length * size;
    bool outermost = pass->walk.count == (pass->across ? tn_walk_columns(&pass->walk) : 1);
    if (!outermost || !tn_is_shared_size(bytes) || length < 2 * FEWEST_ROWS)
        return most;
    /* What is left after the whole chunks falls to one thread, so it is kept short. */
    int64_t chunk = length / tn_chunks_for(bytes, length, most);
    return pass->across ? chunk : chunk / TN_ALIGNMENT * TN_ALIGNMENT;
}

/* Joins reduced axes that follow one another in memory, and returns the longest. */
static int next_axis(tn_array *in, tn_axis_set axes) {
    int64_t *dims = in->shape.dims;
    int longest = 0;
    for (int i = 0; i < in->shape.rank; i++) {
        for (int j = 0; tn_has_axis(axes, i) && dims[i] > 1 && j < in->shape.rank; j++) {
            if (j != i && tn_has_axis(axes, j) && dims[j] > 1 &&
                in->strides[j] == in->strides[i] * dims[i]) {
                dims[i] *= dims[j];
                dims[j] = 1;
                j = -1;
            }
        }
    }
    for (int i = 1; i < in->shape.rank; i++)
        if (tn_has_axis(axes, i) && (!tn_has_axis(axes, longest) || dims[i] > dims[longest]))
            longest = i;
    return longest;
}

/* A small, dense array with the axes all at its front or all at its back takes one kernel call. Its
 * dtype and that of `out` must be the lane's. */
TN_INLINE bool fold_at_once(const tn_lane *lane, tn_fold fold, double divisor, void *out,
                            const tn_array *in, tn_axis_set axes, int64_t length, int64_t lines) {
    int64_t size = tn_element_size(in->dtype);
    if (tn_is_shared_size(length * lines * size) || !tn_is_dense(in))
        return false;
    tn_axis_set kept = ~axes & ((1U << in->shape.rank) - 1);
    if ((lines == 1 || (length >= 8 && (kept & (kept + 1)) == 0)) && length <= LINE_CHUNK)
        lane->fold_each_row[fold](out, in->data, length * size, lines, length);
    else if ((axes & (axes + 1)) == 0 && length <= ROW_CHUNK)
        lane->fold_rows[fold](out, in->data, lines * size, length, lines);
    else
        return false;
    divide(lane, out, lines, divisor);
    return true;
}

static tn_status fold_in_passes(tn_runtime *rt, fold_pass *pass, const tn_array *out, tn_array in,
                                tn_axis_set axes) {
    double divisor = pass->divisor;
    tn_array partial = {0};
    for (bool last = false; !last;) {
        int axis = next_axis(&in, axes);
        int64_t length = in.shape.dims[axis];
        int64_t chunk = tn_lesser(plan_pass(pass, &in, axis), length);
        int64_t whole = length / chunk;
        tn_shape shape = in.shape;
        shape.dims[axis] = tn_divide_up(length, chunk);
        last = tn_same_shape(&shape, &out->shape);
        tn_array next = *out;
        if (!last && !tn_core_new(rt, &next, pass->as, &shape))
            break;
        pass->to = next.dtype;
        pass->divisor = last ? divisor : 1;
        pass->length = chunk;
        fold_chunks(rt, pass, next, in, axis, (tn_range){0, whole}, chunk);
        pass->length = length - whole * chunk;
        if (pass->length > 0)
            fold_chunks(rt, pass, next, in, axis, (tn_range){whole, whole + 1}, chunk);
        if (!last) {
            tn_core_free(rt, &partial);
            in = partial = next;
            last = out->dtype == pass->as &&
                   fold_at_once(pass->lane, pass->fold, divisor, out->data, &in, axes,
                                tn_reduced_count(&shape, axes), tn_count(&out->shape));
        }
    }
    tn_core_free(rt, &partial);
    return rt->status;
}

tn_status tn_core_reduce(tn_runtime *rt, const tn_array *out, const tn_array *in,
                         const tn_reduction *reduction) {
    int64_t length = 1;
    int64_t lines = 1;
    for (int i = 0; i < in->shape.rank; i++) {
        length *= tn_has_axis(reduction->axes, i) ? in->shape.dims[i] : 1;
        lines *= tn_has_axis(reduction->axes, i) ? 1 : in->shape.dims[i];
    }
    if (length == 0 || lines == 0) {
        bool one = reduction->fold == TN_FOLD_PROD || reduction->fold == TN_FOLD_MIN;
        tn_core_fill(rt, out, reduction->average ? NAN : (double)one);
        return TN_OK;
    }
    const tn_lane *lane = rt->kernels->lanes[reduction->dtype];
    tn_dtype as = reduction->dtype == TN_BOOL ? TN_BOOL : lane->dtype;
    /* Sums wrap to the same bits with a sign or without, and the signed lane is the faster. */
    if (as == TN_U64 && reduction->fold == TN_FOLD_SUM)
        lane = rt->kernels->lanes[TN_I64];
    double divisor = reduction->average ? (double)length : 1;
    if (in->dtype == as && out->dtype == as &&
        fold_at_once(lane, reduction->fold, divisor, out->data, in, reduction->axes, length, lines))
        return TN_OK;
    tn_shape shape = tn_reduced_shape(&in->shape, reduction->axes, true);
    tn_array kept = tn_dense_array(out->data, out->dtype, &shape);
    if (length == 1) {
        tn_core_copy(rt, &kept, in);
        return TN_OK;
    }
    fold_pass pass = {.kernels = rt->kernels,
                      .lane = lane,
                      .fold = reduction->fold,
                      .as = as,
                      .divisor = divisor};
    return fold_in_passes(rt, &pass, &kept, *in, reduction->axes);
}
