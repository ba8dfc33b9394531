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

/* With one repeat to begin with, the repeats are free to run down the strips of one height. */
TN_INLINE void run_strips(const tn_lane *lane, tn_tile *tile, int64_t rows) {
    int64_t column = tn_vectors_for(lane, tile->columns) - 1;
    tn_cut cut = tn_cut_evenly(rows, lane->tile_rows[column]);
    bool single = tile->repeats == 1 && cut.pieces > 1;
    while (true) {
        int64_t count = single ? (cut.full > 0 ? cut.full : cut.pieces) : 1;
        if (single) {
            tile->repeats = count;
            tile->a_jump = cut.size * tile->a.row;
            tile->b_jump = 0;
            tile->addend_jump = cut.size * tile->addend.row;
            tile->out_jump = cut.size * tile->out.row;
        }
        lane->tiles[column][cut.size - 1](tile);
        cut.pieces -= count;
        if (cut.pieces == 0)
            return;
        tile->a.data += count * cut.size * tile->a.row;
        tile->out.data += count * cut.size * tile->out.row;
        if (tile->addend.data)
            tile->addend.data += count * cut.size * tile->addend.row;
        cut.full -= count;
        cut.size -= cut.full == 0;
    }
}

static TN_NOINLINE void run_panels(const tn_lane *lane, tn_tile *tile, int64_t rows) {
    const int64_t columns = tile->columns;
    const int64_t repeats = tile->repeats;
    char *a = tile->a.data;
    char *addend = tile->addend.data;
    char *out = tile->out.data;
    for (int64_t first = 0; first < columns; first += tile->columns) {
        int64_t vectors = tn_vectors_for(lane, columns - first);
        tile->columns = tn_lesser(tn_cut_evenly(vectors, lane->tile_vectors).size * lane->width,
                                  columns - first);
        tile->repeats = repeats;
        tile->a.data = a;
        tile->addend.data = addend ? addend + first * tile->addend.column : NULL;
        tile->out.data = out + first * tile->out.column;
        run_strips(lane, tile, rows);
        tile->b.data += tile->columns * tile->b.column;
    }
}

TN_INLINE void run_tiles(const tn_lane *lane, tn_tile *tile, int64_t rows) {
    if (tile->columns > (int64_t)lane->tile_vectors * lane->width)
        run_panels(lane, tile, rows);
    else
        run_strips(lane, tile, rows);
}

static void run_transposing(const tn_kernels *kernels, const tn_lane *lane, tn_tile *tile,
                            int64_t rows) {
    _Alignas(TN_ALIGNMENT) char panel[PANEL_BYTES];
    int64_t size = tile->out.column;
    tn_block packed = {panel, tn_vectors_for(lane, tile->columns) * lane->width * size, size};
    if (tile->depth > 0 && !lane->move(&packed, &tile->b, tile->depth, tile->columns))
        tn_copy_block(kernels, size, packed, tile->b, tile->depth, tile->columns);
    tile->b = tn_block_at(packed, 0, 0);
    run_tiles(lane, tile, rows);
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
    if (repeats > 1) {
        tile.repeats = repeats;
        tile.a_jump = jumps[TN_SLOT_A];
        tile.b_jump = jumps[TN_SLOT_B];
        tile.addend_jump = jumps[TN_SLOT_ADDEND];
        tile.out_jump = jumps[TN_SLOT_OUT];
    }
    if (suits_swapped_dots(lane, product))
        run_swapped_dots(lane, &tile, product);
    else if (suits_dots(lane, product))
        lane->dots[product->rows - 1](&tile);
    else if (tile.b.column == tile.out.column)
        run_tiles(lane, &tile, product->rows);
    else
        run_transposing(kernels, lane, &tile, product->rows);
    if (tn_activates_afterwards(product))
        tn_activate(lane, product->activation, product->out, 1, product->rows * product->columns);
}
