/* Models, and what the constructors of layers share. */
#ifndef TN_NN_MODEL_H
#define TN_NN_MODEL_H

#include "nn/fields.h"
#include "nn/recurrence.h"

struct tn_model {
    tn_attachment attachment;
    tn_context *cx;
    tn_dtype dtype;
    bool training;
    char prefix[128];
    tn_fields state;
    tn_fields parameters; /* those of them that are trained */
    tn_layer *layers;
};

/* Runs inside a frame, on a layer whose tensors have been accepted. */
typedef tn_tensor tn_layer_function(const tn_layer *layer, tn_tensor x);

struct tn_layer {
    tn_layer *next;
    tn_model *model;
    tn_layer_function *forward;
    size_t first, count; /* its tensors in the model's state */
    union {
        tn_function activation;
        int64_t padding;
        double probability;
        struct {
            double epsilon, momentum;
        } norm;
        tn_conv_options conv;
        struct {
            tn_recurrent_options options;
            tn_cell_kind kind;
        } recurrent;
        struct {
            tn_multihead_options options;
            int64_t heads;
        } attention;
    };
};

/* TN_NONE for one past its last, such as a bias that it lacks. */
TN_INLINE tn_tensor tn_weight_of(const tn_layer *layer, size_t index) {
    return index < layer->count ? layer->model->state.tensors[layer->first + index] : TN_NONE;
}

/* A layer in the making, which is a frame. */
typedef struct {
    tn_frame frame;
    tn_model *model;
    const char *name;
    size_t tensors, parameters; /* that the model had before */
} tn_builder;

/* Returns whether to go on. Either way, the builder must be finished. */
bool tn_start_layer(tn_builder *builder, const char *call, tn_model *model, const char *name);

/* Adds a parameter or a buffer under the layer's name. */
tn_tensor tn_add_tensor(const tn_builder *builder, const char *name, tn_tensor initial,
                        bool parameter);

/* Adds a parameter that is uniform within 1 / sqrt(fan), PyTorch's usual default. */
void tn_add_uniform(const tn_builder *builder, const char *name, tn_shape shape, int64_t fan);

/* Adds a parameter that has one value throughout. */
void tn_add_filled(const tn_builder *builder, const char *name, tn_shape shape, double value);

/* Makes the layer from a pattern, or after a failure takes back what was added. */
tn_layer *tn_finish_layer(const tn_builder *builder, const tn_layer *pattern);

/* Enters a frame for a layer and its operands. `expected`, unless NULL, is the function that the
 * layer must have, and `kind` says what such a layer is. */
bool tn_enter_layer(tn_frame *frame, const char *call, const tn_layer *layer,
                    const tn_tensor *operands, size_t count, tn_layer_function *expected,
                    const char *kind);

#endif
