#include "matmul/schedule.h"

enum {
    LEVEL_1_BYTES = 32 << 10,
    DEPTH_BLOCK = 384,      /* a strip of a this deep stays in the level 1 cache */
    DOT_DEPTH_BLOCK = 4096, /* and so do the rows of a that dot products reuse */
    STREAM_DEPTH = 16,      /* rows of b that the hardware prefetches side by side */
    PACKED_ROWS = 48,       /* whole cache lines, and whole strips of either usual height */
    ALIASING_STRIDE = 2048  /* its multiples fall into one or two sets of the level 1 cache */
};

TN_INLINE void swap_operands(tn_product *product) {
    tn_block a = product->a;
    int64_t rows = product->rows;
    product->rows = product->columns;
    product->columns = rows;
    product->a = tn_block_transposed(product->b);
    product->b = tn_block_transposed(a);
    product->addend = tn_block_transposed(product->addend);
    product->out = tn_block_transposed(product->out);
    if (product->columns == 1)
        product->out.column = product->out.row;
}

/* The costs are rough counts of cycles, for two multiply-adds and two loads per cycle. */

TN_INLINE double transposing_cost(const tn_lane *lane, int64_t rows, int64_t columns) {
    return 30 + 4.0 * lane->width * (double)tn_vectors_for(lane, rows) *
                    (double)tn_vectors_for(lane, columns);
}

TN_INLINE double tile_cost(const tn_schedule *plan, int64_t rows, int64_t columns, int64_t depth,
                           tn_block b, bool stages_out) {
    int64_t vectors = tn_vectors_for(plan->lane, columns);
    double registers = (double)rows * (double)vectors;
    double per_step = registers * (vectors == 1 ? 0.7 : 0.5);
    double latency =
        vectors > plan->lane->tile_vectors ? 4.0 * (double)vectors / plan->lane->tile_vectors : 4;
    double cost = (per_step > latency ? per_step : latency) * (double)depth + 2 * registers;
    if (b.column != plan->size)
        cost += b.row == plan->size ? transposing_cost(plan->lane, depth, columns)
                                    : (double)depth * (double)columns;
    return cost + (stages_out ? transposing_cost(plan->lane, rows, columns) : 0);
}

TN_INLINE double dot_cost(const tn_schedule *plan, int64_t rows, int64_t columns, int64_t depth,
                          tn_block a, tn_block b) {
    if (b.row != plan->size || rows > 4 * TN_DOT_ROWS)
        return 1e300;
    double steps = (double)tn_vectors_for(plan->lane, depth);
    double per_column = steps * (rows == 1 ? 1 : 0.6 * (double)rows) + 2.5 * (double)rows;
    return per_column * (double)((columns + 3) & ~INT64_C(3)) +
           (a.column == plan->size ? 0 : 30 + 0.7 * (double)rows * (double)depth);
}

static void choose_form(tn_schedule *plan, const tn_product *p) {
    plan->swapped = plan->dots = false;
    if (p->b.column == plan->size && p->columns >= 2 * plan->lane->width)
        return;
    tn_block left = tn_block_transposed(p->b);
    tn_block right = tn_block_transposed(p->a);
    const double costs[] = {
        tile_cost(plan, p->rows, p->columns, p->depth, p->b, false),
        tile_cost(plan, p->columns, p->rows, p->depth, right, p->rows > 1 && p->columns > 1),
        dot_cost(plan, p->rows, p->columns, p->depth, p->a, p->b),
        dot_cost(plan, p->columns, p->rows, p->depth, left, right),
    };
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = costs[i] < costs[best] ? i : best;
    plan->swapped = best % 2 == 1;
    plan->dots = best >= 2;
}

static void plan_dots(tn_schedule *plan, const tn_product *p) {
    plan->packs_a = p->a.column != plan->size;
    plan->packs_b = plan->stages_out = plan->prefetches = plan->splits_rows = false;
    plan->vectors = 1;
    plan->height = plan->lane->dot_rows;
    plan->packed_rows = p->rows;
    plan->depth_block = tn_lesser(p->depth, DOT_DEPTH_BLOCK);
    /* Several groups of rows take turns at a few columns while those are in cache. */
    plan->column_block = p->rows > plan->height && !plan->packs_a ? 32 : p->columns;
}

/* A strip of a transposed a takes a little of many cache lines. That is slow from afar, and slow
 * again for each panel if the lines crowd each other out of the level 1 cache. */
