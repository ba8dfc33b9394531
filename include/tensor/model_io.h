/* Saving and loading a model in one call. Link with the pkg-config package tensor-io. */
#ifndef TENSOR_MODEL_IO_H
#define TENSOR_MODEL_IO_H

#include <tensor/io.h>

TN_BEGIN_DECLARATIONS

/* tn_save of tn_model_state. PyTorch's load_state_dict takes a .safetensors file as it is. */
TN_API tn_status tn_save_model(const tn_model *model, const char *path);

/* tn_model_restore from a .safetensors or .npz file, such as a state_dict saved by PyTorch.
 * Missing, unknown or misshapen entries are an error that lists them, and any error changes
 * nothing. */
TN_API tn_status tn_load_model(tn_model *model, const char *path);

/* tn_save of tn_optimizer_state. */
TN_API tn_status tn_save_optimizer(tn_optimizer *opt, const char *path);

/* tn_optimizer_restore from such a file. */
TN_API tn_status tn_load_optimizer(tn_optimizer *opt, const char *path);

TN_END_DECLARATIONS

#endif
