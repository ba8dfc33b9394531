/* The fused layers at sizes that span several vectors, bands and threads, against the same
 * functions written out in the general ops. */
#include "support/check.h"

typedef tn_tensor formula(const tn_tensor *inputs, const void *settings);

enum { MOST_INPUTS = 6 };

/* Images keep their shape, but get their channels last in memory. */
static tn_tensor arranged(tn_tensor t, bool channels_last, int other_layout) {
    if (!channels_last || tn_shape_of(t).rank != 4)
        return with_layout(t, other_layout);
    return tn_moveaxis(tn_copy(tn_moveaxis(t, 1, -1)), -1, 1);
}

/* The output, and then the gradient of each input. Bit 0 of `layouts` puts the channels of the
 * inputs last, and bit 1 those of the output's gradient. */
static void evaluate(formula *function, const void *settings, const tn_tensor *values, size_t count,
                     tn_dtype dtype, int layouts, tn_tensor *results) {
    tn_tensor inputs[MOST_INPUTS];
    for (size_t i = 0; i < count; i++)
        inputs[i] =
            arranged(tn_track(tn_cast(values[i], dtype)), layouts & 1, dtype == TN_F32 ? 2 : 0);
    results[0] = function(inputs, settings);
    tn_tensor phases = tn_arange(cx, TN_F64, 0, (double)tn_size(results[0]), 1);
    tn_tensor cotangent = arranged(
        tn_cast(tn_reshape(tn_cast(tn_sin(phases), TN_F32), tn_shape_of(results[0])), dtype),
        layouts & 2, 0);
    tn_set_recording(cx, false);
    tn_vjp(results, &cotangent, 1, inputs, count, results + 1);
    tn_set_recording(cx, true);
    assert_ok();
}

/* In both dtypes on every instruction set, with the same bits for one thread as for all. Errors are
 * measured against the largest element, since sums of random terms may cancel. */
static void compare(formula *fused, formula *plain, const void *settings, const tn_shape *shapes,
                    size_t count) {
    tn_scope outer = tn_scope_begin(cx);
    tn_tensor values[MOST_INPUTS];
    tn_tensor expected[MOST_INPUTS + 1];
    tn_tensor found[2][MOST_INPUTS + 1];
    for (size_t i = 0; i < count; i++)
        values[i] = random_tensor(TN_F32, shapes[i]);
    evaluate(plain, settings, values, count, TN_F64, 0, expected);
    for (int level = 0; next_level(&level);) {
        for (int variant = 0; variant < (shapes[0].rank == 4 ? 8 : 2); variant++) {
            tn_dtype dtype = variant % 2 ? TN_F64 : TN_F32;
            tn_scope scope = tn_scope_begin(cx);
            for (int alone = 1; alone >= 0; alone--) {
                tn_set_threads(cx, alone);
                evaluate(fused, settings, values, count, dtype, variant / 2, found[alone]);
            }
            for (size_t i = 0; i <= count; i++) {
                double worst = tn_item(tn_max(tn_abs(tn_sub(found[0][i], expected[i])), TN_ALL));
                double scale = 1 + tn_item(tn_max(tn_abs(expected[i]), TN_ALL));
                assert_ok();
                if (!(worst <= scale * (dtype == TN_F32 ? 2e-5 : 1e-12)))
                    fail_msg("result %zu is off by %g of %g", i, worst, scale);
                assert_values(tn_all(tn_equal(found[0][i], found[1][i]), TN_ALL), 1);
            }
            tn_scope_end(scope);
        }
    }
    tn_scope_end(outer);
}

#define SHAPES(...) (const tn_shape[]){__VA_ARGS__}, LENGTH(((const tn_shape[]){__VA_ARGS__}))

/* What one tap of a window meets at each place, along both axes of x (N, C, H, W). */
static tn_tensor under_tap(tn_tensor x, const int64_t *offset, const int64_t *reach,
                           const int64_t *stride) {
    for (int i = 0; i < 2; i++)
        x = tn_slice(x, 2 + i, offset[i], tn_shape_of(x).dims[2 + i] - reach[i] + offset[i] + 1,
                     stride[i]);
    return x;
}

