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
    bool fills_tile = 4 * p->columns >= (p->depth <= 4 * lane->width ? 2 : 3) * lane->width ||
                      (p->rows + 4) * (p->depth + 1) <= 512;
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

/* The products that are still to do, and the bytes from one to the next in each operand. */
typedef struct {
    int64_t count;
    int64_t a, b, addend, out;
} slot_run;

/* Each slot is finished before the next starts, so that memory is read in order. */
TN_INLINE bool next_slot(tn_tile *tile, slot_run *slots) {
    if (--slots->count == 0)
        return false;
    move_on(tile, slots->a, slots->b, slots->addend, slots->out);
    return true;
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

static TN_NOINLINE void run_panels(const tn_lane *lane, tn_tile *tile, int64_t rows,
                                   slot_run *slots) {
    const int64_t columns = tile->columns;
    const int64_t size = tile->out.column;
    const tn_cut panels = tn_cut_evenly(tn_vectors_for(lane, columns), lane->tile_vectors);
    const tn_cut wide = tn_cut_evenly(rows, lane->tile_rows[panels.size - 1]);
    const tn_cut narrow =
        panels.full == panels.pieces ? wide : tn_cut_evenly(rows, lane->tile_rows[panels.size - 2]);
    do {
        for (int64_t i = 0, left = columns; left > 0; i++, left -= tile->columns) {
            int64_t vectors = panels.size - (i >= panels.full);
            tile->columns = tn_lesser(vectors * lane->width, left);
            run_strips(lane, tile, vectors, i < panels.full ? wide : narrow);
            move_on(tile, 0, tile->columns * size, tile->columns * size, tile->columns * size);
        }
        move_on(tile, 0, -columns * size, -columns * size, -columns * size);
    } while (next_slot(tile, slots));
    tile->columns = columns;
}

TN_INLINE void run_tiles(const tn_lane *lane, tn_tile *tile, int64_t rows, slot_run slots) {
    int64_t vectors = tn_vectors_for(lane, tile->columns);
    if (vectors > lane->tile_vectors) {
        run_panels(lane, tile, rows, &slots);
        return;
    }
    tn_cut cut = tn_cut_evenly(rows, lane->tile_rows[vectors - 1]);
    if (cut.pieces > 1) {
        do
            run_strips(lane, tile, vectors, cut);
        while (next_slot(tile, &slots));
        return;
    }
    tile->repeats = slots.count;
    tile->a_jump = slots.a;
    tile->b_jump = slots.b;
    tile->addend_jump = slots.addend;
    tile->out_jump = slots.out;
    lane->tiles[vectors - 1][rows - 1](tile);
}

static void run_transposing(const tn_kernels *kernels, const tn_lane *lane, tn_tile *tile,
                            int64_t rows, slot_run *slots) {
    _Alignas(TN_ALIGNMENT) char panel[PANEL_BYTES];
    int64_t size = tile->out.column;
    tn_block packed = {panel, tn_vectors_for(lane, tile->columns) * lane->width * size, size};
    do {
        tn_block b = tn_block_at(tile->b, 0, 0);
        if (tile->depth > 0 && !lane->move(&packed, &tile->b, tile->depth, tile->columns))
            tn_copy_block(kernels, size, packed, b, tile->depth, tile->columns);
        tile->b = tn_block_at(packed, 0, 0);
        run_tiles(lane, tile, rows, (slot_run){.count = 1});
        tile->b = b;
    } while (next_slot(tile, slots));
}

TN_INLINE void run_dots(const tn_lane *lane, tn_tile *tile, int64_t rows, slot_run slots) {
    do
        lane->dots[rows - 1](tile);
    while (next_slot(tile, &slots));
}

static void run_swapped_dots(const tn_lane *lane, tn_tile *tile, const tn_product *product,
                             const slot_run *slots) {
    tile->a = tn_block_transposed(product->b);
    tile->b = tn_block_transposed(product->a);
    tile->addend = tn_block_transposed(product->addend);
    tile->out = tn_block_transposed(product->out);
    tile->columns = product->rows;
    run_dots(lane, tile, product->columns,
             (slot_run){slots->count, slots->b, slots->a, slots->addend, slots->out});
}

void tn_run_small(const tn_kernels *kernels, const tn_product *product, int64_t repeats,
                  const int64_t *jumps) {
    const tn_lane *lane = kernels->lanes[product->dtype];
    tn_tile tile = tn_tile_of(product);
    slot_run slots = {.count = 1};
    if (repeats > 1)
        slots = (slot_run){repeats, jumps[TN_SLOT_A], jumps[TN_SLOT_B], jumps[TN_SLOT_ADDEND],
                           jumps[TN_SLOT_OUT]};
    if (suits_swapped_dots(lane, product))
        run_swapped_dots(lane, &tile, product, &slots);
    else if (suits_dots(lane, product))
        run_dots(lane, &tile, product->rows, slots);
    else if (tile.b.column == tile.out.column)
        run_tiles(lane, &tile, product->rows, slots);
    else
        run_transposing(kernels, lane, &tile, product->rows, &slots);
    if (tn_activates_afterwards(product))
        tn_activate(lane, product->activation, product->out, 1, product->rows * product->columns);
}
