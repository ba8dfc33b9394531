#include "core/draw.h"

#include "core/copy.h"

__extension__ typedef unsigned __int128 wide_product;

/* One of `choices` from a whole Philox block, with a bias below 2^-64. */
static uint64_t choose(const uint64_t block[2], uint64_t choices) {
    wide_product low = (wide_product)block[0] * choices;
    wide_product high = (wide_product)block[1] * choices;
    return (uint64_t)((high + (low >> 64)) >> 64);
}

typedef struct {
    const tn_kernels *kernels;
    const tn_distribution *distribution;
    const tn_array *out;
    tn_generator generator;
    tn_dtype drawn;
    uint64_t per_batch; /* counters */
} draw_job;

/* Returns the dtype of the TN_DRAW_BATCH values that it wrote. */
static tn_dtype draw_batch(const draw_job *job, void *values, uint64_t counter) {
    const tn_distribution *law = job->distribution;
    const tn_lane *lane = job->kernels->lanes[job->drawn];
    const void *in[] = {values};
    uint64_t seed = job->generator.seed;
    if (law->kind == TN_DRAW_INTEGERS) {
        uint64_t *bits = values;
        lane->philox(bits, seed, counter, TN_DRAW_BATCH);
        for (int64_t i = 0; i < TN_DRAW_BATCH; i++)
            bits[i] = (uint64_t)law->first + choose(bits + 2 * i, law->choices);
        return TN_I64;
    }
    (law->kind == TN_DRAW_NORMAL ? lane->normal : lane->uniform)(values, seed, counter);
    if (law->kind == TN_DRAW_BERNOULLI) {
        /* probability - u lies in (0, 1] exactly when u < probability. */
        lane->map[TN_FN_AFFINE](values, in, TN_DRAW_BATCH, -1, law->shift);
        lane->map[TN_FN_CEIL](values, in, TN_DRAW_BATCH, 0, 0);
        lane->map[TN_FN_ABS](values, in, TN_DRAW_BATCH, 0, 0);
        return job->drawn;
    }
    lane->map[TN_FN_AFFINE](values, in, TN_DRAW_BATCH, law->scale, law->shift);
    if (law->kind == TN_DRAW_UNIFORM)
        lane->map[TN_FN_CLIP](values, in, TN_DRAW_BATCH, law->lowest, law->highest);
    return job->drawn;
}

static void draw_part(void *argument, int part, int parts) {
    const draw_job *job = argument;
    tn_range share = tn_share(tn_count(&job->out->shape), TN_DRAW_BATCH, part, parts);
    tn_buffer values;
    for (int64_t i = share.start; i < share.stop; i += TN_DRAW_BATCH) {
        tn_dtype dtype =
            draw_batch(job, values.bytes,
                       job->generator.counter + (uint64_t)i / TN_DRAW_BATCH * job->per_batch);
        char *out = (char *)job->out->data + i * tn_element_size(job->out->dtype);
        tn_caster(job->kernels, job->out->dtype, dtype)(out, values.bytes,
                                                        tn_lesser(TN_DRAW_BATCH, share.stop - i));
    }
}

void tn_core_draw(tn_runtime *rt, tn_generator *generator, const tn_array *out,
                  const tn_distribution *distribution) {
    /* f32 draws are multiples of 2^-24, too coarse for a very small probability. */
    bool fine = distribution->kind == TN_DRAW_BERNOULLI
                    ? distribution->shift < 0x1p-8 || distribution->shift > 1 - 0x1p-8
                    : out->dtype == TN_F64;
    draw_job job = {rt->kernels, distribution,           out,
                    *generator,  fine ? TN_F64 : TN_F32, TN_DRAW_BATCH};
    if (distribution->kind != TN_DRAW_INTEGERS)
        job.per_batch = TN_DRAW_BATCH * (uint64_t)tn_element_size(job.drawn) / 16;
    int64_t count = tn_count(&out->shape);
    bool slow = distribution->kind == TN_DRAW_NORMAL || distribution->kind == TN_DRAW_INTEGERS;
    tn_parallel(draw_part, &job,
                tn_parts_nearby(rt, count * tn_element_size(job.drawn),
                                TN_STREAM_PER_PART / (slow ? 4 : 1)));
    generator->counter += (uint64_t)tn_divide_up(count, TN_DRAW_BATCH) * job.per_batch;
}

/* Fisher and Yates's shuffle, building the numbers as it goes. */
void tn_core_permutation(const tn_runtime *rt, tn_generator *generator, int64_t *out,
                         int64_t count) {
    uint64_t bits[2 * TN_DRAW_BATCH];
    for (int64_t i = 0; i < count; i++, generator->counter++) {
        if (i % TN_DRAW_BATCH == 0)
            rt->kernels->lanes[TN_F32]->philox(bits, generator->seed, generator->counter,
                                               TN_DRAW_BATCH);
        uint64_t other = choose(bits + 2 * (i % TN_DRAW_BATCH), (uint64_t)i + 1);
        out[i] = i;
        out[i] = out[other];
        out[other] = i;
    }
}
