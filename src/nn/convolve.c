/* The three passes of a convolution, each an indexed product per band and group. */
#include "nn/convolve_plan.h"

#include <string.h>

static char *row_in_array(const tn_conv_plan *plan, const tn_picture *picture, int64_t image,
                          int64_t row) {
    int64_t pixel = picture->array.channels_last ? picture->channels : 1;
    return picture->array.data + (image * picture->channels * picture->height + row * pixel) *
                                     picture->width * plan->size;
}

/* Copies rows that exist between an image and the staged band that starts with them. From planes it
 * takes a few channels at a time, which the hardware can then prefetch side by side. */
static void move_rows(const tn_conv_plan *plan, const tn_picture *picture, int64_t image,
                      tn_range rows, char *staged, bool inwards) {
    int64_t size = plan->size;
    bool last = picture->array.channels_last;
    int64_t few = last ? picture->channels : TN_ALIGNMENT / size;
    tn_block given = {row_in_array(plan, picture, image, 0), last ? picture->channels * size : size,
                      last ? size : picture->height * picture->width * size};
    tn_block pixels = {staged, picture->pitch * size, size};
    int64_t together = picture->margin == 0 ? rows.stop - rows.start : 1;
    for (int64_t first = 0; first < picture->channels && !picture->in_place; first += few) {
        for (int64_t row = rows.start; row < rows.stop; row += together) {
            tn_block outer = tn_block_at(given, row * picture->width, first);
            tn_block inner = tn_block_at(pixels, picture->margin, first);
            inner.data += (row - rows.start) * picture->row_bytes;
            tn_copy_block(plan->kernels, size, inwards ? inner : outer, inwards ? outer : inner,
                          together * picture->width, tn_lesser(few, picture->channels - first));
        }
    }
}

/* What one thread is working on. */
typedef struct {
    char *in, *out;
    tn_range images;
    tn_range rows; /* of the output */
    int64_t pixels;
} band;

/* Nothing ever writes to the margins of the staged input, so they are cleared once. */
static band start_part(const tn_conv_plan *plan, int part) {
    char *in = plan->scratch + part * (plan->in.band_bytes + plan->out.band_bytes);
    if (plan->in.margin > 0)
        memset(in, 0, (size_t)plan->in.band_bytes);
    return (band){.in = in, .out = in + plan->in.band_bytes};
}

/* Stages the band's output rows, or puts them back. */
static void move_output(const tn_conv_plan *plan, const band *at, bool inwards) {
    for (int64_t image = at->images.start; image < at->images.stop; image++)
        move_rows(plan, &plan->out, image, at->rows,
                  at->out + (image - at->images.start) * plan->out.image_bytes, inwards);
}

static void find_output(const tn_conv_plan *plan, band *at) {
    if (plan->out.in_place)
        at->out = row_in_array(plan, &plan->out, at->images.start, at->rows.start);
}

/* Moves on to a band, and stages the input rows under its windows. */
static void stage_windows(const tn_conv_plan *plan, band *at, int64_t index) {
    const tn_sliding *y = &plan->conv.y;
    at->images.start = index / plan->bands * plan->stack;
    at->images.stop = tn_lesser(at->images.start + plan->stack, plan->conv.images);
    at->rows.start = index % plan->bands * plan->band;
    at->rows.stop = tn_lesser(at->rows.start + plan->band, y->places);
    at->pixels =
        (at->images.stop - at->images.start) * (at->rows.stop - at->rows.start) * plan->out.width;
    find_output(plan, at);
    int64_t top = at->rows.start * y->stride - y->padding;
    if (plan->in.in_place) {
        at->in = row_in_array(plan, &plan->in, at->images.start, top);
        return;
    }
    int64_t count = (at->rows.stop - at->rows.start - 1) * y->stride + tn_reach(y);
    int64_t above = tn_lesser(tn_larger(-top, 0), count);
    int64_t real = tn_larger(tn_lesser(y->size - top, count) - above, 0);
    int64_t row_bytes = plan->in.row_bytes;
    char *staged = at->in;
    for (int64_t image = at->images.start; image < at->images.stop;
         image++, staged += plan->in.image_bytes) {
        memset(staged, 0, (size_t)(above * row_bytes));
        move_rows(plan, &plan->in, image, (tn_range){top + above, top + above + real},
                  staged + above * row_bytes, true);
        memset(staged + (above + real) * row_bytes, 0,
               (size_t)((count - above - real) * row_bytes));
    }
}

