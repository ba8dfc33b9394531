/* Convolution as one bilinear op in three roles, each of whose derivatives is another of them. */
#include "nn/convolve.h"
#include "nn/images.h"

typedef struct {
    tn_shape shapes[TN_CONV_ROLES];
    bool channels_last[TN_CONV_ROLES]; /* in the layout of a pass's result */
    int axis;                          /* of the channels */
    tn_convolution conv;
    tn_conv_role result; /* the op's inputs are the other two, in order */
} conv_attributes;

static tn_conv_role role_of_input(tn_conv_role result, int input) {
    return (tn_conv_role)(input + (input >= (int)result));
}

static tn_status check_pass(const tn_call *call, tn_array *output) {
    const conv_attributes *attributes = call->attributes;
    output->shape = attributes->shapes[attributes->result];
    return TN_OK;
}

/* Images stay in either layout that they have. */
static tn_tensor operand(tn_context *cx, const conv_attributes *attributes, tn_conv_role role,
                         tn_tensor t, tn_dtype dtype) {
    return tn_images_for_kernel(cx, t, dtype, attributes->axis,
                                role != TN_CONV_WEIGHT &&
                                    tn_has_channels_last(tn_array_of(t), attributes->axis));
}

static tn_conv_array described(tn_tensor t) {
    return (tn_conv_array){tn_elements(t), !tn_is_dense(tn_array_of(t))};
}

static tn_status run_pass(const tn_call *call, const tn_array *output) {
    const conv_attributes *attributes = call->attributes;
    tn_conv_array arrays[TN_CONV_ROLES];
    if (attributes->channels_last[attributes->result])
        tn_put_channels_last(&tn_node_of(call->output)->array, attributes->axis);
    arrays[attributes->result] = described(call->output);
    for (int i = 0; i < 2; i++) {
        tn_conv_role role = role_of_input(attributes->result, i);
        arrays[role] =
            described(operand(call->cx, attributes, role, call->inputs[i], output->dtype));
    }
    const char *bias = tn_elements(
        tn_for_kernel(call->cx, call->count > 2 ? call->inputs[2] : TN_NONE, output->dtype));
    return call->cx->rt.status ? call->cx->rt.status
                               : tn_convolve(&call->cx->rt, &attributes->conv, output->dtype,
                                             attributes->result, arrays, bias);
}

static tn_status derive_pass(const tn_call *call, tn_tensor gradient, const bool *needed,
                             tn_tensor *results) {
    conv_attributes attributes = *(const conv_attributes *)call->attributes;
    tn_conv_role own = attributes.result;
    gradient = operand(call->cx, &attributes, own, gradient, tn_array_of(gradient)->dtype);
    if (call->count > 2 && needed[2]) {
        const tn_convolution *conv = &attributes.conv;
        tn_shape planes = TN_SHAPE(conv->images, conv->outputs, conv->y.places * conv->x.places);
        tn_tensor terms = tn_reshape(gradient, planes);
        results[2] = tn_is_dense(tn_array_of(terms)) ? tn_sum(tn_sum(terms, TN_AXES(2)), TN_AXES(0))
                                                     : tn_sum(terms, TN_AXES(0, 2));
    }
    for (int i = 1; i >= 0; i--) {
        bool first = own < role_of_input(own, 1 - i);
        const tn_tensor inputs[] = {first ? gradient : call->inputs[1 - i],
                                    first ? call->inputs[1 - i] : gradient};
        attributes.result = role_of_input(own, i);
        if (needed[i])
            results[i] = tn_run_op(call->cx, call->op, inputs, 2, &attributes, sizeof attributes);
    }
    return TN_OK;
}

static const tn_op convolution_op = {
    "convolution", check_pass,     run_pass,
    derive_pass,   TN_OP_BILINEAR, {TN_READS_INPUT(1), TN_READS_INPUT(0), TN_READS_NOTHING}};

static int64_t or_one(int64_t setting) {
    return setting ? setting : 1;
}