static tn_tensor with_margins(tn_tensor x, const int64_t *padding, double value) {
    const int64_t widths[] = {0, 0, padding[0], padding[1]};
    return tn_pad(x, widths, widths, value);
}

static tn_tensor along_channels(tn_tensor t, tn_tensor like) {
    return tn_expand(tn_reshape(t, TN_SHAPE(-1, 1, 1)), tn_shape_of(like));
}

static tn_tensor fused_conv(const tn_tensor *in, const void *settings) {
    return tn_conv2d(in[0], in[1], in[2], settings);
}

static tn_tensor plain_conv(const tn_tensor *in, const void *settings) {
    const tn_conv_options *o = settings;
    const int64_t *w = (tn_shape[]){tn_shape_of(in[1])}[0].dims;
    const int64_t reach[] = {(w[2] - 1) * o->dilation[0] + 1, (w[3] - 1) * o->dilation[1] + 1};
    tn_tensor x = with_margins(in[0], o->padding, 0);
    tn_tensor total = TN_NONE;
    for (int64_t tap = 0; tap < w[2] * w[3]; tap++) {
        const int64_t offset[] = {tap / w[3] * o->dilation[0], tap % w[3] * o->dilation[1]};
        tn_tensor met = under_tap(x, offset, reach, o->stride);
        tn_shape shape = tn_shape_of(met);
        tn_shape each = TN_SHAPE(shape.dims[0], o->groups, w[0] / o->groups, w[1]);
        tn_tensor weight = tn_select(tn_select(in[1], 3, tap % w[3]), 2, tap / w[3]);
        weight = tn_expand(tn_reshape(weight, TN_SHAPE(o->groups, -1, w[1])), each);
        met = tn_matmul(weight, tn_reshape(met, TN_SHAPE(shape.dims[0], o->groups, w[1], -1)));
        shape.dims[1] = w[0];
        met = tn_reshape(met, shape);
        total = tn_add(tap ? total : along_channels(in[2], met), met);
    }
    return total;
}

static void check_conv(tn_shape x, tn_shape weight, tn_conv_options options) {
    compare(fused_conv, plain_conv, &options, SHAPES(x, weight, TN_SHAPE(weight.dims[0])));
}

TEST(convolutions_of_random_geometry) {
    const int64_t widths[] = {1, 1, 2, 3, 8, 17, 40, 70};
    for (int trial = 0; trial < 60; trial++) {
        bool depthwise = trial % 6 == 0;
        tn_conv_options o = {.groups = depthwise ? 2 + random_below(36) : 1 + random_below(5) / 2};
        int64_t in = depthwise ? 1 : widths[random_below(LENGTH(widths))];
        int64_t out = depthwise ? 1 : widths[random_below(LENGTH(widths))];
        tn_shape x = TN_SHAPE(1 + random_below(3), in * o.groups, 0, 0);
        tn_shape weight = TN_SHAPE(out * o.groups, in, 1 + random_below(3), 1 + random_below(4));
        for (int i = 0; i < 2; i++) {
            o.stride[i] = trial % 5 < 2 ? 1 : 1 + random_below(3);
            o.dilation[i] = 1 + random_below(3) / 2;
            o.padding[i] = random_below(4);
            int64_t least = (weight.dims[2 + i] - 1) * o.dilation[i] + 1 - 2 * o.padding[i];
            x.dims[2 + i] = (least > 1 ? least : 1) + random_below(9);
        }
        check_conv(x, weight, o);
    }
}