static tn_range bands_of(const tn_conv_plan *plan, int part, int parts) {
    return tn_share(plan->all_bands, 1, part, parts);
}

/* Runs the first group's product of the output for every group. */
static void each_group(const tn_conv_plan *plan, tn_indexed_product product) {
    int64_t outputs = plan->group_outputs * plan->size;
    for (int64_t group = 0; group < plan->groups; group++) {
        plan->training->indexed_product(&product);
        product.a = (const char *)product.a + plan->group_inputs * plan->size;
        product.b = (const char *)product.b + outputs;
        product.out = (char *)product.out + outputs;
        product.bias = product.bias ? (const char *)product.bias + outputs : NULL;
    }
}

/* Adds one tap's share to the pixels at which it meets the image. */
static void add_tap(const tn_conv_plan *plan, const band *at, int64_t tap) {
    enum { MOST_PIXELS = 240 };
    const tn_sliding *y = &plan->conv.y;
    const tn_sliding *x = &plan->conv.x;
    int64_t place = plan->flipped ? plan->taps - 1 - tap : tap;
    tn_range rows = tn_rows_reaching(y, (tn_range){0, y->size}, place / x->kernel);
    tn_range columns = tn_rows_reaching(x, (tn_range){0, x->size}, place % x->kernel);
    int64_t windows[MOST_PIXELS];
    int64_t pixels[MOST_PIXELS];
    tn_indexed_product product = {.a = at->in + plan->within[tap] * plan->size,
                                  .a_rows = windows,
                                  .a_steps = plan->counting,
                                  .b = plan->weights + tap * plan->weight_pitch * plan->size,
                                  .b_pitch = plan->taps * plan->weight_pitch,
                                  .out = at->out,
                                  .out_rows = pixels,
                                  .columns = plan->group_outputs,
                                  .depth = plan->group_inputs,
                                  .adds = true};
    for (int64_t first = 0; first < at->pixels; first += x->places) {
        int64_t row = at->rows.start + first / x->places % (at->rows.stop - at->rows.start);
        for (int64_t j = columns.start; row >= rows.start && row < rows.stop && j < columns.stop;
             j++) {
            if (product.rows == MOST_PIXELS) {
                each_group(plan, product);
                product.rows = 0;
            }
            windows[product.rows] = plan->windows[first + j];
            pixels[product.rows++] = plan->pixels[first + j];
        }
    }
    each_group(plan, product);
}

static void output_part(void *argument, int part, int parts) {
    const tn_conv_plan *plan = argument;
    band at = start_part(plan, part);
    tn_range share = bands_of(plan, part, parts);
    for (int64_t index = share.start; index < share.stop; index++) {
        stage_windows(plan, &at, index);
        each_group(plan, (tn_indexed_product){.a = at.in,
                                              .a_rows = plan->windows,
                                              .a_steps = plan->within,
                                              .b = plan->weights,
                                              .b_pitch = plan->weight_pitch,
                                              .out = at.out,
                                              .out_rows = plan->pixels,
                                              .rows = at.pixels,
                                              .columns = plan->group_outputs,
                                              .depth = plan->skips_padding ? 0 : plan->depth,
                                              .bias = plan->bias,
                                              .diagonal = plan->diagonal});
        for (int64_t tap = 0; plan->skips_padding && tap < plan->taps; tap++)
            add_tap(plan, &at, tap);
        move_output(plan, &at, false);
    }
}

/* Adds up some rows of one chunk's gradient, which is (depth, outputs). */
static void sum_chunk(const tn_conv_plan *plan, band *at, int chunk, tn_range rows) {
    tn_range share = bands_of(plan, chunk, (int)plan->chunks);
    for (int64_t index = share.start; index < share.stop; index++) {
        stage_windows(plan, at, index);
        move_output(plan, at, true);
        for (int64_t group = 0; group < plan->groups; group++) {
            int64_t outputs = group * plan->group_outputs * plan->size;
            plan->training->indexed_product(
                &(tn_indexed_product){.a = at->in + group * plan->group_inputs * plan->size,
                                      .a_rows = plan->within + rows.start,
                                      .a_steps = plan->windows,
                                      .b = at->out + outputs,
                                      .b_pitch = plan->out.pitch,
                                      .out = plan->weights + chunk * plan->weight_bytes + outputs,
                                      .out_rows = plan->pixels + rows.start,
                                      .rows = rows.stop - rows.start,
                                      .columns = plan->group_outputs,
                                      .depth = at->pixels,
                                      .adds = index > share.start,
                                      .diagonal = plan->diagonal});
        }
    }
}

