/* The three passes of a convolution, each an indexed product per band and group. */
#include "nn/convolve_plan.h"

#include <string.h>

/* Copies rows that exist between an image and the staged band that starts with them. It takes a few
 * channels at a time, whose planes the hardware can then prefetch side by side. */
static void move_rows(const tn_conv_plan *plan, const tn_picture *picture, int64_t image,
                      tn_range rows, char *staged, bool inwards) {
    int64_t size = plan->size;
    int64_t plane = picture->height * picture->width * size;
    int64_t few = TN_ALIGNMENT / size;
    tn_block planes = {picture->data + image * picture->channels * plane, plane, size};
    tn_block pixels = {staged, picture->pitch * size, size};
    int64_t together = picture->margin == 0 ? rows.stop - rows.start : 1;
    int64_t length = together * picture->width;
    for (int64_t first = 0; first < picture->channels; first += few) {
        int64_t channels = tn_lesser(few, picture->channels - first);
        for (int64_t row = rows.start; row < rows.stop; row += together) {
            tn_block outer = tn_block_at(planes, first, row * picture->width);
            tn_block inner = tn_block_at(pixels, picture->margin, first);
            inner.data += (row - rows.start) * picture->row_bytes;
            if (inwards)
                tn_copy_block(plan->kernels, size, inner, tn_block_transposed(outer), length,
                              channels);
            else
                tn_copy_block(plan->kernels, size, outer, tn_block_transposed(inner), channels,
                              length);
        }
    }
}

