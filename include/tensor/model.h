/* A model is a set of named parameters, and of buffers, which are saved but not trained. Layers add
 * theirs under the names that PyTorch's state_dict would use. */
#ifndef TENSOR_MODEL_H
#define TENSOR_MODEL_H

#include <tensor/optimizer.h>

TN_BEGIN_DECLARATIONS

/* Belongs to its context and is freed with it. It owns its tensors and layers. */
typedef struct tn_model tn_model;

/* An empty model in training mode, whose layers get weights of a float dtype. NULL on failure. */
TN_API tn_model *tn_model_new(tn_context *cx, tn_dtype dtype);

/* Frees a model with its tensors and layers, ahead of the context. */
TN_API void tn_model_free(tn_model *model);

/* The model's context; NULL for NULL. */
TN_API tn_context *tn_model_context(const tn_model *model);

/* Puts a prefix, in printf's manner, and a dot before the names added from now on: "blocks.%d".
 * NULL or "" means none. It may have 127 bytes. */
TN_API tn_status tn_model_prefix(tn_model *model, const char *format, ...) TN_PRINTF(2, 3);

/* Adds tn_param(initial) under a name that is new to the model, and returns it. */
TN_API tn_tensor tn_model_param(tn_model *model, const char *name, tn_tensor initial);

/* Adds tn_keep(initial) as a buffer, and returns it. */
TN_API tn_tensor tn_model_buffer(tn_model *model, const char *name, tn_tensor initial);

/* The parameter or buffer with this full name, such as "blocks.0.norm.weight". */
TN_API tn_tensor tn_model_tensor(const tn_model *model, const char *name);

/* The parameters themselves, in the order added, for an optimizer. The lists are valid until the
 * model grows. Empty for NULL. */
TN_API tn_named tn_model_parameters(const tn_model *model);

/* The same for the parameters and the buffers together. */
TN_API tn_named tn_model_state(const tn_model *model);

/* Copies a value into every parameter and buffer by name, casting between float dtypes. Missing,
 * unknown or misshapen entries are an error that lists them and changes nothing. */
TN_API tn_status tn_model_restore(tn_model *model, const char *const *names,
                                  const tn_tensor *tensors, size_t count);

/* Switches between training and evaluation, in which dropout is off and batch norm uses its running
 * statistics. Returns the setting before. Recording is a separate switch: tn_set_recording. */
TN_API bool tn_set_training(tn_model *model, bool training);

/* Whether the model is in training mode. */
TN_API bool tn_is_training(const tn_model *model);

TN_END_DECLARATIONS

#endif
