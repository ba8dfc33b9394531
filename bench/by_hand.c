/* Compiled with -Ofast for this CPU. Nothing is allocated, checked or recorded in a step. */
#include "by_hand.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

static long padded(long count) {
    return (count + 15) / 16 * 16;
}

/* Large buffers get huge pages, as libtensor's do. */
static float *zeros(long count) {
    size_t bytes = (size_t)padded(count) * sizeof(float);
    size_t alignment = bytes >= 2 << 20 ? 2 << 20 : 64;
    float *block = aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    if (!block)
        abort();
    if (alignment > 64)
        madvise(block, bytes, MADV_HUGEPAGE);
    return memset(block, 0, bytes);
}

hand_network hand_network_new(architecture shape) {
    hand_network net = {.shape = shape};
    for (int l = 0; l < shape.layers; l++) {
        net.weight_at[l] = net.count;
        net.bias_at[l] = net.count + padded((long)shape.widths[l] * shape.widths[l + 1]);
        net.count = net.bias_at[l] + padded(shape.widths[l + 1]);
        net.activations[l] = zeros((long)shape.batch * shape.widths[l + 1]);
        net.errors[l] = zeros((long)shape.batch * shape.widths[l + 1]);
    }
    net.params = zeros(net.count);
    net.gradients = zeros(net.count);
    net.means = zeros(net.count);
    net.squares = zeros(net.count);
    return net;
}

void hand_network_free(hand_network *net) {
    for (int l = 0; l < net->shape.layers; l++) {
        free(net->activations[l]);
        free(net->errors[l]);
    }
    free(net->params);
    free(net->gradients);
    free(net->means);
    free(net->squares);
}

static void forward(const hand_network *net, int l, const float *x) {
    int in = net->shape.widths[l];
    int out = net->shape.widths[l + 1];
    float *restrict y = net->activations[l];
    const float *restrict bias = net->params + net->bias_at[l];
    float lowest = l + 1 < net->shape.layers ? 0 : -1e30F;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, net->shape.batch, out, in, 1, x, in,
                net->params + net->weight_at[l], out, 0, y, out);
    for (int i = 0; i < net->shape.batch; i++)
        for (int j = 0; j < out; j++)
            y[i * out + j] = fmaxf(y[i * out + j] + bias[j], lowest);
}

/* The exponentials are one flat loop, so that they vectorise however few the classes. */
static float loss_and_error(const hand_network *net, const int32_t *labels) {
    int batch = net->shape.batch;
    int classes = net->shape.widths[net->shape.layers];
    const float *restrict logits = net->activations[net->shape.layers - 1];
    float *restrict error = net->errors[net->shape.layers - 1];
    float chosen[1024];
    for (int i = 0; i < batch; i++) {
        float peak = logits[i * classes];
        for (int j = 1; j < classes; j++)
            peak = fmaxf(peak, logits[i * classes + j]);
        for (int j = 0; j < classes; j++)
            error[i * classes + j] = logits[i * classes + j] - peak;
    }
    for (int i = 0; i < batch * classes; i++)
        error[i] = expf(error[i]);
    for (int i = 0; i < batch; i++) {
        float total = 0;
        for (int j = 0; j < classes; j++)
            total += error[i * classes + j];
        chosen[i] = error[i * classes + labels[i]] / total;
        for (int j = 0; j < classes; j++)
            error[i * classes + j] *= 1 / (total * (float)batch);
        error[i * classes + labels[i]] -= 1 / (float)batch;
    }
    float loss = 0;
    for (int i = 0; i < batch; i++)
        loss -= logf(chosen[i]);
    return loss / (float)batch;
}

static void backward(const hand_network *net, int l, const float *x) {
    int batch = net->shape.batch;
    int in = net->shape.widths[l];
    int out = net->shape.widths[l + 1];
    const float *restrict error = net->errors[l];
    float *restrict bias = net->gradients + net->bias_at[l];
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, in, out, batch, 1, x, in, error, out, 0,
                net->gradients + net->weight_at[l], out);
    memcpy(bias, error, (size_t)out * sizeof *bias);
    for (int i = 1; i < batch; i++)
        for (int j = 0; j < out; j++)
            bias[j] += error[i * out + j];
    if (l == 0)
        return;
    float *restrict below = net->errors[l - 1];
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, batch, in, out, 1, error, out,
                net->params + net->weight_at[l], out, 0, below, in);
    for (int i = 0; i < batch * in; i++)
        below[i] = x[i] > 0 ? below[i] : 0;
}

static void adam(hand_network *net, float rate) {
    float steps = (float)++net->steps;
    float step_size = rate / (1 - powf(0.9F, steps));
    float deviation_scale = 1 / sqrtf(1 - powf(0.999F, steps));
    float *restrict w = net->params;
    float *restrict m = net->means;
    float *restrict v = net->squares;
    const float *restrict g = net->gradients;
    for (long i = 0; i < net->count; i++) {
        m[i] = 0.9F * m[i] + 0.1F * g[i];
        v[i] = 0.999F * v[i] + 0.001F * g[i] * g[i];
        w[i] -= step_size * m[i] / (sqrtf(v[i]) * deviation_scale + 1e-8F);
    }
}

float hand_step(hand_network *net, const float *x, const int32_t *labels, float rate) {
#ifdef __SSE__
    /* Subnormals are flushed, as they are throughout a program linked with -Ofast. */
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
#endif
    for (int l = 0; l < net->shape.layers; l++)
        forward(net, l, l ? net->activations[l - 1] : x);
    float loss = loss_and_error(net, labels);
    for (int l = net->shape.layers - 1; l >= 0; l--)
        backward(net, l, l ? net->activations[l - 1] : x);
    adam(net, rate);
#ifdef __SSE__
    _mm_setcsr(mode);
#endif
    return loss;
}