/* What one thread is working on. */
typedef struct {
    char *in, *out;
    int64_t image;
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

/* Moves on to a band, and stages the input rows under its windows. */
static void stage_windows(const tn_conv_plan *plan, band *at, int64_t index) {
    const tn_sliding *y = &plan->conv.y;
    at->image = index / plan->bands;
    at->rows.start = index % plan->bands * plan->band;
    at->rows.stop = tn_lesser(at->rows.start + plan->band, y->places);
    at->pixels = (at->rows.stop - at->rows.start) * plan->out.width;
    int64_t top = at->rows.start * y->stride - y->padding;
    int64_t count = (at->rows.stop - at->rows.start - 1) * y->stride + tn_reach(y);
    int64_t above = tn_lesser(tn_larger(-top, 0), count);
    int64_t real = tn_larger(tn_lesser(y->size - top, count) - above, 0);
    int64_t row_bytes = plan->in.row_bytes;
    memset(at->in, 0, (size_t)(above * row_bytes));
    move_rows(plan, &plan->in, at->image, (tn_range){top + above, top + above + real},
              at->in + above * row_bytes, true);
    memset(at->in + (above + real) * row_bytes, 0, (size_t)((count - above - real) * row_bytes));
}

static tn_range bands_of(const tn_conv_plan *plan, int part, int parts) {
    return tn_share(plan->conv.images * plan->bands, 1, part, parts);
}

static void output_part(void *argument, int part, int parts) {
    const tn_conv_plan *plan = argument;
    band at = start_part(plan, part);
    tn_range share = bands_of(plan, part, parts);
    for (int64_t index = share.start; index < share.stop; index++) {
        stage_windows(plan, &at, index);
        for (int64_t group = 0; group < plan->groups; group++) {
            int64_t outputs = group * plan->group_outputs * plan->size;
            plan->training->indexed_product(
                &(tn_indexed_product){.a = at.in + group * plan->group_inputs * plan->size,
                                      .a_rows = plan->windows,
                                      .a_steps = plan->within,
                                      .b = plan->weights + outputs,
                                      .b_pitch = plan->weight_pitch,
                                      .out = at.out + outputs,
                                      .out_rows = plan->pixels,
                                      .rows = at.pixels,
                                      .columns = plan->group_outputs,
                                      .depth = plan->depth,
                                      .bias = plan->bias ? plan->bias + outputs : NULL,
                                      .diagonal = plan->diagonal});
        }
        move_rows(plan, &plan->out, at.image, at.rows, at.out, false);
    }
}

/* Adds up some rows of one chunk's gradient, which is (depth, outputs). */
static void sum_chunk(const tn_conv_plan *plan, band *at, int chunk, tn_range rows) {
    tn_range share = bands_of(plan, chunk, (int)plan->chunks);
    for (int64_t index = share.start; index < share.stop; index++) {
        stage_windows(plan, at, index);
        move_rows(plan, &plan->out, at->image, at->rows, at->out, true);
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

/* The output rows whose windows have row `tap` of the kernel within the given input rows. */
static tn_range rows_reaching(const tn_sliding *y, tn_range rows, int64_t tap) {
    int64_t shift = y->padding - tap * y->dilation;
    return (tn_range){
        tn_lesser(tn_divide_up(tn_larger(rows.start + shift, 0), y->stride), y->places),
        tn_lesser(tn_divide_up(tn_larger(rows.stop + shift, 0), y->stride), y->places)};
}

/* Adds what one span of taps sends back to the staged input rows. */
static void spread_tap(const tn_conv_plan *plan, const band *at, tn_range rows, int64_t tap) {
    const tn_sliding *y = &plan->conv.y;
    const tn_sliding *x = &plan->conv.x;
    tn_range from = rows_reaching(y, rows, tap / x->kernel);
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
        at.image = index / plan->bands;
        at.rows =
            (tn_range){rows_reaching(y, rows, y->kernel - 1).start, rows_reaching(y, rows, 0).stop};
        move_rows(plan, &plan->out, at.image, at.rows, at.out, true);
        memset(at.in, 0, (size_t)plan->in.band_bytes);
        for (int64_t tap = 0; tap < plan->taps; tap += plan->span)
            spread_tap(plan, &at, rows, tap);
        move_rows(plan, &plan->in, at.image, rows, at.in, false);
    }
}

typedef struct {
    const tn_conv_plan *plan;
    char *weight; /* the caller's, (outputs, inputs / groups, taps) */
    tn_conv_role result;
} weight_job;

/* One output channel's share of (taps / span, outputs, span * inputs). */
static void stage_by_tap(const tn_conv_plan *plan, int64_t output, char *weight) {
    int64_t size = plan->size;
    int64_t pitch = plan->weight_pitch * size;
    for (int64_t tap = 0; tap < plan->span; tap++)
        tn_copy_block(plan->kernels, size,
                      (tn_block){plan->weights + output * pitch + tap * plan->group_inputs * size,
                                 plan->conv.outputs * pitch, size},
                      (tn_block){weight + tap * size, plan->span * size, plan->taps * size},
                      plan->taps / plan->span, plan->group_inputs);
}

/* Stages the weights as (depth, outputs), or for the input's gradient by tap.
 * Their own gradient goes the other way, after the chunks have been added up in order. */
static void move_weights(void *argument, int part, int parts) {
    const weight_job *job = argument;
    const tn_conv_plan *plan = job->plan;
    int64_t size = plan->size;
    int64_t pitch = plan->weight_pitch * size;
    tn_range share = tn_share(plan->conv.outputs, TN_ALIGNMENT / size, part, parts);
    int64_t outputs = share.stop - share.start;
    tn_block given = {job->weight + share.start * plan->depth * size, plan->depth * size, size};
    tn_block staged = {plan->weights + share.start * size, pitch, size};
    if (outputs == 0)
        return;
    if (job->result == TN_CONV_WEIGHT) {
        for (int64_t chunk = 1; chunk < plan->chunks; chunk++)
            for (int64_t row = 0; row < plan->depth; row++)
                plan->training->add_scaled(staged.data + row * pitch,
                                           staged.data + row * pitch + chunk * plan->weight_bytes,
                                           1, outputs);
        tn_copy_block(plan->kernels, size, given, tn_block_transposed(staged), outputs,
                      plan->depth);
    } else if (job->result == TN_CONV_OUTPUT || plan->diagonal) {
        tn_copy_block(plan->kernels, size, staged, tn_block_transposed(given), plan->depth,
                      outputs);
    } else {
        for (int64_t output = share.start; output < share.stop; output++)
            stage_by_tap(plan, output, job->weight + output * plan->depth * size);
    }
}

tn_status tn_convolve(tn_runtime *rt, const tn_convolution *conv, tn_dtype dtype,
                      tn_conv_role result, char *const arrays[TN_CONV_ROLES], const char *bias) {
    static tn_task *const passes[] = {input_part, weight_part, output_part};
    tn_conv_plan plan;
    if (!tn_plan_convolution(rt, &plan, conv, dtype, result))
        return rt->status;
    plan.in.data = arrays[TN_CONV_INPUT];
    plan.out.data = arrays[TN_CONV_OUTPUT];
    plan.bias = bias;
    weight_job weights = {&plan, arrays[TN_CONV_WEIGHT], result};
    int movers = tn_parts_for(rt, plan.chunks * plan.weight_bytes, 64 << 10);
    if (result != TN_CONV_WEIGHT)
        tn_parallel(move_weights, &weights, movers);
    else if (conv->images == 0)
        memset(plan.weights, 0, (size_t)plan.weight_bytes);
    tn_parallel(passes[result], &plan, plan.parts);
    if (result == TN_CONV_WEIGHT)
        tn_parallel(move_weights, &weights, movers);
    tn_release(rt, plan.weights, plan.bytes);
    return TN_OK;
}