TEST(convolutions_in_bands_and_chunks) {
    check_conv(TN_SHAPE(2, 9, 90, 50), TN_SHAPE(10, 9, 3, 3),
               (tn_conv_options){{1, 1}, {1, 1}, {1, 1}, 1});
    check_conv(TN_SHAPE(1, 20, 99, 70), TN_SHAPE(20, 1, 4, 1),
               (tn_conv_options){{3, 1}, {40, 0}, {5, 1}, 20});
    check_conv(TN_SHAPE(1, 12, 5000, 1), TN_SHAPE(6, 12, 5, 1),
               (tn_conv_options){{2, 1}, {2, 0}, {1, 1}, 1});
    check_conv(TN_SHAPE(27, 20, 5, 3), TN_SHAPE(34, 10, 3, 2),
               (tn_conv_options){{1, 1}, {1, 1}, {1, 1}, 2});
    check_conv(TN_SHAPE(35, 17, 6, 6), TN_SHAPE(16, 17, 3, 3),
               (tn_conv_options){{2, 2}, {0, 0}, {1, 1}, 1});
    check_conv(TN_SHAPE(2, 128, 4, 4), TN_SHAPE(128, 128, 2, 2),
               (tn_conv_options){{1, 1}, {0, 0}, {1, 1}, 1});
}

TEST(convolutions_that_skip_their_padding) {
    check_conv(TN_SHAPE(19, 80, 3, 4), TN_SHAPE(70, 40, 3, 3),
               (tn_conv_options){{1, 1}, {1, 1}, {1, 1}, 2});
    check_conv(TN_SHAPE(1, 45, 700, 2), TN_SHAPE(41, 45, 2, 3),
               (tn_conv_options){{1, 1}, {1, 1}, {2, 1}, 1});
}

typedef struct {
    bool largest;
    int64_t window[2];
    tn_pool_options options;
} pooling;

static tn_tensor fused_pool(const tn_tensor *in, const void *settings) {
    const pooling *p = settings;
    return (p->largest ? tn_max_pool2d : tn_avg_pool2d)(in[0], p->window[0], p->window[1],
                                                        &p->options);
}

static tn_tensor plain_pool(const tn_tensor *in, const void *settings) {
    const pooling *p = settings;
    tn_tensor x = with_margins(in[0], p->options.padding, p->largest ? -INFINITY : 0);
    tn_tensor taps[16];
    int64_t count = p->window[0] * p->window[1];
    for (int64_t tap = 0; tap < count; tap++)
        taps[tap] = under_tap(x, (const int64_t[]){tap / p->window[1], tap % p->window[1]},
                              p->window, p->options.stride);
    return (p->largest ? tn_max : tn_mean)(tn_stack(taps, (size_t)count, 0), TN_AXES(0));
}

TEST(pooling_of_random_geometry) {
    for (int trial = 0; trial < 48; trial++) {
        pooling p = {.largest = trial % 2};
        tn_shape x = TN_SHAPE(trial < 4 ? 40 : 2, trial % 3 ? 3 : 19, 4 + random_below(9),
                              4 + random_below(70));
        for (int i = 0; i < 2; i++) {
            p.window[i] = trial < 16 ? 2 + trial / 2 % 2 : 1 + random_below(4);
            p.options.stride[i] = trial < 16 ? 2 : 1 + random_below(3);
            p.options.padding[i] = random_below(p.window[i] / 2 + 1);
        }
        compare(fused_pool, plain_pool, &p, &x, 1);
    }
}

typedef enum { LAYER_NORM, RMS_NORM, BATCH_NORM } norm_kind;

static tn_tensor fused_norm(const tn_tensor *in, const void *settings) {
    norm_kind kind = *(const norm_kind *)settings;
    return kind == LAYER_NORM ? tn_layer_norm(in[0], in[1], in[2], 1e-5)
           : kind == RMS_NORM ? tn_rms_norm(in[0], in[1], 1e-5)
                              : tn_batch_norm(in[0], TN_NONE, TN_NONE, in[1], in[2], true, 0, 1e-5);
}

