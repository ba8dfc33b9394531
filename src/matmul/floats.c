/* Shares float products out between threads: by slots if there are enough, and otherwise by the
 * rows or columns of each. */
#include "matmul/schedule.h"

/* Vector multiply-adds that make a second thread worth moving fresh operands to it. This is set by
 * whole training steps; a product that is repeated on its own would gain from less. */
enum { WORK_PER_PART = 9 << 14 };

typedef struct {
    tn_schedule plan;
    tn_product product;
    bool small;        /* the plan is then unused */
    char *second_half; /* room for the product over the second half of the depth, or NULL */
    tn_walk *slots;    /* or NULL */
    char *scratch;
} float_job;

/* In units of the least for a part. A product with few rows is bound by loading b, which counts as
 * four rows' worth. */
static double load_of(const float_job *job, int64_t slots) {
    const tn_product *p = &job->product;
    int width = job->plan.lane->width;
    return (double)slots * (double)(p->rows + 4) * (double)(p->depth + 4) *
           (double)tn_larger(p->columns, width) / (WORK_PER_PART * width);
}

/* The least work and the largest operand for one thread are divided by `nearness`. */
static int parts_for(const tn_runtime *rt, const float_job *job, int64_t slots, int nearness) {
    const tn_product *p = &job->product;
    double load = load_of(job, slots);
    int64_t largest = tn_larger(tn_larger(p->rows, p->columns) * p->depth, p->rows * p->columns);
    if (load >= 2)
        return load >= rt->threads ? rt->threads : (int)load;
    bool resident = (double)slots * (double)(largest * tn_element_size(p->dtype) * nearness) >=
                    TN_RESIDENT_BYTES;
    return rt->threads > 1 && (resident || load * nearness >= 2) ? 2 : 1;
}

static void run_share(const float_job *job, tn_product piece, int part, int parts, char *scratch) {
    tn_range rows = {0, piece.rows};
    tn_range columns = {0, piece.columns};
    int64_t line = TN_ALIGNMENT / job->plan.size;
    if (job->plan.splits_rows)
        rows = tn_share(piece.rows, job->plan.swapped ? line : 1, part, parts);
    else
        columns = tn_share(piece.columns, line, part, parts);
    piece.rows = rows.stop - rows.start;
    piece.columns = columns.stop - columns.start;
    if (piece.rows == 0 || piece.columns == 0)
        return;
    piece.a = tn_block_at(piece.a, rows.start, 0);
    piece.b = tn_block_at(piece.b, 0, columns.start);
    piece.out = tn_block_at(piece.out, rows.start, columns.start);
    if (piece.addend.data)
        piece.addend = tn_block_at(piece.addend, rows.start, columns.start);
    tn_run_schedule(&job->plan, &piece, scratch);
}

static void matrix_part(void *argument, int part, int parts) {
    const float_job *job = argument;
    char *scratch = job->scratch + part * tn_scratch_bytes(&job->plan);
    if (!job->second_half) {
        run_share(job, job->product, part, parts, scratch);
        return;
    }
    int first_parts = (parts + 1) / 2;
    tn_product half = job->product;
    half.depth = job->product.depth / 2;
    if (part < first_parts)
        run_share(job, half, part, first_parts, scratch);
    half.a = tn_block_at(half.a, 0, half.depth);
    half.b = tn_block_at(half.b, half.depth, 0);
    half.depth = job->product.depth - half.depth;
    half.out.data = job->second_half;
    half.addend.data = NULL;
    if (parts == 1 || part >= first_parts)
        run_share(job, half, part % first_parts, (int)tn_larger(parts / 2, 1), scratch);
}

static void select_slot(const tn_schedule *plan, tn_product *product, const tn_cursor *at,
                        int64_t row, int64_t column) {
    tn_product_select(product, at, row, column);
    if (plan->swapped) {
        char *a = product->a.data;
        product->a.data = product->b.data;
        product->b.data = a;
    }
}

static void slots_part(void *argument, int part, int parts) {
    const float_job *job = argument;
    tn_product product = job->product;
    bool in_runs = job->small && !tn_activates_afterwards(&product);
    tn_cursor at;
    tn_cursor_start(&at, job->slots, part, parts);
    while (tn_cursor_next(&at)) {
        for (int64_t row = 0; row < at.rows; row++) {
            for (int64_t column = 0; column < (in_runs ? 1 : at.columns); column++) {
                select_slot(&job->plan, &product, &at, row, column);
                if (job->small)
                    tn_run_small(job->plan.kernels, &product, in_runs ? at.columns : 1,
                                 job->slots->steps[job->slots->rank - 1]);
                else
                    tn_run_schedule(&job->plan, &product,
                                    job->scratch + part * tn_scratch_bytes(&job->plan));
            }
        }
    }
}

