/* A model's tensors and layers: adding, finding, restoring and freeing them. */
#include "nn/model.h"

#include <math.h>
#include <string.h>

tn_context *tn_model_context(const tn_model *model) {
    return model ? model->cx : NULL;
}

/* The context frees the tensors itself when it goes. */
static void destroy(tn_attachment *attachment) {
    tn_model *model = (tn_model *)attachment;
    tn_context *cx = model->cx;
    tn_detach_from(cx, attachment);
    while (model->layers) {
        tn_layer *layer = model->layers;
        model->layers = layer->next;
        tn_release(&cx->rt, layer, sizeof *layer);
    }
    tn_fields_free(cx, &model->state);
    tn_fields_free(cx, &model->parameters);
    tn_release(&cx->rt, model, sizeof *model);
}

tn_model *tn_model_new(tn_context *cx, tn_dtype dtype) {
    tn_frame frame;
    tn_model *model = NULL;
    if (tn_enter_context(&frame, __func__, cx)) {
        if (tn_is_float(dtype))
            model = tn_allocate(&cx->rt, sizeof *model);
        else
            tn_raise(&cx->rt, TN_ERROR_DTYPE, "%s is not a float dtype", tn_dtype_name(dtype));
    }
    if (model) {
        *model = (tn_model){
            .attachment = {cx->attachments, destroy}, .cx = cx, .dtype = dtype, .training = true};
        cx->attachments = &model->attachment;
    }
    tn_leave_status(&frame);
    return model;
}

static void cut_back(tn_model *model, size_t tensors, size_t parameters) {
    for (size_t i = tensors; i < model->state.count; i++)
        if (tn_is_valid(model->state.tensors[i]))
            tn_free(model->state.tensors[i]);
    tn_fields_cut(model->cx, &model->state, tensors);
    tn_fields_cut(model->cx, &model->parameters, parameters);
}

void tn_model_free(tn_model *model) {
    if (!model)
        return;
    cut_back(model, 0, 0);
    destroy(&model->attachment);
}

tn_status tn_model_prefix(tn_model *model, const char *format, ...) {
    tn_frame frame;
    char prefix[sizeof model->prefix] = "";
    tn_enter_context(&frame, __func__, tn_model_context(model));
    va_list values;
    va_start(values, format);
    bool fits = !format || (size_t)vsnprintf(prefix, sizeof prefix, format, values) < sizeof prefix;
    va_end(values);
    if (model && fits)
        memcpy(model->prefix, prefix, sizeof prefix);
    else if (model)
        tn_raise(&model->cx->rt, TN_ERROR_ARGUMENT, "the prefix \"%s...\" is too long", prefix);
    return tn_leave_status(&frame);
}

bool tn_start_layer(tn_builder *builder, const char *call, tn_model *model, const char *name) {
    *builder = (tn_builder){.model = model,
                            .name = name,
                            .tensors = model ? model->state.count : 0,
                            .parameters = model ? model->parameters.count : 0};
    return tn_enter_context(&builder->frame, call, tn_model_context(model)) &&
           tn_require(builder->frame.cx, name, "name");
}

static const char *dot_after(const char *part) {
    return *part ? "." : "";
}

tn_tensor tn_add_tensor(const tn_builder *builder, const char *name, tn_tensor initial,
                        bool parameter) {
    tn_model *model = builder->model;
    tn_context *cx = model->cx;
    tn_fields *state = &model->state;
    if (cx->rt.status || !tn_accept(cx, &initial, 1) ||
        !tn_fields_add(cx, state, &(tn_field){0}, "%s%s%s%s%s", model->prefix,
                       dot_after(model->prefix), builder->name, dot_after(builder->name), name))
        return tn_failed(cx);
    size_t last = state->count - 1;
    if (tn_fields_find(state, state->names[last], 0) != last)
        return tn_refuse(cx, TN_ERROR_ARGUMENT, "the model has \"%s\" already", state->names[last]);
    tn_tensor owned = state->tensors[last] = parameter ? tn_param(initial) : tn_keep(initial);
    state->fields[last].array = *tn_array_of(owned);
    if (parameter &&
        tn_fields_add(cx, &model->parameters, &state->fields[last], "%s", state->names[last]))
        model->parameters.tensors[model->parameters.count - 1] = owned;
    return owned;
}

void tn_add_uniform(const tn_builder *builder, const char *name, tn_shape shape, int64_t fan) {
    double bound = 1 / sqrt((double)tn_larger(fan, 1));
    tn_tensor initial = tn_uniform(builder->frame.cx, builder->model->dtype, shape, -bound, bound);
    tn_add_tensor(builder, name, initial, true);
    tn_free(initial);
}