/* Threads beyond the number of chunks share out the rows of each. */
static void weight_part(void *argument, int part, int parts) {
    const tn_conv_plan *plan = argument;
    band at = start_part(plan, part);
    int slices = (int)tn_larger(parts / plan->chunks, 1);
    tn_range tasks = tn_share(plan->chunks * slices, 1, part, parts);
    for (int task = (int)tasks.start; task < tasks.stop; task++)
        sum_chunk(plan, &at, task / slices, tn_share(plan->depth, 1, task % slices, slices));
}

/* Adds what one span of taps sends back to the staged input rows. */
static void spread_tap(const tn_conv_plan *plan, const band *at, tn_range rows, int64_t tap) {
    const tn_sliding *y = &plan->conv.y;
    const tn_sliding *x = &plan->conv.x;
    tn_range from = tn_rows_reaching(y, rows, tap / x->kernel);
    if (from.start == from.stop)
        return;
    int64_t row = from.start * y->stride + tap / x->kernel * y->dilation - y->padding - rows.start;
    char *corner = at->in + row * plan->in.row_bytes +
                   tap % x->kernel * x->dilation * plan->in.pitch * plan->size;
    int64_t depth = plan->diagonal ? 1 : plan->group_outputs;
    for (int64_t group = 0; group < plan->groups; group++)
        plan->training->indexed_product(&(tn_indexed_product){
            .a = at->out + (from.start - at->rows.start) * plan->out.row_bytes +
                 group * depth * plan->size,
            .a_rows = plan->pixels,
            .a_steps = plan->counting,
            .b = plan->weights + (tap / plan->span * plan->groups + group) * depth *
                                     plan->weight_pitch * plan->size,
            .b_pitch = plan->weight_pitch,
            .out = corner + group * plan->group_inputs * plan->size,
            .out_rows = plan->windows,
            .rows = (from.stop - from.start) * x->places,
            .columns = plan->span * plan->group_inputs,
            .depth = depth,
            .adds = true,
            .diagonal = plan->diagonal});
}

static void input_part(void *argument, int part, int parts) {
    const tn_conv_plan *plan = argument;
    const tn_sliding *y = &plan->conv.y;
    band at = start_part(plan, part);
    tn_range share = bands_of(plan, part, parts);
    for (int64_t index = share.start; index < share.stop; index++) {
        int64_t first = index % plan->bands * plan->band * y->stride;
        tn_range rows = {first, tn_lesser(first + plan->band * y->stride, y->size)};
        at.images = (tn_range){index / plan->bands, index / plan->bands + 1};
        at.rows = (tn_range){tn_rows_reaching(y, rows, y->kernel - 1).start,
                             tn_rows_reaching(y, rows, 0).stop};
        find_output(plan, &at);
        move_output(plan, &at, true);
        memset(at.in, 0, (size_t)plan->in.band_bytes);
        for (int64_t tap = 0; tap < plan->taps; tap += plan->span)
            spread_tap(plan, &at, rows, tap);
        move_rows(plan, &plan->in, at.images.start, rows, at.in, false);
    }
}

tn_status tn_convolve(tn_runtime *rt, const tn_convolution *conv, tn_dtype dtype,
                      tn_conv_role result, const tn_conv_array arrays[TN_CONV_ROLES],
                      const char *bias) {
    static tn_task *const passes[] = {input_part, weight_part, output_part};
    tn_conv_plan plan;
    if (!tn_plan_convolution(rt, &plan, conv, dtype, result, arrays))
        return rt->status;
    plan.bias = bias;
    if (result != TN_CONV_WEIGHT)
        tn_move_weights(rt, &plan, arrays[TN_CONV_WEIGHT].data);
    else if (conv->images == 0)
        memset(plan.weights, 0, (size_t)plan.weight_bytes);
    tn_parallel(passes[plan.result], &plan, plan.parts);
    if (result == TN_CONV_WEIGHT)
        tn_move_weights(rt, &plan, arrays[TN_CONV_WEIGHT].data);
    tn_release(rt, plan.weights, plan.bytes);
    return TN_OK;
}
