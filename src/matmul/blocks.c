/* The loops around the kernels: blocks of b stay in the level 2 cache while strips of a, one tile
 * high, pass across them. */
#include "matmul/schedule.h"

TN_INLINE tn_tile_kernel *kernel_for(const tn_schedule *plan, int64_t rows, int64_t columns) {
    if (plan->dots)
        return plan->lane->dots[rows - 1];
    return plan->lane->tiles[tn_vectors_for(plan->lane, columns) - 1][rows - 1];
}

/* How the columns of a block fall into panels. */
typedef struct {
    int64_t panels; /* whole ones */
    int64_t width;
    int64_t rest; /* columns after them */
} panel_cut;

static void run_strip(const tn_schedule *plan, tn_tile *tile, int64_t rows, panel_cut cut) {
    if (cut.panels > 0) {
        tile->columns = cut.width;
        tile->repeats = cut.panels;
        kernel_for(plan, rows, cut.width)(tile);
    }
    if (cut.rest > 0) {
        tn_tile last = *tile;
        last.b.data += cut.panels * tile->b_jump;
        last.out.data += cut.panels * tile->out_jump;
        if (last.addend.data)
            last.addend.data += cut.panels * tile->addend_jump;
        last.columns = cut.rest;
        last.repeats = 1;
        kernel_for(plan, rows, cut.rest)(&last);
    }
}

/* Dot products want dense rows, and tiles short steps from column to column. */
static tn_block pack_rows(const tn_schedule *plan, tn_block a, int64_t rows, int64_t depth,
                          char *scratch) {
    if (plan->dots) {
        tn_block packed = {scratch,
                           tn_vectors_for(plan->lane, depth) * plan->lane->width * plan->size,
                           plan->size};
        tn_copy_block(plan->kernels, plan->size, packed, a, rows, depth);
        return packed;
    }
    tn_block packed = {scratch, plan->packed_rows * plan->size, plan->size};
    tn_copy_block(plan->kernels, plan->size, packed, tn_block_transposed(a), depth, rows);
    return tn_block_transposed(packed);
}

/* A product no deeper and no wider than one block. */
static void run_block(const tn_schedule *plan, const tn_product *block, char *scratch) {
    panel_cut cut = {1, block->columns, 0};
    int64_t panel = (int64_t)plan->vectors * plan->lane->width;
    if (!plan->dots && block->columns > panel)
        cut = (panel_cut){block->columns / panel, panel, block->columns % panel};
    tn_tile tile = tn_tile_of(block);
    tile.prefetches = plan->prefetches;
    tile.b_jump = tile.out_jump = panel * plan->size;
    tile.addend_jump = panel * block->addend.column;
    if (plan->packs_b && block->depth > 0) {
        tile.b = (tn_block){scratch + plan->a_bytes, panel * plan->size, plan->size};
        tile.b_jump = block->depth * tile.b.row;
        tn_block packed = tile.b;
        for (int64_t j = 0; j < block->columns; j += panel, packed.data += tile.b_jump)
            tn_copy_block(plan->kernels, plan->size, packed, tn_block_at(block->b, 0, j),
                          block->depth, tn_lesser(panel, block->columns - j));
    }
    tn_block a = block->a;
    tn_range at_hand = {0, plan->packs_a && block->depth > 0 ? 0 : block->rows};
    for (int64_t i = 0; i < block->rows;) {
        int64_t rows = tn_strip_height(plan->height, block->rows - i);
        if (i + rows > at_hand.stop) {
            at_hand = (tn_range){i, tn_lesser(i + plan->packed_rows, block->rows)};
            a = pack_rows(plan, tn_block_at(block->a, i, 0), at_hand.stop - i, block->depth,
                          scratch);
        }
        tile.a = tn_block_at(a, i - at_hand.start, 0);
        tile.out = tn_block_at(block->out, i, 0);
        if (block->addend.data)
            tile.addend = tn_block_at(block->addend, i, 0);
        run_strip(plan, &tile, rows, cut);
        if (tn_activates_afterwards(block) && tile.out.column == plan->size)
            tn_activate(plan->lane, block->activation, tile.out, rows, block->columns);
        i += rows;
    }
    if (tn_activates_afterwards(block) && block->out.column != plan->size)
        tn_activate(plan->lane, block->activation, tn_block_transposed(block->out), block->columns,
                    block->rows);
}

TN_INLINE bool reads_addend(const tn_schedule *plan, tn_block addend) {
    return !addend.data || plan->dots || addend.column == plan->size || addend.column == 0;
}

void tn_run_schedule(const tn_schedule *plan, const tn_product *product, char *scratch) {
    for (int64_t j = 0; j < product->columns; j += plan->column_block) {
        tn_product block = *product;
        block.columns = tn_lesser(plan->column_block, product->columns - j);
        block.out = tn_block_at(product->out, 0, j);
        if (plan->stages_out)
            block.out =
                (tn_block){scratch + plan->a_bytes + plan->b_bytes,
                           tn_round_up(block.columns, plan->lane->width) * plan->size, plan->size};
        if (product->addend.data)
            block.addend = tn_block_at(product->addend, 0, j);
        if (!reads_addend(plan, block.addend)) {
            tn_copy_block(plan->kernels, plan->size, block.out, block.addend, block.rows,
                          block.columns);
            block.addend = block.out;
        }
        int64_t k = 0;
        do {
            block.depth = tn_lesser(plan->depth_block, product->depth - k);
            block.a = tn_block_at(product->a, 0, k);
            block.b = tn_block_at(product->b, k, j);
            k += block.depth;
            block.activation = k == product->depth ? product->activation : TN_NO_ACTIVATION;
            run_block(plan, &block, scratch);
            block.addend = block.out;
            block.beta = 1;
        } while (k < product->depth);
        if (plan->stages_out)
            tn_copy_block(plan->kernels, plan->size, tn_block_at(product->out, 0, j), block.out,
                          block.rows, block.columns);
    }
}
