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

/* Copies `from` into panels `width` columns wide. Returns the first, and sets `jump` to the bytes
 * from one to the next. */
static tn_block pack_panels(const tn_schedule *plan, char *scratch, int64_t *jump, int64_t width,
                            tn_block from, int64_t depth, int64_t columns) {
    tn_block panel = {scratch, width * plan->size, plan->size};
    *jump = tn_panel_bytes(plan, width, depth);
    if (from.column == plan->size)
        plan->lane->pack(scratch, *jump, width, &from, depth, columns);
    else
        for (int64_t j = 0; j < columns; j += width, panel.data += *jump)
            tn_copy_block(plan->kernels, plan->size, panel, tn_block_at(from, 0, j), depth,
                          tn_lesser(width, columns - j));
    panel.data = scratch;
    return panel;
}

/* Strips of a that are ready for the kernels, all of one height. */
typedef struct {
    tn_block first;
    int64_t jump;
    int64_t height;
    int64_t rows;
} strips;

/* Dot products want dense rows, and tiles dense columns. */
TN_INLINE strips next_strips(const tn_schedule *plan, tn_block a, int64_t left, int64_t depth,
                             char *scratch) {
    tn_cut cut = tn_cut_evenly(left, plan->height);
    strips next = {a, 0, cut.size, cut.size * cut.full};
    if (plan->packs_a && depth > 0) {
        next.rows = tn_lesser(next.rows, plan->packed_rows / next.height * next.height);
        if (!plan->dots) {
            next.first = tn_block_transposed(pack_panels(plan, scratch, &next.jump, next.height,
                                                         tn_block_transposed(a), depth, next.rows));
            return next;
        }
        int64_t pitch = tn_vectors_for(plan->lane, depth) * plan->lane->width * plan->size;
        next.first = (tn_block){scratch, pitch, plan->size};
        tn_copy_block(plan->kernels, plan->size, next.first, a, next.rows, depth);
    }
    next.jump = next.height * next.first.row;
    return next;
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
    /* A first strip that cannot copy b, being low or the one that reads ahead, is the only one. */
    if (plan->packs_in_passing && block->columns % panel == 0) {
        tile.panels = scratch + plan->a_bytes;
        tile.panel_jump = tn_panel_bytes(plan, panel, block->depth);
    } else if (plan->packs_b && block->depth > 0) {
        tile.b = pack_panels(plan, scratch + plan->a_bytes, &tile.b_jump, panel, block->b,
                             block->depth, block->columns);
    }
    for (int64_t i = 0; i < block->rows;) {
        strips a =
            next_strips(plan, tn_block_at(block->a, i, 0), block->rows - i, block->depth, scratch);
        tile.a = tn_block_at(a.first, 0, 0);
        for (int64_t stop = i + a.rows; i < stop; i += a.height, tile.a.data += a.jump) {
            tile.out = tn_block_at(block->out, i, 0);
            if (block->addend.data)
                tile.addend = tn_block_at(block->addend, i, 0);
            if (plan->reads_ahead && i + a.height == block->rows) {
                tile.coming = tn_block_at(block->b, block->depth, 0).data;
                tile.coming_pitch = block->b.row;
            }
            run_strip(plan, &tile, a.height, cut);
            if (tile.panels) {
                tile.b = (tn_block){tile.panels, panel * plan->size, plan->size};
                tile.b_jump = tile.panel_jump;
                tile.panels = NULL;
            }
            if (tn_activates_afterwards(block) && tile.out.column == plan->size)
                tn_activate(plan->lane, block->activation, tile.out, a.height, block->columns);
        }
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