TN_INLINE bool pays_to_pack_a(const tn_schedule *plan, const tn_product *p, int64_t panel,
                              int64_t cache) {
    int64_t step = tn_magnitude(p->a.column);
    if (step <= TN_ALIGNMENT || p->columns <= 2 * panel)
        return false;
    /* A step that is a multiple of a large power of two reaches only some of the cache's sets. */
    int64_t claim = tn_larger(step & -step, 2 * TN_ALIGNMENT);
    return claim >= ALIASING_STRIDE || p->rows * p->depth * plan->size > 2 * cache ||
           (p->depth * claim >= LEVEL_1_BYTES && p->columns > 6 * panel);
}

/* For a few rows against a b that comes from memory. Returns how many rows of b to read side by
 * side, and may lower the share of the cache that they get. */
static int64_t plan_stream(tn_schedule *plan, const tn_product *p, int64_t *cache) {
    if (plan->lane->width * plan->size != 32)
        return p->rows > 2 ? 2 * STREAM_DEPTH : STREAM_DEPTH;
    /* Cores with AVX2 follow half as many. More pay only if several strips use them, and then need
     * asking for, and packing if they would push each other out of the caches. */
    plan->reads_ahead = true;
    if (p->rows < 8 || p->b.row % ALIASING_STRIDE != 0 ||
        p->depth * p->columns * plan->size <= 4 * *cache)
        return p->rows <= 8 ? STREAM_DEPTH / 2 : 2 * STREAM_DEPTH;
    plan->packs_b = plan->packs_in_passing = true;
    *cache /= 2;
    return tn_lesser(p->rows + STREAM_DEPTH / 2, 2 * STREAM_DEPTH);
}

static void plan_tiles(tn_schedule *plan, const tn_product *p) {
    const tn_lane *lane = plan->lane;
    int64_t cache = tn_this_machine()->cache;
    plan->vectors = (int)tn_cut_evenly(tn_vectors_for(lane, p->columns), lane->tile_vectors).size;
    plan->height = lane->tile_rows[plan->vectors - 1];
    plan->packed_rows = PACKED_ROWS;
    plan->stages_out = p->out.column != plan->size;
    int64_t panel = (int64_t)plan->vectors * lane->width;
    int64_t b_bytes = p->depth * p->columns * plan->size;
    bool few_rows = p->rows <= 6 * plan->height;
    bool cached = p->depth * tn_magnitude(p->b.row) <= cache / 2;
    bool aligned = ((uintptr_t)p->b.data | (uintptr_t)p->b.row) % TN_ALIGNMENT == 0 &&
                   p->b.row % ALIASING_STRIDE != 0;
    /* With few rows, b is hardly reused, and what counts is reading long runs of it from memory. */
    bool streams =
        p->b.column == plan->size && few_rows && b_bytes > cache && p->columns > 2 * panel;
    plan->packs_b =
        p->b.column != plan->size || !(few_rows || b_bytes <= cache / 32 || (cached && aligned));
    plan->packs_a = pays_to_pack_a(plan, p, panel, cache);
    plan->prefetches = !streams && p->rows * p->columns * plan->size >= cache;
    plan->depth_block =
        tn_cut_evenly(p->depth, streams ? plan_stream(plan, p, &cache) : DEPTH_BLOCK).size;
    plan->column_block = p->columns;
    if (b_bytes > cache / 2 || plan->stages_out) {
        int64_t fits =
            cache / 2 / plan->size / tn_larger(plan->depth_block + (streams ? p->rows : 0), 16);
        plan->column_block =
            panel * tn_cut_evenly(tn_divide_up(p->columns, panel), tn_larger(fits / panel, 1)).size;
    }
    /* Each thread should touch its own part of the largest operand. Rows are the natural cut. */
    plan->splits_rows = p->rows >= p->columns || (p->rows >= p->depth && !few_rows);
}

void tn_schedule_product(tn_schedule *plan, const tn_kernels *kernels, tn_product *product) {
    plan->kernels = kernels;
    plan->lane = kernels->lanes[product->dtype];
    plan->size = tn_element_size(product->dtype);
    plan->reads_ahead = plan->packs_in_passing = false;
    choose_form(plan, product);
    if (plan->swapped)
        swap_operands(product);
    if (plan->dots)
        plan_dots(plan, product);
    else
        plan_tiles(plan, product);
    int64_t panel = (int64_t)plan->vectors * plan->lane->width;
    int64_t width = plan->column_block + panel;
    /* A strip needs no more than its rows would as panels of their own. */
    plan->a_bytes =
        plan->packs_a ? plan->packed_rows * tn_panel_bytes(plan, 1, plan->depth_block) : 0;
    plan->b_bytes = plan->packs_b ? tn_divide_up(plan->column_block, panel) *
                                        tn_panel_bytes(plan, panel, plan->depth_block)
                                  : 0;
    plan->out_bytes =
        plan->stages_out ? tn_round_up(product->rows * width * plan->size, TN_ALIGNMENT) : 0;
}
