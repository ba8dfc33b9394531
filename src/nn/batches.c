/* The batch iterator. */
#include "core/draw.h"
#include "nn/common.h"

struct tn_batches {
    tn_attachment attachment;
    tn_context *cx;
    tn_batch_options options;
    int64_t rows, size, per_epoch;
    int64_t epoch, next;
    int64_t *order;
    int64_t ordered_epoch; /* the one that `order` is for, or -1 */
    size_t count;
    tn_tensor tensors[]; /* the sources, and then the batch that was handed out */
};

static size_t batches_bytes(size_t count) {
    return sizeof(tn_batches) + 2 * count * sizeof(tn_tensor);
}

static void destroy(tn_attachment *attachment) {
    tn_batches *batches = (tn_batches *)attachment;
    tn_context *cx = batches->cx;
    tn_detach_from(cx, attachment);
    tn_release(&cx->rt, batches->order, (size_t)batches->rows * sizeof(int64_t));
    tn_release(&cx->rt, batches, batches_bytes(batches->count));
}

static void free_batch(tn_batches *batches) {
    for (size_t i = batches->count; i < 2 * batches->count; i++) {
        if (tn_is_valid(batches->tensors[i]))
            tn_free(batches->tensors[i]);
        batches->tensors[i] = TN_NONE;
    }
}

static bool check_sources(tn_context *cx, const tn_tensor *tensors, size_t count,
                          const tn_batch_options *options) {
    for (size_t i = 0; i < count; i++) {
        const tn_shape *shape = tn_dims_of(tensors[i]);
        if (shape->rank == 0 || shape->dims[0] != tn_dims_of(tensors[0])->dims[0])
            return !tn_raise(&cx->rt, TN_ERROR_SHAPE,
                             "shapes %s and %s do not start with one number of rows",
                             TN_TEXT(tn_dims_of(tensors[0])), TN_TEXT(shape));
    }
    return (options->shard >= 0 && options->shard < options->shards) ||
           !tn_raise(&cx->rt, TN_ERROR_ARGUMENT, "there is no shard %d of %d", options->shard,
                     options->shards);
}

static tn_batches *create(tn_context *cx, const tn_tensor *tensors, size_t count, int64_t size,
                          const tn_batch_options *options) {
    int64_t rows = tn_dims_of(tensors[0])->dims[0];
    tn_batches *batches = tn_allocate(&cx->rt, batches_bytes(count));
    if (!batches)
        return NULL;
    *batches =
        (tn_batches){.attachment = {cx->attachments, destroy},
                     .cx = cx,
                     .options = *options,
                     .rows = rows,
                     .size = size,
                     .per_epoch = options->drops_last ? rows / size : tn_divide_up(rows, size),
                     .order = tn_allocate_many(&cx->rt, (size_t)rows, sizeof(int64_t)),
                     .ordered_epoch = -1,
                     .count = count};
    cx->attachments = &batches->attachment;
    for (size_t i = 0; i < 2 * count; i++)
        batches->tensors[i] = i < count ? tensors[i] : TN_NONE;
    if (batches->order)
        return batches;
    destroy(&batches->attachment);
    return NULL;
}

tn_batches *tn_batches_new(const tn_tensor *tensors, size_t count, int64_t size,
                           const tn_batch_options *options) {
    tn_frame frame;
    tn_batches *batches = NULL;
    tn_batch_options settings = options ? *options : (tn_batch_options){0};
    settings.shards += settings.shards == 0;
    if (tn_enter(&frame, __func__, tensors, count) && tn_check_count(frame.cx, "size", size, 1) &&
        check_sources(frame.cx, tensors, count, &settings))
        batches = create(frame.cx, tensors, count, size, &settings);
    tn_leave_status(&frame);
    return batches;
}

/* The counters start far from those that a context with the same seed uses. */
static void arrange(tn_batches *batches) {
    tn_generator generator = {batches->options.seed,
                              (UINT64_C(1) << 63) +
                                  (uint64_t)batches->epoch * (uint64_t)batches->rows};
    if (!batches->options.in_order)
        tn_core_permutation(&batches->cx->rt, &generator, batches->order, batches->rows);
    for (int64_t i = 0; batches->options.in_order && i < batches->rows; i++)
        batches->order[i] = i;
    batches->ordered_epoch = batches->epoch;
}

static bool advance(tn_batches *batches) {
    tn_context *cx = batches->cx;
    if (batches->next == batches->per_epoch) {
        batches->next = 0;
        batches->epoch += batches->epoch < INT64_MAX;
        return false;
    }
    if (batches->ordered_epoch != batches->epoch)
        arrange(batches);
    int64_t first = batches->next * batches->size;
    tn_range part = tn_share(tn_lesser(batches->size, batches->rows - first), 1,
                             batches->options.shard, batches->options.shards);
    tn_tensor rows =
        tn_from(cx, TN_I64, TN_SHAPE(part.stop - part.start), batches->order + first + part.start);
    bool recording = cx->recording;
    cx->recording = false;
    for (size_t i = 0; i < batches->count; i++) {
        tn_tensor taken = batches->tensors[batches->count + i] =
            tn_take(batches->tensors[i], rows, 0);
        if (cx->rt.status == TN_OK)
            tn_own(taken.node);
    }
    cx->recording = recording;
    batches->next += cx->rt.status == TN_OK;
    return cx->rt.status == TN_OK;
}

bool tn_next_batch(tn_batches *batches, tn_tensor *batch) {
    if (!batches)
        return false;
    tn_frame frame;
    tn_context *cx = batches->cx;
    free_batch(batches);
    bool found = tn_enter_context(&frame, __func__, cx) && tn_require(cx, batch, "batch") &&
                 tn_accept(cx, batches->tensors, batches->count) && advance(batches);
    for (size_t i = 0; batch && i < batches->count; i++)
        batch[i] = found ? batches->tensors[batches->count + i] : tn_failed(cx);
    tn_leave_status(&frame);
    return found;
}

int64_t tn_batches_per_epoch(const tn_batches *batches) {
    return batches ? batches->per_epoch : 0;
}

tn_status tn_seek_batch(tn_batches *batches, int64_t step) {
    tn_frame frame;
    tn_enter_context(&frame, __func__, batches ? batches->cx : NULL);
    if (batches && step < 0) {
        tn_raise(&batches->cx->rt, TN_ERROR_ARGUMENT, "there is no batch %lld", (long long)step);
    } else if (batches && batches->per_epoch > 0) {
        batches->epoch = step / batches->per_epoch;
        batches->next = step % batches->per_epoch;
    }
    return tn_leave_status(&frame);
}

void tn_batches_free(tn_batches *batches) {
    if (!batches)
        return;
    free_batch(batches);
    destroy(&batches->attachment);
}
