/* Products so small that planning them would take about as long as computing them. */
#include "matmul/schedule.h"

enum { MOST_STEPS = 1 << 14, MOST_DEPTH = 256, PANEL_BYTES = 16 << 10 };

TN_INLINE bool suits_dots(const tn_lane *lane, const tn_product *p) {
    int64_t size = p->out.column;
    return p->rows <= lane->dot_rows && p->a.column == size && p->b.row == size &&
           (p->b.column != size || p->columns == 1);
}

/* A few columns against many rows are dot products too, with the operands swapped. */
TN_INLINE bool suits_swapped_dots(const tn_lane *lane, const tn_product *p) {
    int64_t size = p->out.column;
    return p->columns <= lane->dot_rows && p->a.column == size && p->b.row == size &&
           p->rows > p->columns && p->depth >= tn_larger(lane->width, 5 * p->columns) &&
           (p->b.column != size || p->columns == 1);
}

TN_INLINE bool are_few_dots(const tn_lane *lane, int64_t lines, int64_t depth) {
    return depth <= 4 * MOST_DEPTH && lines <= MOST_STEPS &&
           (depth + lane->width) * lines <= MOST_STEPS;
}

bool tn_is_small_product(const tn_lane *lane, const tn_product *p) {
    if (suits_swapped_dots(lane, p))
        return are_few_dots(lane, p->rows, p->depth);
    if (suits_dots(lane, p))
        return are_few_dots(lane, p->columns, p->depth);
    int64_t size = tn_element_size(p->dtype);
    int64_t vectors = tn_vectors_for(lane, p->columns);
    if (p->columns > MOST_STEPS || p->depth > MOST_DEPTH || p->rows > MOST_STEPS ||
        tn_larger(p->rows, 4) * vectors * tn_larger(p->depth, 4) > MOST_STEPS ||
        (p->addend.data && p->addend.column != size))
        return false;
    /* Transposing b pays from a few rows on, and a tile that is mostly empty does only if short. */
    bool fills_tile = 4 * p->columns >= 3 * lane->width || (p->rows + 4) * (p->depth + 1) <= 512;
    return fills_tile &&
           (p->b.column == size ||
            (p->b.row == size && (p->rows > lane->dot_rows || p->depth <= 2 * lane->width) &&
             p->depth * vectors * lane->width * size <= PANEL_BYTES));
}

TN_INLINE void move_on(tn_tile *tile, int64_t a, int64_t b, int64_t addend, int64_t out) {
    tile->a.data += a;
    tile->b.data += b;
    tile->addend.data = tile->addend.data ? tile->addend.data + addend : NULL;
    tile->out.data += out;
}

/* The tile's repeats run down the strips of one height. Both of these leave it where it was. */
TN_INLINE void run_strips(const tn_lane *lane, tn_tile *tile, int64_t vectors, tn_cut cut) {
    tile->repeats = cut.full;
    tile->a_jump = cut.size * tile->a.row;
    tile->addend_jump = cut.size * tile->addend.row;
    tile->out_jump = cut.size * tile->out.row;
    lane->tiles[vectors - 1][cut.size - 1](tile);
    if (cut.full == cut.pieces)
        return;
    int64_t done = cut.full * cut.size;
    move_on(tile, done * tile->a.row, 0, done * tile->addend.row, done * tile->out.row);
    tile->repeats = cut.pieces - cut.full;
    tile->a_jump -= tile->a.row;
    tile->addend_jump -= tile->addend.row;
    tile->out_jump -= tile->out.row;
    lane->tiles[vectors - 1][cut.size - 2](tile);
    move_on(tile, -done * tile->a.row, 0, -done * tile->addend.row, -done * tile->out.row);
}

static TN_NOINLINE void run_panels(const tn_lane *lane, tn_tile *tile, int64_t rows) {
    const int64_t columns = tile->columns;
    const int64_t size = tile->out.column;
    for (int64_t left = columns; left > 0; left -= tile->columns) {
        int64_t vectors = tn_cut_evenly(tn_vectors_for(lane, left), lane->tile_vectors).size;
        tile->columns = tn_lesser(vectors * lane->width, left);
        run_strips(lane, tile, vectors, tn_cut_evenly(rows, lane->tile_rows[vectors - 1]));
        move_on(tile, 0, tile->columns * size, tile->columns * size, tile->columns * size);
    }
    move_on(tile, 0, -columns * size, -columns * size, -columns * size);
    tile->columns = columns;
}

/* Each slot is finished before the next starts, so that memory is read in order. */
TN_INLINE void run_tiles(const tn_lane *lane, tn_tile *tile, int64_t rows, int64_t slots,
                         const int64_t *jumps) {
    int64_t vectors = tn_vectors_for(lane, tile->columns);
    bool wide = vectors > lane->tile_vectors;
    tn_cut cut = wide ? (tn_cut){0} : tn_cut_evenly(rows, lane->tile_rows[vectors - 1]);
    if (slots > 1 && cut.pieces == 1) {
        tile->repeats = slots;
        tile->a_jump = jumps[TN_SLOT_A];
        tile->b_jump = jumps[TN_SLOT_B];
        tile->addend_jump = jumps[TN_SLOT_ADDEND];
        tile->out_jump = jumps[TN_SLOT_OUT];
        lane->tiles[vectors - 1][rows - 1](tile);
        return;
    }
    while (true) {
        if (wide)
            run_panels(lane, tile, rows);
        else
            run_strips(lane, tile, vectors, cut);
        if (--slots == 0)
            return;
        move_on(tile, jumps[TN_SLOT_A], jumps[TN_SLOT_B], jumps[TN_SLOT_ADDEND],
                jumps[TN_SLOT_OUT]);
    }
}

static void run_transposing(const tn_kernels *kernels, const tn_lane *lane, tn_tile *tile,
                            int64_t rows) {
    _Alignas(TN_ALIGNMENT) char panel[PANEL_BYTES];
    int64_t size = tile->out.column;
    tn_block packed = {panel, tn_vectors_for(lane, tile->columns) * lane->width * size, size};
    if (tile->depth > 0 && !lane->move(&packed, &tile->b, tile->depth, tile->columns))
        tn_copy_block(kernels, size, packed, tile->b, tile->depth, tile->columns);
    tile->b = tn_block_at(packed, 0, 0);
    run_tiles(lane, tile, rows, 1, NULL);
}

static void run_swapped_dots(const tn_lane *lane, tn_tile *tile, const tn_product *product) {
    tile->a = tn_block_transposed(product->b);
    tile->b = tn_block_transposed(product->a);
    tile->addend = tn_block_transposed(product->addend);
    tile->out = tn_block_transposed(product->out);
    tile->columns = product->rows;
    lane->dots[product->columns - 1](tile);
}

void tn_run_small(const tn_kernels *kernels, const tn_product *product, int64_t repeats,
                  const int64_t *jumps) {
    const tn_lane *lane = kernels->lanes[product->dtype];
    tn_tile tile = tn_tile_of(product);
    if (suits_swapped_dots(lane, product))
        run_swapped_dots(lane, &tile, product);
    else if (suits_dots(lane, product))
        lane->dots[product->rows - 1](&tile);
    else if (tile.b.column == tile.out.column)
        run_tiles(lane, &tile, product->rows, repeats, jumps);
    else
        run_transposing(kernels, lane, &tile, product->rows);
    if (tn_activates_afterwards(product))
        tn_activate(lane, product->activation, product->out, 1, product->rows * product->columns);
}
