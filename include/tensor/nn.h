/* What networks are built and trained with. */
#ifndef TENSOR_NN_H
#define TENSOR_NN_H

#include <tensor/batches.h>
#include <tensor/functional.h>
#include <tensor/init.h>
#include <tensor/layer.h>
#include <tensor/loss.h>
#include <tensor/model.h>
#include <tensor/optimizer.h>
#include <tensor/schedule.h>

#endif
