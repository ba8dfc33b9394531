/* The layers that are one function of their input and weights. */
#include "nn/model.h"

static tn_tensor forward_linear(const tn_layer *layer, tn_tensor x) {
    return tn_linear(x, tn_weight_of(layer, 0), tn_weight_of(layer, 1));
}

static bool check_widths(const tn_builder *builder, int64_t in, int64_t out) {
    return tn_check_count(builder->frame.cx, "in", in, 1) &&
           tn_check_count(builder->frame.cx, "out", out, 1);
}

tn_layer *tn_linear_layer(tn_model *model, const char *name, int64_t in, int64_t out, bool bias) {
    tn_builder builder;
    if (tn_start_layer(&builder, __func__, model, name) && check_widths(&builder, in, out)) {
        tn_add_uniform(&builder, "weight", TN_SHAPE(out, in), in);
        if (bias)
            tn_add_uniform(&builder, "bias", TN_SHAPE(out), in);
    }
    return tn_finish_layer(&builder, &(tn_layer){.forward = forward_linear});
}

static tn_tensor forward_mlp(const tn_layer *layer, tn_tensor x) {
    size_t last = layer->count - 2;
    for (size_t i = 0; i < last; i += 2)
        x = tn_linear_activated(x, tn_weight_of(layer, i), tn_weight_of(layer, i + 1),
                                layer->activation);
    return tn_linear(x, tn_weight_of(layer, last), tn_weight_of(layer, last + 1));
}

static bool check_mlp(tn_context *cx, const int64_t *widths, size_t count, tn_function activation) {
    if (count < 2 || !widths)
        return !tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "an MLP needs at least two widths");
    return ((unsigned)activation < TN_FN_COUNT && tn_signatures[activation].operands == 1 &&
            tn_signatures[activation].scalars == 0) ||
           !tn_raise(&cx->rt, TN_ERROR_ARGUMENT,
                     "the activation, function %d, must be unary and take no C scalars",
                     (int)activation);
}

tn_layer *tn_mlp_layer(tn_model *model, const char *name, const int64_t *widths, size_t count,
                       tn_function activation) {
    tn_builder builder;
    bool ready = tn_start_layer(&builder, __func__, model, name) &&
                 check_mlp(model->cx, widths, count, activation);
    for (size_t i = 0; ready && i + 1 < count && check_widths(&builder, widths[i], widths[i + 1]);
         i++) {
        char own[32];
        (void)snprintf(own, sizeof own, "%zu.weight", 2 * i);
        tn_add_uniform(&builder, own, TN_SHAPE(widths[i + 1], widths[i]), widths[i]);
        (void)snprintf(own, sizeof own, "%zu.bias", 2 * i);
        tn_add_uniform(&builder, own, TN_SHAPE(widths[i + 1]), widths[i]);
    }
    return tn_finish_layer(&builder, &(tn_layer){.forward = forward_mlp, .activation = activation});
}

static tn_tensor forward_embedding(const tn_layer *layer, tn_tensor x) {
    return tn_embedding(x, tn_weight_of(layer, 0), layer->padding);
}

tn_layer *tn_embedding_layer(tn_model *model, const char *name, int64_t count, int64_t width,
                             int64_t padding) {
    tn_builder builder;
    if (tn_start_layer(&builder, __func__, model, name) &&
        tn_check_count(model->cx, "count", count, 1) &&
        tn_check_count(model->cx, "width", width, 1) &&
        tn_check_count(model->cx, "padding", padding, TN_NO_PADDING)) {
        tn_tensor table = tn_normal(model->cx, model->dtype, TN_SHAPE(count, width), 0, 1);
        if (padding != TN_NO_PADDING)
            tn_assign(tn_select(table, 0, padding),
                      tn_zeros(model->cx, model->dtype, TN_SHAPE(width)));
        tn_add_tensor(&builder, "weight", table, true);
    }
    return tn_finish_layer(&builder, &(tn_layer){.forward = forward_embedding, .padding = padding});
}

static tn_tensor forward_dropout(const tn_layer *layer, tn_tensor x) {
    return tn_dropout(x, layer->model->training ? layer->probability : 0);
}

tn_layer *tn_dropout_layer(tn_model *model, double probability) {
    tn_builder builder;
    if (tn_start_layer(&builder, __func__, model, ""))
        tn_check_setting(model->cx, "probability", probability, TN_FRACTION);
    return tn_finish_layer(&builder,
                           &(tn_layer){.forward = forward_dropout, .probability = probability});
}

static tn_tensor forward_layer_norm(const tn_layer *layer, tn_tensor x) {
    return tn_layer_norm(x, tn_weight_of(layer, 0), tn_weight_of(layer, 1), layer->norm.epsilon);
}

static tn_tensor forward_rms_norm(const tn_layer *layer, tn_tensor x) {
    return tn_rms_norm(x, tn_weight_of(layer, 0), layer->norm.epsilon);
}

