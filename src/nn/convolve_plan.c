#include "nn/convolve_plan.h"

enum {
    BAND_BYTES = 192 << 10, /* both staged bands stay in the level 2 cache */
    PIXELS_PER_CHUNK = 2048,
    MOST_CHUNKS = 16,
    WORK_PER_PART = 1 << 18 /* multiply-adds */
};

/* Whole cache lines, but never so many that pixels would crowd into a few sets of the cache. */
static int64_t pitch_for(int64_t channels, int64_t size) {
    int64_t line = TN_ALIGNMENT / size;
    if (channels <= line / 2)
        return channels;
    int64_t lines = tn_divide_up(channels, line);
    return (lines % 8 == 0 ? lines + 1 : lines) * line;
}

/* a * b, held at a size that no allocation can have and that sums of a few do not overflow. */
static int64_t times(int64_t a, int64_t b) {
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? TN_MAX_ELEMENTS
                                                  : tn_lesser(product, TN_MAX_ELEMENTS);
}

static tn_picture picture_of(int64_t channels, int64_t height, int64_t width, int64_t margin,
                             int64_t size) {
    int64_t pitch = pitch_for(channels, size);
    return (tn_picture){
        NULL, channels, height, width, margin, pitch, times(width + 2 * margin, pitch * size), 0};
}

/* The input's gradient is cut into bands of `band * stride` input rows, which no two threads then
 * share. Returns how many output rows are staged at once. */
static int64_t cut_bands(tn_conv_plan *plan, tn_conv_role result) {
    const tn_sliding *y = &plan->conv.y;
    int64_t rows = result == TN_CONV_INPUT ? tn_divide_up(y->size, y->stride) : y->places;
    int64_t fits = BAND_BYTES / (times(plan->in.row_bytes, y->stride) + plan->out.row_bytes);
    /* A band needs enough pixels to pay for a pass over the weights. */
    fits = tn_larger(fits, tn_divide_up(96, plan->out.width));
    plan->band = tn_divide_up(rows, tn_divide_up(rows, fits));
    plan->bands = tn_divide_up(rows, plan->band);
    int64_t in_rows = (plan->band - 1) * y->stride + tn_reach(y);
    int64_t out_rows = plan->band;
    if (result == TN_CONV_INPUT) {
        in_rows = tn_lesser(plan->band * y->stride, y->size);
        out_rows = tn_lesser(plan->band + tn_divide_up(tn_reach(y), y->stride), y->places);
    }
    plan->in.band_bytes = tn_round_up(times(in_rows, plan->in.row_bytes), TN_ALIGNMENT);
    plan->out.band_bytes = tn_round_up(times(out_rows, plan->out.row_bytes), TN_ALIGNMENT);
    return out_rows;
}

static void fill_tables(const tn_conv_plan *plan, int64_t out_rows) {
    const tn_sliding *y = &plan->conv.y;
    const tn_sliding *x = &plan->conv.x;
    int64_t row = plan->in.row_bytes / plan->size;
    int64_t *entry = plan->windows;
    for (int64_t i = 0; i < out_rows; i++)
        for (int64_t j = 0; j < x->places; j++)
            *entry++ = i * y->stride * row + j * x->stride * plan->in.pitch;
    entry = plan->within;
    for (int64_t channel = 0; channel < plan->depth / plan->taps; channel++)
        for (int64_t i = 0; i < y->kernel; i++)
            for (int64_t j = 0; j < x->kernel; j++)
                *entry++ = i * y->dilation * row + j * x->dilation * plan->in.pitch + channel;
    for (int64_t i = 0; i < tn_larger(out_rows * x->places, plan->depth); i++)
        plan->pixels[i] = i * plan->out.pitch;
    for (int64_t i = 0; i < plan->group_outputs; i++)
        plan->counting[i] = i;
}

static bool allocate(tn_runtime *rt, tn_conv_plan *plan, int64_t out_rows) {
    int64_t pixels = times(out_rows, plan->out.width);
    int64_t entries = pixels + plan->depth + tn_larger(pixels, plan->depth) + plan->group_outputs;
    int64_t weights = times(plan->chunks, plan->weight_bytes);
    int64_t scratch = times(plan->parts, plan->in.band_bytes + plan->out.band_bytes);
    plan->bytes = (size_t)(weights + scratch + entries * (int64_t)sizeof(int64_t));
    plan->weights = tn_allocate(rt, plan->bytes);
    if (!plan->weights)
        return false;
    plan->scratch = plan->weights + weights;
    plan->windows = (int64_t *)(plan->scratch + scratch);
    plan->within = plan->windows + pixels;
    plan->counting = plan->within + plan->depth;
    plan->pixels = plan->counting + plan->group_outputs;
    fill_tables(plan, out_rows);
    return true;
}

bool tn_plan_convolution(tn_runtime *rt, tn_conv_plan *plan, const tn_convolution *conv,
                         tn_dtype dtype, tn_conv_role result) {
    int64_t size = tn_element_size(dtype);
    bool diagonal = conv->groups == conv->inputs && conv->groups == conv->outputs;
    int64_t groups = diagonal ? 1 : conv->groups;
    *plan = (tn_conv_plan){
        .conv = *conv,
        .kernels = rt->kernels,
        .training = rt->kernels->lanes[dtype]->training,
        .size = size,
        .in = picture_of(conv->inputs, conv->y.size, conv->x.size, conv->x.padding, size),
        .out = picture_of(conv->outputs, conv->y.places, conv->x.places, 0, size),
        .diagonal = diagonal,
        .groups = groups,
        .group_inputs = conv->inputs / groups,
        .group_outputs = conv->outputs / groups,
        .taps = conv->y.kernel * conv->x.kernel,
        .depth = conv->inputs / conv->groups * conv->y.kernel * conv->x.kernel,
        .chunks = 1,
    };
    int64_t out_rows = cut_bands(plan, result);
    int64_t pixels = conv->images * conv->y.places * conv->x.places;
    while (result == TN_CONV_WEIGHT && 2 * plan->chunks <= MOST_CHUNKS &&
           2 * plan->chunks <= tn_lesser(pixels / PIXELS_PER_CHUNK, conv->images * plan->bands))
        plan->chunks *= 2;
    bool by_tap = result == TN_CONV_INPUT && !diagonal;
    /* A few channels leave a vector mostly empty, but those of a row of taps lie side by side. */
    bool narrow =
        conv->inputs * size <= TN_ALIGNMENT / 2 && conv->groups == 1 && conv->x.dilation == 1;
    plan->span = by_tap && narrow ? conv->x.kernel : 1;
    plan->weight_pitch =
        by_tap ? pitch_for(plan->span * plan->group_inputs, size) : plan->out.pitch;
    plan->weight_bytes =
        tn_round_up((by_tap ? plan->taps / plan->span * conv->outputs : plan->depth) *
                        plan->weight_pitch * size,
                    TN_ALIGNMENT);
    plan->parts =
        tn_parts_for(rt, times(pixels, (plan->depth + 16) * conv->outputs), WORK_PER_PART);
    return allocate(rt, plan, out_rows);
}