static tn_tensor plain_norm(const tn_tensor *in, const void *settings) {
    norm_kind kind = *(const norm_kind *)settings;
    tn_axes axes = kind == BATCH_NORM ? TN_KEEPDIMS(0, 2, 3) : TN_KEEPDIMS(-1);
    tn_tensor x = in[0];
    tn_shape shape = tn_shape_of(x);
    if (kind != RMS_NORM)
        x = tn_sub(x, tn_expand(tn_mean(x, axes), shape));
    x = tn_div(x, tn_expand(tn_sqrt(tn_affine(tn_mean(tn_square(x), axes), 1, 1e-5)), shape));
    if (kind == BATCH_NORM)
        return tn_add(tn_mul(x, along_channels(in[1], x)), along_channels(in[2], x));
    x = tn_mul(x, tn_expand(in[1], shape));
    return kind == RMS_NORM ? x : tn_add(x, tn_expand(in[2], shape));
}

TEST(norms_of_long_and_many_rows) {
    const int64_t sizes[][2] = {{700, 37}, {3, 2500}, {130, 64}, {33, 1501}};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        tn_shape x = TN_SHAPE(sizes[i][0], sizes[i][1]);
        tn_shape row = TN_SHAPE(sizes[i][1]);
        compare(fused_norm, plain_norm, &(norm_kind){LAYER_NORM}, SHAPES(x, row, row));
        compare(fused_norm, plain_norm, &(norm_kind){RMS_NORM}, SHAPES(x, row));
        compare(fused_norm, plain_norm, &(norm_kind){BATCH_NORM},
                SHAPES(TN_SHAPE(x.dims[0], 3, 1, x.dims[1]), TN_SHAPE(3), TN_SHAPE(3)));
    }
    compare(fused_norm, plain_norm, &(norm_kind){BATCH_NORM},
            SHAPES(TN_SHAPE(300, 70, 1, 1), TN_SHAPE(70), TN_SHAPE(70)));
    compare(fused_norm, plain_norm, &(norm_kind){BATCH_NORM},
            SHAPES(TN_SHAPE(33, 1501, 1, 1), TN_SHAPE(1501), TN_SHAPE(1501)));
    compare(fused_norm, plain_norm, &(norm_kind){BATCH_NORM},
            SHAPES(TN_SHAPE(23, 1024, 1, 1), TN_SHAPE(1024), TN_SHAPE(1024)));
    compare(fused_norm, plain_norm, &(norm_kind){BATCH_NORM},
            SHAPES(TN_SHAPE(500, 37, 3, 1), TN_SHAPE(37), TN_SHAPE(37)));
}

/* The inputs are x, a state, and weights that are scaled down to keep the recurrence stable. */
static tn_tensor fused_recurrence(const tn_tensor *in, const void *settings) {
    tn_recurrent_weights weights = {in[2], tn_affine(in[3], 0.125, 0), TN_NONE, in[4]};
    tn_tensor hidden = in[1];
    tn_tensor cell = in[1];
    return *(const int *)settings == 3 ? tn_gru(in[0], &hidden, &weights)
                                       : tn_lstm(in[0], &hidden, &cell, &weights);
}

static tn_tensor plain_recurrence(const tn_tensor *in, const void *settings) {
    size_t gates = (size_t) * (const int *)settings;
    tn_tensor states[16];
    tn_tensor h = in[1];
    tn_tensor c = in[1];
    int64_t steps = tn_shape_of(in[0]).dims[0];
    for (int64_t t = 0; t < steps; t++) {
        tn_tensor from_x = tn_linear(tn_select(in[0], 0, t), in[2], TN_NONE);
        tn_tensor from_h = tn_linear(h, tn_affine(in[3], 0.125, 0), in[4]);
        tn_tensor open[4];
        tn_split(tn_sigmoid(tn_add(from_x, from_h)), 1, NULL, gates, open);
        int64_t width = tn_shape_of(h).dims[1];
        from_x = tn_slice(from_x, 1, 2 * width, 3 * width, 1);
        from_h = tn_slice(from_h, 1, 2 * width, 3 * width, 1);
        tn_tensor fresh = tn_tanh(tn_add(from_x, gates == 3 ? tn_mul(open[0], from_h) : from_h));
        c = tn_add(tn_mul(open[1], c),
                   tn_mul(gates == 3 ? tn_affine(open[1], -1, 1) : open[0], fresh));
        states[t] = h = gates == 3 ? c : tn_mul(open[3], tn_tanh(c));
    }
    return tn_stack(states, (size_t)steps, 0);
}