static tn_tensor forward_batch_norm(const tn_layer *layer, tn_tensor x) {
    const tn_model *model = layer->model;
    tn_tensor result = tn_batch_norm(x, tn_weight_of(layer, 2), tn_weight_of(layer, 3),
                                     tn_weight_of(layer, 0), tn_weight_of(layer, 1),
                                     model->training, layer->norm.momentum, layer->norm.epsilon);
    tn_tensor batches = tn_weight_of(layer, 4);
    if (model->training && model->cx->sweeps == 0)
        tn_update(batches, TN_FN_ADD, tn_like(batches, 1));
    return result;
}

static tn_layer *norm_layer(const char *call, tn_model *model, const char *name, tn_shape shape,
                            const tn_layer *pattern) {
    tn_builder builder;
    if (!tn_start_layer(&builder, call, model, name) ||
        !tn_check_setting(model->cx, "epsilon", pattern->norm.epsilon, TN_NOT_NEGATIVE) ||
        !tn_check_setting(model->cx, "momentum", pattern->norm.momentum, TN_FRACTION) ||
        !tn_check_count(model->cx, "shape.rank", shape.rank, 1))
        return tn_finish_layer(&builder, pattern);
    tn_context *cx = model->cx;
    tn_add_filled(&builder, "weight", shape, 1);
    if (pattern->forward != forward_rms_norm)
        tn_add_filled(&builder, "bias", shape, 0);
    if (pattern->forward == forward_batch_norm) {
        tn_add_tensor(&builder, "running_mean", tn_zeros(cx, model->dtype, shape), false);
        tn_add_tensor(&builder, "running_var", tn_ones(cx, model->dtype, shape), false);
        tn_add_tensor(&builder, "num_batches_tracked", tn_zeros(cx, TN_I64, TN_SCALAR), false);
    }
    return tn_finish_layer(&builder, pattern);
}

tn_layer *tn_layer_norm_layer(tn_model *model, const char *name, tn_shape shape, double epsilon) {
    return norm_layer(__func__, model, name, shape,
                      &(tn_layer){.forward = forward_layer_norm, .norm = {epsilon, 0}});
}

tn_layer *tn_rms_norm_layer(tn_model *model, const char *name, tn_shape shape, double epsilon) {
    return norm_layer(__func__, model, name, shape,
                      &(tn_layer){.forward = forward_rms_norm, .norm = {epsilon, 0}});
}

tn_layer *tn_batch_norm_layer(tn_model *model, const char *name, int64_t channels, double momentum,
                              double epsilon) {
    return norm_layer(__func__, model, name, TN_SHAPE(channels),
                      &(tn_layer){.forward = forward_batch_norm, .norm = {epsilon, momentum}});
}

static tn_tensor forward_conv(const tn_layer *layer, tn_tensor x) {
    tn_tensor weight = tn_weight_of(layer, 0);
    return (tn_dims_of(weight)->rank == 3 ? tn_conv1d : tn_conv2d)(
        x, weight, tn_weight_of(layer, 1), &layer->conv);
}

/* `shape` is that of the weight for one group. */
static bool divide_into_groups(tn_context *cx, tn_shape *shape, int64_t groups) {
    for (int i = 2; i < shape->rank; i++)
        if (!tn_check_count(cx, "kernel", shape->dims[i], 1))
            return false;
    if (groups < 1 || shape->dims[0] % groups != 0 || shape->dims[1] % groups != 0)
        return !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                         "%lld groups do not divide %lld input and %lld output channels",
                         (long long)groups, (long long)shape->dims[1], (long long)shape->dims[0]);
    shape->dims[1] /= groups;
    return tn_check_shape(&cx->rt, shape) == TN_OK;
}

static tn_layer *conv_layer(const char *call, tn_model *model, const char *name, tn_shape shape,
                            bool bias, const tn_conv_options *options) {
    tn_layer pattern = {.forward = forward_conv, .conv = {.groups = 1}};
    if (options)
        pattern.conv = *options;
    tn_builder builder;
    if (tn_start_layer(&builder, call, model, name) &&
        check_widths(&builder, shape.dims[1], shape.dims[0]) &&
        divide_into_groups(model->cx, &shape, pattern.conv.groups ? pattern.conv.groups : 1)) {
        int64_t fan = tn_reduced_count(&shape, ~1U);
        tn_add_uniform(&builder, "weight", shape, fan);
        if (bias)
            tn_add_uniform(&builder, "bias", TN_SHAPE(shape.dims[0]), fan);
    }
    return tn_finish_layer(&builder, &pattern);
}

tn_layer *tn_conv1d_layer(tn_model *model, const char *name, int64_t in, int64_t out,
                          int64_t length, bool bias, const tn_conv_options *options) {
    return conv_layer(__func__, model, name, TN_SHAPE(out, in, length), bias, options);
}

tn_layer *tn_conv2d_layer(tn_model *model, const char *name, int64_t in, int64_t out,
                          int64_t height, int64_t width, bool bias,
                          const tn_conv_options *options) {
    return conv_layer(__func__, model, name, TN_SHAPE(out, in, height, width), bias, options);
}
