/* A convolution's weights, between the caller's layout and that of each pass. */
#include "nn/convolve_plan.h"

typedef struct {
    const tn_conv_plan *plan;
    char *weight; /* the caller's, (outputs, inputs / groups, taps) */
} weight_job;

/* One output channel's share of (taps / span, outputs, span * inputs). */
static void stage_by_tap(const tn_conv_plan *plan, int64_t output, char *weight) {
    int64_t size = plan->size;
    int64_t pitch = plan->weight_pitch * size;
    for (int64_t tap = 0; tap < plan->span; tap++)
        tn_copy_block(plan->kernels, size,
                      (tn_block){plan->weights + output * pitch + tap * plan->group_inputs * size,
                                 plan->conv.outputs * pitch, size},
                      (tn_block){weight + tap * size, plan->span * size, plan->taps * size},
                      plan->taps / plan->span, plan->group_inputs);
}

/* A flipped convolution's outputs are the caller's inputs, so the rows of (depth, outputs) for one
 * of the caller's output channels are that channel's weights, transposed. */
static void stage_flipped(const tn_conv_plan *plan, const char *weight, tn_range channels) {
    int64_t size = plan->size;
    int64_t pitch = plan->weight_pitch * size;
    for (int64_t channel = channels.start; channel < channels.stop; channel++) {
        int64_t group = channel / plan->group_inputs;
        tn_block staged = {plan->weights + channel % plan->group_inputs * plan->taps * pitch +
                               group * plan->group_outputs * size,
                           pitch, size};
        tn_block given = {(char *)weight + channel * plan->group_outputs * plan->taps * size, size,
                          plan->taps * size};
        tn_copy_block(plan->kernels, size, staged, given, plan->taps, plan->group_outputs);
    }
}

/* Stages the weights as (depth, outputs), or for the input's gradient by tap.
 * Their own gradient goes the other way, after the chunks have been added up in order. */
static void weights_part(void *argument, int part, int parts) {
    const weight_job *job = argument;
    const tn_conv_plan *plan = job->plan;
    if (plan->flipped && !plan->diagonal) {
        stage_flipped(plan, job->weight, tn_share(plan->conv.inputs, 1, part, parts));
        return;
    }
    int64_t size = plan->size;
    int64_t pitch = plan->weight_pitch * size;
    tn_range share = tn_share(plan->conv.outputs, TN_ALIGNMENT / size, part, parts);
    int64_t outputs = share.stop - share.start;
    tn_block given = {job->weight + share.start * plan->depth * size, plan->depth * size, size};
    tn_block staged = {plan->weights + share.start * size, pitch, size};
    if (outputs == 0)
        return;
    if (plan->result == TN_CONV_WEIGHT) {
        for (int64_t chunk = 1; chunk < plan->chunks; chunk++)
            for (int64_t row = 0; row < plan->depth; row++)
                plan->training->add_scaled(staged.data + row * pitch,
                                           staged.data + row * pitch + chunk * plan->weight_bytes,
                                           1, outputs);
        tn_copy_block(plan->kernels, size, given, tn_block_transposed(staged), outputs,
                      plan->depth);
    } else if (plan->result == TN_CONV_OUTPUT || plan->diagonal) {
        tn_copy_block(plan->kernels, size, staged, tn_block_transposed(given), plan->depth,
                      outputs);
    } else {
        for (int64_t output = share.start; output < share.stop; output++)
            stage_by_tap(plan, output, job->weight + output * plan->depth * size);
    }
}

void tn_move_weights(tn_runtime *rt, const tn_conv_plan *plan, char *weight) {
    tn_parallel(weights_part, &(weight_job){plan, weight},
                tn_parts_for(rt, plan->chunks * plan->weight_bytes, 64 << 10));
}