TEST(recurrences_of_many_and_few_sequences) {
    const int64_t sizes[][3] = {{9, 29, 37}, {16, 2, 70}, {1, 300, 32}, {5, 13, 1}};
    for (int trial = 0; trial < 2 * (int)LENGTH(sizes); trial++) {
        int gates = 3 + trial % 2;
        const int64_t *n = sizes[trial / 2];
        compare(fused_recurrence, plain_recurrence, &gates,
                SHAPES(TN_SHAPE(n[0], n[1], 3), TN_SHAPE(n[1], n[2]), TN_SHAPE(gates * n[2], 3),
                       TN_SHAPE(gates * n[2], n[2]), TN_SHAPE(gates * n[2])));
    }
}

static tn_tensor fused_attention(const tn_tensor *in, const void *settings) {
    return tn_attention(in[0], in[1], in[2], settings);
}

static tn_tensor plain_attention(const tn_tensor *in, const void *settings) {
    tn_tensor scores = tn_affine(tn_matmul(in[0], tn_transpose(in[1], -1, -2)), 0.5, 0);
    const tn_attention_options *options = settings;
    if (tn_is_valid(options->mask))
        scores = tn_add(scores, tn_expand(tn_cast(options->mask, TN_F64), tn_shape_of(scores)));
    if (options->causal)
        scores = tn_add(scores, tn_triu(tn_full_like(scores, -INFINITY), 1));
    return tn_matmul(tn_softmax(scores, -1), in[2]);
}

TEST(attention_over_long_rows) {
    for (int trial = 0; trial < 4; trial++) {
        int64_t keys = trial < 2 ? 70 : 37;
        compare(fused_attention, plain_attention, &(tn_attention_options){.causal = trial % 2},
                SHAPES(TN_SHAPE(3, 3, 51, 4), TN_SHAPE(3, 3, keys, 4), TN_SHAPE(3, 3, keys, 5)));
    }
}

TEST(causal_attention_in_blocks_of_queries) {
    const int64_t lengths[][2] = {{128, 128}, {203, 90}, {131, 150}, {590, 590}};
    for (size_t trial = 0; trial < LENGTH(lengths); trial++) {
        int64_t queries = lengths[trial][0];
        int64_t keys = lengths[trial][1];
        tn_attention_options options = {.causal = true};
        if (queries != keys)
            options.mask =
                random_tensor(TN_F32, trial == 1 ? TN_SHAPE(queries, keys) : TN_SHAPE(keys));
        compare(fused_attention, plain_attention, &options,
                SHAPES(TN_SHAPE(2, queries, 4), TN_SHAPE(2, keys, 4), TN_SHAPE(2, keys, 5)));
    }
}

static tn_tensor fused_losses(const tn_tensor *in, const void *settings) {
    (void)settings;
    return tn_add(tn_binary_cross_entropy_with_logits(
                      in[0], in[1], &(tn_binary_cross_entropy_options){.reduction = TN_LOSS_SUM}),
                  tn_mse_loss(in[0], in[1], TN_LOSS_SUM));
}

static tn_tensor plain_losses(const tn_tensor *in, const void *settings) {
    (void)settings;
    tn_tensor binary = tn_sub(tn_softplus(in[0]), tn_mul(in[0], in[1]));
    return tn_sum(tn_add(binary, tn_square(tn_sub(in[0], in[1]))), TN_ALL);
}

TEST(losses_of_many_elements) {
    compare(fused_losses, plain_losses, NULL, SHAPES(TN_SHAPE(301, 233), TN_SHAPE(301, 233)));
}

SUITE(CASE(convolutions_of_random_geometry), CASE(convolutions_in_bands_and_chunks),
      CASE(convolutions_that_skip_their_padding), CASE(pooling_of_random_geometry),
      CASE(norms_of_long_and_many_rows), CASE(recurrences_of_many_and_few_sequences),
      CASE(attention_over_long_rows), CASE(causal_attention_in_blocks_of_queries),
      CASE(losses_of_many_elements))
