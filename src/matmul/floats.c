/* Shares float products out between threads: by slots if there are enough, and otherwise by the
 * rows or columns of each. */
#include "matmul/schedule.h"

/* Vector multiply-adds that make a second thread worth its hand-over. */
enum { WORK_PER_PART = 1 << 14, BYTES_IN_FLIGHT = 16 << 10 };

typedef struct {
    tn_schedule plan;
    tn_product product;
    bool small; /* the plan is then unused */
    const tn_walk *slots;
    char *scratch;
} float_job;

/* A product with few rows is bound by loading b, which counts as four rows' worth. */
static int parts_for(const tn_runtime *rt, const float_job *job, int64_t slots) {
    const tn_product *p = &job->product;
    double work = (double)slots * (double)(p->rows + 4) * (double)(p->depth + 4) *
                  (double)tn_larger(p->columns, job->plan.lane->width);
    double least = (double)WORK_PER_PART * job->plan.lane->width;
    return work < 2 * least ? 1 : work >= least * rt->threads ? rt->threads : (int)(work / least);
}

static void matrix_part(void *argument, int part, int parts) {
    const float_job *job = argument;
    char *scratch = job->scratch + part * tn_scratch_bytes(&job->plan);
    if (parts == 1) {
        tn_run_schedule(&job->plan, &job->product, scratch);
        return;
    }
    tn_product piece = job->product;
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
    bool in_runs =
        job->small && product.b.column == product.out.column && !tn_activates_afterwards(&product);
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

static tn_status run(tn_runtime *rt, float_job *job, tn_task *task, int parts) {
    size_t bytes = (size_t)(parts * tn_scratch_bytes(&job->plan));
    job->scratch = tn_allocate(rt, bytes);
    if (!job->scratch)
        return rt->status;
    tn_parallel(task, job, parts);
    tn_release(rt, job->scratch, bytes);
    return TN_OK;
}

tn_status tn_multiply_floats(tn_runtime *rt, const tn_product *product) {
    if (tn_is_small_product(rt->kernels->lanes[product->dtype], product)) {
        tn_run_small(rt->kernels, product, 1, NULL);
        return TN_OK;
    }
    float_job job;
    job.product = *product;
    tn_schedule_product(&job.plan, rt->kernels, &job.product);
    return run(rt, &job, matrix_part, parts_for(rt, &job, 1));
}

tn_status tn_multiply_float_slots(tn_runtime *rt, const tn_product *product, tn_walk *slots) {
    const tn_lane *lane = rt->kernels->lanes[product->dtype];
    float_job job = {.plan = {.kernels = rt->kernels, .lane = lane},
                     .product = *product,
                     .small = tn_is_small_product(lane, product),
                     .slots = slots};
    if (!job.small)
        tn_schedule_product(&job.plan, rt->kernels, &job.product);
    int parts = parts_for(rt, &job, slots->count);
    if (!job.small && parts_for(rt, &job, 1) == parts && slots->count % parts != 0 &&
        slots->count < 8 * parts)
        return tn_multiply_each_slot(rt, tn_multiply_floats, *product, slots, false);
    /* Each strip of a run of small products finds their operands still in the level 1 cache. */
    if (job.small && product->rows > lane->tile_rows[tn_vectors_for(lane, product->columns) - 1]) {
        int64_t bytes =
            (product->rows + product->columns) * (product->depth + 1) * product->out.column;
        tn_walk_limit(slots, tn_larger(BYTES_IN_FLIGHT / bytes, 1));
    }
    parts = (int)tn_lesser(parts, slots->count);
    tn_walk_spread(slots, parts);
    return run(rt, &job, slots_part, parts);
}
