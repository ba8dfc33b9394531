/* What networks are trained with. */
#ifndef TENSOR_NN_H
#define TENSOR_NN_H

#include <tensor/loss.h>
#include <tensor/optimizer.h>

#endif
