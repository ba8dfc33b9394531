#include "nn/convolve_plan.h"

enum {
    BAND_BYTES = 192 << 10, /* both staged bands stay in the level 2 cache */
    PIXELS_PER_STACK = 200, /* that make a pass over large weights worth its while */
    PIXELS_PER_CHUNK = 2048,
    MOST_CHUNKS = 16,
    MOST_SKIPPING = 1024,   /* taps */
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

/* `may_stay` says whether a picture could do without being staged. */
static tn_picture picture_of(tn_conv_array array, int64_t channels, int64_t height, int64_t width,
                             int64_t margin, bool may_stay, int64_t size) {
    bool in_place = may_stay && (array.channels_last || channels == 1 || height * width == 1);
    int64_t pitch = in_place ? channels : pitch_for(channels, size);
    return (tn_picture){array,    channels, height, width,
                        in_place, margin,   pitch,  times(width + 2 * margin, pitch * size),
                        0,        0};
}

static void size_band(const tn_conv_plan *plan, tn_picture *picture, int64_t rows) {
    picture->image_bytes = times(picture->in_place ? picture->height : rows, picture->row_bytes);
    picture->band_bytes =
        picture->in_place ? 0 : tn_round_up(times(plan->stack, picture->image_bytes), TN_ALIGNMENT);
}

/* The input's gradient is cut into bands of `band * stride` input rows, which no two threads then
 * share. Returns how many output rows are staged at once. */
static int64_t cut_bands(tn_conv_plan *plan) {
    tn_conv_role result = plan->result;
    const tn_sliding *y = &plan->conv.y;
    int64_t rows = result == TN_CONV_INPUT ? tn_divide_up(y->size, y->stride) : y->places;
    int64_t fits = BAND_BYTES / (times(plan->in.row_bytes, y->stride) + plan->out.row_bytes);
    /* A band needs enough pixels to pay for a pass over the weights. */
    fits = tn_larger(tn_larger(fits, 1), tn_divide_up(96, plan->out.width));
    plan->band = tn_divide_up(rows, tn_divide_up(rows, fits));
    plan->bands = tn_divide_up(rows, plan->band);
    int64_t in_rows = (plan->band - 1) * y->stride + tn_reach(y);
    int64_t out_rows = plan->band;
    if (result == TN_CONV_INPUT) {
        in_rows = tn_lesser(plan->band * y->stride, y->size);
        out_rows = tn_lesser(plan->band + tn_divide_up(tn_reach(y), y->stride), y->places);
    }
    plan->stack = 1;
    if (plan->bands == 1 && result != TN_CONV_INPUT && !plan->diagonal)
        plan->stack = tn_larger(
            tn_lesser(PIXELS_PER_STACK / times(rows, plan->out.width), plan->conv.images / 8), 1);
    plan->all_bands = tn_divide_up(plan->conv.images, plan->stack) * plan->bands;
    size_band(plan, &plan->in, in_rows);
    size_band(plan, &plan->out, out_rows);
    return out_rows;
}

static int64_t counted(const tn_conv_plan *plan) {
    return tn_larger(plan->group_inputs, plan->group_outputs);
}

static void fill_tables(const tn_conv_plan *plan, int64_t out_rows) {
    const tn_sliding *y = &plan->conv.y;
    const tn_sliding *x = &plan->conv.x;
    int64_t row = plan->in.row_bytes / plan->size;
    int64_t *entry = plan->windows;
    for (int64_t image = 0; image < plan->stack; image++)
        for (int64_t i = 0; i < out_rows; i++)
            for (int64_t j = 0; j < x->places; j++)
                *entry++ = image * (plan->in.image_bytes / plan->size) + i * y->stride * row +
                           j * x->stride * plan->in.pitch;
    entry = plan->within;
    int64_t last =
        (y->kernel - 1) * y->dilation * row + (x->kernel - 1) * x->dilation * plan->in.pitch;
    for (int64_t channel = 0; channel < plan->depth / plan->taps; channel++) {
        for (int64_t i = 0; i < y->kernel; i++) {
            for (int64_t j = 0; j < x->kernel; j++) {
                int64_t tap = i * y->dilation * row + j * x->dilation * plan->in.pitch;
                *entry++ = (plan->flipped ? last - tap : tap) + channel;
            }
        }
    }
    for (int64_t i = 0; i < tn_larger(plan->stack * out_rows * x->places, plan->depth); i++)
        plan->pixels[i] = i * plan->out.pitch;
    for (int64_t i = 0; i < counted(plan); i++)
        plan->counting[i] = i;
}

static bool allocate(tn_runtime *rt, tn_conv_plan *plan, int64_t out_rows, int most_parts) {
    int64_t pixels = times(plan->stack * out_rows, plan->out.width);
    int64_t entries = pixels + plan->depth + tn_larger(pixels, plan->depth) + counted(plan);
    int64_t weights = times(plan->chunks, plan->weight_bytes);
    int64_t scratch = times(most_parts, plan->in.band_bytes + plan->out.band_bytes);
    plan->bytes = (size_t)(weights + scratch + entries * (int64_t)sizeof(int64_t));
    plan->weights = tn_allocate(rt, plan->bytes);
    if (!plan->weights)
        return false;
    plan->scratch = plan->weights + weights;
    plan->windows = (int64_t *)(plan->scratch + scratch);
    plan->within = plan->windows + pixels;
    plan->counting = plan->within + plan->depth;
    plan->pixels = plan->counting + counted(plan);
    fill_tables(plan, out_rows);
    return true;
}

static bool is_diagonal(const tn_convolution *conv) {
    return conv->groups == conv->inputs && conv->groups == conv->outputs;
}

/* A few channels leave a vector mostly empty, but those of a row of taps lie side by side. */
static bool is_narrow(const tn_convolution *conv, int64_t size) {
    return conv->inputs * size <= TN_ALIGNMENT / 2 && conv->groups == 1 && conv->x.dilation == 1;
}

static bool can_flip(const tn_sliding *axis) {
    return axis->stride == 1 && axis->padding < tn_reach(axis);
}

static tn_sliding flipped(const tn_sliding *axis) {
    return (tn_sliding){axis->places,   axis->kernel, 1, tn_reach(axis) - 1 - axis->padding,
                        axis->dilation, axis->size};
}

/* Rows that are a multiple of this apart would crowd into a few sets of the cache. */
static bool is_crowded(int64_t channels, int64_t size) {
    return channels * size % (8 * TN_ALIGNMENT) == 0;
}

/* The share of an axis's taps that meet the image. */
static double share_inside(const tn_sliding *axis) {
    double inside = 0;
    for (int64_t tap = 0; tap < axis->kernel; tap++) {
        tn_range places = tn_rows_reaching(axis, (tn_range){0, axis->size}, tap);
        inside += (double)(places.stop - places.start);
    }
    return inside / (double)axis->kernel / (double)axis->places;
}

static void describe(tn_conv_plan *plan, tn_conv_array in, tn_conv_array out) {
    const tn_convolution *conv = &plan->conv;
    bool padded = conv->x.padding > 0 || conv->y.padding > 0;
    plan->in = picture_of(in, conv->inputs, conv->y.size, conv->x.size, conv->x.padding,
                          !padded && plan->result != TN_CONV_INPUT, plan->size);
    plan->out = picture_of(out, conv->outputs, conv->y.places, conv->x.places, 0,
                           plan->result != TN_CONV_WEIGHT || !is_crowded(conv->outputs, plan->size),
                           plan->size);
    plan->diagonal = is_diagonal(conv);
    plan->groups = plan->diagonal ? 1 : conv->groups;
    plan->group_inputs = conv->inputs / plan->groups;
    plan->group_outputs = conv->outputs / plan->groups;
    plan->taps = conv->y.kernel * conv->x.kernel;
    plan->depth = conv->inputs / conv->groups * plan->taps;
    /* Each tap then costs a pass over the output, which is worth some ten channels. */
    plan->skips_padding =
        padded && plan->result == TN_CONV_OUTPUT && !plan->diagonal &&
        plan->taps <= MOST_SKIPPING &&
        (1 - share_inside(&conv->y) * share_inside(&conv->x)) * (double)plan->group_inputs >= 10;
}

static void size_weights(tn_conv_plan *plan) {
    const tn_convolution *conv = &plan->conv;
    bool by_tap = plan->result == TN_CONV_INPUT && !plan->diagonal;
    plan->span = by_tap && is_narrow(conv, plan->size) ? conv->x.kernel : 1;
    /* The gradient's rows are found through the same table as the output's pixels. */
    plan->weight_pitch =
        plan->result == TN_CONV_WEIGHT
            ? plan->out.pitch
            : pitch_for(by_tap ? plan->span * plan->group_inputs : conv->outputs, plan->size);
    plan->weight_bytes =
        tn_round_up((by_tap ? plan->taps / plan->span * conv->outputs : plan->depth) *
                        plan->weight_pitch * plan->size,
                    TN_ALIGNMENT);
}

bool tn_plan_convolution(tn_runtime *rt, tn_conv_plan *plan, const tn_convolution *conv,
                         tn_dtype dtype, tn_conv_role result,
                         const tn_conv_array arrays[TN_CONV_ROLES]) {
    *plan = (tn_conv_plan){.conv = *conv,
                           .result = result,
                           .kernels = rt->kernels,
                           .training = rt->kernels->lanes[dtype]->training,
                           .size = tn_element_size(dtype),
                           .chunks = 1};
    plan->flipped = result == TN_CONV_INPUT && can_flip(&conv->y) && can_flip(&conv->x) &&
                    !is_narrow(conv, plan->size);
    if (plan->flipped) {
        plan->result = TN_CONV_OUTPUT;
        plan->conv = (tn_convolution){conv->images, conv->outputs,     conv->inputs,
                                      conv->groups, flipped(&conv->y), flipped(&conv->x)};
        describe(plan, arrays[TN_CONV_OUTPUT], arrays[TN_CONV_INPUT]);
    } else {
        describe(plan, arrays[TN_CONV_INPUT], arrays[TN_CONV_OUTPUT]);
    }
    int64_t out_rows = cut_bands(plan);
    int64_t pixels = conv->images * plan->out.height * plan->out.width;
    while (result == TN_CONV_WEIGHT && 2 * plan->chunks <= MOST_CHUNKS &&
           2 * plan->chunks <= tn_lesser(pixels / PIXELS_PER_CHUNK, plan->all_bands))
        plan->chunks *= 2;
    size_weights(plan);
    int64_t work = times(pixels, (plan->depth + 16) * plan->out.channels);
    plan->parts = tn_parts_for(rt, work, WORK_PER_PART);
    return allocate(rt, plan, out_rows, tn_most_parts(rt, work, WORK_PER_PART));
}
