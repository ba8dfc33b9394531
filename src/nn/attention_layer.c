/* Multi-head attention (Vaswani and others, 2017). The heads are a batch axis of strided views. */
#include "nn/model.h"

/* Projects (..., T, width) with one third of the input weights, to (..., heads, T, width / heads).
 */
static tn_tensor into_heads(const tn_layer *layer, tn_tensor x, int64_t third) {
    tn_shape shape = *tn_dims_of(x);
    int64_t width = shape.dims[shape.rank - 1];
    tn_tensor weight = tn_slice(tn_weight_of(layer, 0), 0, third * width, (third + 1) * width, 1);
    tn_tensor bias =
        layer->attention.options.no_bias
            ? TN_NONE
            : tn_slice(tn_weight_of(layer, 1), 0, third * width, (third + 1) * width, 1);
    shape.dims[shape.rank - 1] = layer->attention.heads;
    shape.dims[shape.rank++] = width / layer->attention.heads;
    return tn_transpose(tn_reshape(tn_linear(x, weight, bias), shape), -3, -2);
}

static tn_tensor attend(const tn_layer *layer, const tn_tensor operands[3], tn_tensor mask) {
    const tn_multihead_options *options = &layer->attention.options;
    int64_t width = tn_dims_of(tn_weight_of(layer, 0))->dims[1];
    tn_tensor heads[3];
    for (int i = 0; i < 3; i++) {
        const tn_shape *shape = tn_dims_of(operands[i]);
        if (shape->rank < 2 || shape->rank > 3 || shape->dims[shape->rank - 1] != width)
            return tn_refuse(layer->model->cx, TN_ERROR_SHAPE, "input %s is not (N, T, %lld)",
                             TN_TEXT(shape), (long long)width);
        heads[i] = into_heads(layer, operands[i], i);
    }
    tn_tensor mixed =
        tn_attention(heads[0], heads[1], heads[2],
                     &(tn_attention_options){mask, options->causal,
                                             layer->model->training ? options->dropout : 0, 0});
    return tn_linear(tn_reshape(tn_transpose(mixed, -3, -2), *tn_dims_of(operands[0])),
                     tn_weight_of(layer, options->no_bias ? 1 : 2), tn_weight_of(layer, 3));
}

static tn_tensor forward_attention(const tn_layer *layer, tn_tensor x) {
    return attend(layer, (const tn_tensor[]){x, x, x}, TN_NONE);
}

tn_tensor tn_forward_attention(const tn_layer *layer, tn_tensor query, tn_tensor key,
                               tn_tensor value, tn_tensor mask) {
    const tn_tensor operands[] = {query, key, value};
    tn_frame frame;
    bool ready = tn_enter_layer(&frame, __func__, layer, operands, 3, forward_attention,
                                "an attention layer");
    return tn_leave(&frame, ready ? attend(layer, operands, mask) : TN_NONE);
}

static void add_weights(const tn_builder *builder, int64_t width, int64_t heads, bool biased) {
    const tn_model *model = builder->model;
    if (width % heads != 0)
        tn_raise(&model->cx->rt, TN_ERROR_SHAPE, "%lld heads do not divide a width of %lld",
                 (long long)heads, (long long)width);
    tn_add_tensor(builder, "in_proj_weight",
                  tn_xavier_uniform(model->cx, model->dtype, TN_SHAPE(3 * width, width), 1), true);
    if (biased)
        tn_add_filled(builder, "in_proj_bias", TN_SHAPE(3 * width), 0);
    tn_add_uniform(builder, "out_proj.weight", TN_SHAPE(width, width), width);
    if (biased)
        tn_add_filled(builder, "out_proj.bias", TN_SHAPE(width), 0);
}

tn_layer *tn_attention_layer(tn_model *model, const char *name, int64_t width, int64_t heads,
                             const tn_multihead_options *options) {
    tn_multihead_options settings = options ? *options : (tn_multihead_options){0};
    tn_builder builder;
    if (tn_start_layer(&builder, __func__, model, name) &&
        tn_check_count(model->cx, "width", width, 1) &&
        tn_check_count(model->cx, "heads", heads, 1) &&
        tn_check_setting(model->cx, "dropout", settings.dropout, TN_FRACTION))
        add_weights(&builder, width, heads, !settings.no_bias);
    return tn_finish_layer(
        &builder, &(tn_layer){.forward = forward_attention, .attention = {settings, heads}});
}