static tn_status run(tn_runtime *rt, float_job *job, tn_task *task, int64_t slots) {
    int most = parts_for(rt, job, slots, TN_NEAR_FACTOR);
    int parts = most > 1 ? tn_parts_now(rt, parts_for(rt, job, slots, 1), load_of(job, slots)) : 1;
    size_t bytes = (size_t)(most * tn_scratch_bytes(&job->plan));
    job->scratch = tn_allocate(rt, bytes);
    if (!job->scratch)
        return rt->status;
    if (job->slots) {
        parts = (int)tn_lesser(parts, slots);
        tn_walk_spread(job->slots, parts);
    }
    rt->shared_rows =
        parts > 1 && !job->slots && !job->second_half && job->plan.splits_rows != job->plan.swapped;
    tn_parallel(task, job, parts);
    tn_release(rt, job->scratch, bytes);
    return TN_OK;
}

/* Some products are summed in two halves of the depth, whatever the threads, so that two threads
 * can each keep to their own rows of a large b: a few rows against a weight, and the gradient of a
 * small weight over a large batch. */
static bool sums_in_halves(const tn_product *p) {
    int64_t size = p->out.column;
    bool few_rows = 8 * p->rows <= p->depth && p->rows < p->columns;
    bool over_batch = p->a.row == size && p->depth >= 4 * tn_lesser(p->rows, p->columns);
    return p->b.column == size && (few_rows || over_batch) &&
           p->depth * tn_larger(p->rows, p->columns) >= TN_RESIDENT_BYTES / TN_NEAR_FACTOR / size;
}

static tn_status multiply_planned(tn_runtime *rt, const tn_product *product, char *second_half) {
    float_job job;
    job.product = *product;
    job.second_half = second_half;
    job.slots = NULL;
    tn_schedule_product(&job.plan, rt->kernels, &job.product);
    return run(rt, &job, matrix_part, 1);
}

static tn_status multiply_whole(tn_runtime *rt, const tn_product *product) {
    return multiply_planned(rt, product, NULL);
}

static tn_status multiply_in_halves(tn_runtime *rt, const tn_lane *lane, tn_product product) {
    tn_function activation = product.activation;
    int64_t count = product.rows * product.columns;
    size_t bytes = (size_t)(count * product.out.column);
    char *second_half = tn_allocate(rt, bytes);
    product.activation = TN_NO_ACTIVATION;
    if (second_half && multiply_planned(rt, &product, second_half) == TN_OK) {
        lane->map[TN_FN_ADD](product.out.data, (const void *[]){product.out.data, second_half},
                             count, 0, 0);
        if (activation != TN_NO_ACTIVATION)
            tn_activate(lane, activation, product.out, 1, count);
    }
    tn_release(rt, second_half, bytes);
    return rt->status;
}

tn_status tn_multiply_floats(tn_runtime *rt, const tn_product *product) {
    const tn_lane *lane = rt->kernels->lanes[product->dtype];
    if (tn_is_small_product(lane, product)) {
        tn_run_small(rt->kernels, product, 1, NULL);
        return TN_OK;
    }
    return sums_in_halves(product) ? multiply_in_halves(rt, lane, *product)
                                   : multiply_whole(rt, product);
}

tn_status tn_multiply_float_slots(tn_runtime *rt, const tn_product *product, tn_walk *slots) {
    const tn_lane *lane = rt->kernels->lanes[product->dtype];
    float_job job = {.plan = {.kernels = rt->kernels, .lane = lane},
                     .product = *product,
                     .small = tn_is_small_product(lane, product),
                     .slots = slots};
    if (!job.small)
        tn_schedule_product(&job.plan, rt->kernels, &job.product);
    int parts = parts_for(rt, &job, slots->count, 1);
    if (!job.small && parts_for(rt, &job, 1, 1) >= parts && slots->count % parts != 0 &&
        slots->count < 8 * parts)
        return tn_multiply_each_slot(rt, multiply_whole, *product, slots, false);
    return run(rt, &job, slots_part, slots->count);
}