/* One dimension runs down the rows of an image that is one pixel wide. */
static bool plan_shapes(tn_context *cx, conv_attributes *attributes, int dimensions,
                        const tn_conv_options *options) {
    const tn_shape *x = &attributes->shapes[TN_CONV_INPUT];
    const tn_shape *weight = &attributes->shapes[TN_CONV_WEIGHT];
    tn_shape *out = &attributes->shapes[TN_CONV_OUTPUT];
    int64_t groups = or_one(options->groups);
    int channels = x->rank - dimensions - 1;
    if (!tn_check_count(cx, "groups", groups, 1))
        return false;
    if (weight->rank != dimensions + 2 || channels < 0 || channels > 1 || tn_count(weight) == 0 ||
        weight->dims[0] % groups != 0 || x->dims[channels] != weight->dims[1] * groups)
        return !tn_raise(
            &cx->rt, TN_ERROR_SHAPE,
            "input %s and weight %s are not (N, in, %s) and (out, in / groups, %s) for "
            "%lld group(s) that divide `out`",
            TN_TEXT(x), TN_TEXT(weight), dimensions == 1 ? "L" : "H, W",
            dimensions == 1 ? "K" : "KH, KW", (long long)groups);
    tn_sliding axes[2] = {[1] = {1, 1, 1, 0, 1, 1}};
    *out = *x;
    out->dims[channels] = weight->dims[0];
    for (int i = 0; i < dimensions; i++) {
        axes[i] = (tn_sliding){.size = x->dims[channels + 1 + i],
                               .kernel = weight->dims[2 + i],
                               .stride = or_one(options->stride[i]),
                               .padding = options->padding[i],
                               .dilation = or_one(options->dilation[i])};
        if (!tn_plan_sliding(cx, &axes[i], false))
            return false;
        out->dims[channels + 1 + i] = axes[i].places;
    }
    attributes->axis = channels;
    attributes->conv = (tn_convolution){
        channels ? x->dims[0] : 1, x->dims[channels], weight->dims[0], groups, axes[0], axes[1]};
    return true;
}

static tn_tensor convolution(tn_context *cx, int dimensions, tn_tensor x, tn_tensor weight,
                             tn_tensor bias, const tn_conv_options *options) {
    tn_tensor inputs[] = {x, weight, bias};
    size_t count = tn_is_none(bias) ? 2 : 3;
    conv_attributes attributes = {{*tn_dims_of(x), *tn_dims_of(weight)}, .result = TN_CONV_OUTPUT};
    tn_dtype dtype;
    if (!tn_meet(cx, inputs, count, &dtype) ||
        !plan_shapes(cx, &attributes, dimensions, options ? options : &(tn_conv_options){0}) ||
        !tn_check_dims(cx, "bias", bias, &TN_SHAPE(attributes.conv.outputs)))
        return TN_NONE;
    for (size_t i = 0; i < count; i++)
        inputs[i] =
            operand(cx, &attributes, i == 0 ? TN_CONV_INPUT : TN_CONV_WEIGHT, inputs[i], dtype);
    /* Channels that fill a vector stay last, as they are computed, for the layers that follow. */
    attributes.channels_last[TN_CONV_INPUT] = !tn_is_dense(tn_array_of(inputs[0]));
    attributes.channels_last[TN_CONV_OUTPUT] =
        attributes.conv.outputs * tn_element_size(tn_working_dtype(dtype)) >= TN_ALIGNMENT;
    return tn_as_dtype(
        cx, tn_run_op(cx, &convolution_op, inputs, count, &attributes, sizeof attributes), dtype);
}

tn_tensor tn_conv1d(tn_tensor x, tn_tensor weight, tn_tensor bias, const tn_conv_options *options) {
    TN_RETURN_IN_FRAME(convolution(cx, 1, x, weight, bias, options), x, weight);
}

tn_tensor tn_conv2d(tn_tensor x, tn_tensor weight, tn_tensor bias, const tn_conv_options *options) {
    TN_RETURN_IN_FRAME(convolution(cx, 2, x, weight, bias, options), x, weight);
}
