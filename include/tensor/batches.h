/* Going through a data set in batches:
 *
 *     tn_batches *batches = tn_batches_new((tn_tensor[]){images, labels}, 2, 128, NULL);
 *     for (int epoch = 0; epoch < epochs; epoch++)
 *         for (tn_tensor batch[2]; tn_next_batch(batches, batch);)
 *             train_on(batch[0], batch[1]);
 */
#ifndef TENSOR_BATCHES_H
#define TENSOR_BATCHES_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

/* Belongs to the context of its tensors and is freed with it. */
typedef struct tn_batches tn_batches;

typedef struct {
    uint64_t seed;   /* an epoch's order follows from this and its number alone */
    bool in_order;   /* does not shuffle */
    bool drops_last; /* leaves out a last batch that is not full */
    /* For data-parallel training: yields only part `shard` of `shards` nearly equal parts of each
     * batch, which may be empty. 0 shards means 1. */
    int shard, shards;
} tn_batch_options;

/* Batches of `size` rows of tensors whose first axes are equally long, and which must stay valid.
 * NULL options are all zero. NULL on failure. */
TN_API tn_batches *tn_batches_new(const tn_tensor *tensors, size_t count, int64_t size,
                                  const tn_batch_options *options);

/* Stores the next batch of each tensor in `batch`. These are untracked and last until the next
 * call. Returns false on failure, and once after each epoch; the call after that starts the next.
 */
TN_API bool tn_next_batch(tn_batches *batches, tn_tensor *batch);

/* The number of batches in an epoch; 0 for NULL. */
TN_API int64_t tn_batches_per_epoch(const tn_batches *batches);

/* Makes batch number `step` the next one, counting from 0 across epochs, to resume a run. */
TN_API tn_status tn_seek_batch(tn_batches *batches, int64_t step);

/* Frees the iterator and its last batch ahead of the context. */
TN_API void tn_batches_free(tn_batches *batches);

TN_END_DECLARATIONS

#endif
