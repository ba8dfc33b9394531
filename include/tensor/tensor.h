/* libtensor: strided arrays, batched matrix products and automatic differentiation.
 *
 * A function that returns a tensor returns a temporary of the innermost open scope, unless it says
 * "owned". On failure it returns a failed tensor and leaves the error in the context. Negative axes
 * count from the last. */
#ifndef TENSOR_TENSOR_H
#define TENSOR_TENSOR_H

#include <tensor/array.h>
#include <tensor/context.h>
#include <tensor/elementwise.h>
#include <tensor/grad.h>
#include <tensor/index.h>
#include <tensor/inspect.h>
#include <tensor/matmul.h>
#include <tensor/nn.h>
#include <tensor/op.h>
#include <tensor/random.h>
#include <tensor/reduce.h>
#include <tensor/types.h>
#include <tensor/view.h>

#endif