void tn_add_filled(const tn_builder *builder, const char *name, tn_shape shape, double value) {
    tn_add_tensor(builder, name, tn_full(builder->frame.cx, builder->model->dtype, shape, value),
                  true);
}

/* Returns whether what was added stays. */
static bool finish(const tn_builder *builder) {
    bool succeeded = tn_leave_status(&builder->frame) == TN_OK;
    if (!succeeded && builder->model)
        cut_back(builder->model, builder->tensors, builder->parameters);
    return succeeded;
}

tn_layer *tn_finish_layer(const tn_builder *builder, const tn_layer *pattern) {
    tn_model *model = builder->model;
    tn_layer *layer =
        model && model->cx->rt.status == TN_OK ? tn_allocate(&model->cx->rt, sizeof *layer) : NULL;
    if (layer) {
        *layer = *pattern;
        layer->next = model->layers;
        layer->model = model;
        layer->first = builder->tensors;
        layer->count = model->state.count - builder->tensors;
        model->layers = layer;
    }
    finish(builder);
    return layer;
}

static tn_tensor add_own(const char *call, tn_model *model, const char *name, tn_tensor initial,
                         bool parameter) {
    tn_builder builder;
    tn_tensor added = TN_NONE;
    if (tn_start_layer(&builder, call, model, name)) {
        builder.name = "";
        added = tn_add_tensor(&builder, name, initial, parameter);
    }
    return finish(&builder) ? added : tn_failed(tn_model_context(model));
}

tn_tensor tn_model_param(tn_model *model, const char *name, tn_tensor initial) {
    return add_own(__func__, model, name, initial, true);
}

tn_tensor tn_model_buffer(tn_model *model, const char *name, tn_tensor initial) {
    return add_own(__func__, model, name, initial, false);
}

static tn_tensor find(const tn_model *model, const char *name) {
    if (!tn_require(model->cx, name, "name"))
        return TN_NONE;
    size_t place = tn_fields_find(&model->state, name, 0);
    return place < model->state.count
               ? model->state.tensors[place]
               : tn_refuse(model->cx, TN_ERROR_ARGUMENT, "the model has no \"%s\"", name);
}

tn_tensor tn_model_tensor(const tn_model *model, const char *name) {
    tn_context *cx = tn_model_context(model);
    TN_RETURN_IN_CONTEXT(find(model, name));
}

tn_named tn_model_parameters(const tn_model *model) {
    return model ? tn_fields_named(&model->parameters) : (tn_named){0};
}

tn_named tn_model_state(const tn_model *model) {
    return model ? tn_fields_named(&model->state) : (tn_named){0};
}

tn_status tn_model_restore(tn_model *model, const char *const *names, const tn_tensor *tensors,
                           size_t count) {
    tn_frame frame;
    if (tn_enter_context(&frame, __func__, tn_model_context(model)) &&
        tn_accept(model->cx, model->state.tensors, model->state.count) &&
        tn_fields_restore(model->cx, &model->state, "", &(tn_named){names, tensors, count}) ==
            TN_OK)
        for (size_t i = 0; i < model->state.count; i++)
            tn_node_of(model->state.tensors[i])->storage->version++;
    return tn_leave_status(&frame);
}

bool tn_set_training(tn_model *model, bool training) {
    bool before = tn_is_training(model);
    if (model)
        model->training = training;
    return before;
}

bool tn_is_training(const tn_model *model) {
    return model && model->training;
}

bool tn_enter_layer(tn_frame *frame, const char *call, const tn_layer *layer,
                    const tn_tensor *operands, size_t count, tn_layer_function *expected,
                    const char *kind) {
    tn_context *cx = layer ? layer->model->cx : tn_find_context(operands, count);
    if (!tn_enter_context(frame, call, cx) || !tn_require(cx, layer, "layer") || !layer)
        return false;
    if (expected && layer->forward != expected)
        return !tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "the layer is not %s", kind);
    return tn_accept(cx, operands, count) &&
           (layer->count == 0 ||
            tn_accept(cx, layer->model->state.tensors + layer->first, layer->count));
}

tn_tensor tn_forward(const tn_layer *layer, tn_tensor x) {
    tn_frame frame;
    return tn_leave(&frame, tn_enter_layer(&frame, __func__, layer, &x, 1, NULL, NULL)
                                ? layer->forward(layer, x)
                                : TN_NONE);
}
