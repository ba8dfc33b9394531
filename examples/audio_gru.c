/* Trains a GRU to imitate an overdriven low-pass filter, and then runs it the way an audio plug-in
 * would: one sample at a time, in a callback that never allocates, locks or calls the system.
 *
 *     cc audio_gru.c $(pkg-config --cflags --libs tensor) && ./a.out
 */
#include <math.h>
#include <stdio.h>
#include <tensor/tensor.h>

enum { HIDDEN = 16, CLIPS = 16, CLIP_LENGTH = 48, BLOCK = 128 };

/* The effect to imitate. */
static float effect(float *state, float sample) {
    *state = 0.7F * *state + 0.3F * sample;
    return tanhf(3 * *state);
}

static tn_model *train(tn_context *cx) {
    tn_model *model = tn_model_new(cx, TN_F32);
    tn_layer *gru = tn_gru_layer(model, "gru", 1, HIDDEN, NULL);
    tn_layer *head = tn_linear_layer(model, "head", HIDDEN, 1, false);
    tn_named params = tn_model_parameters(model);
    tn_optimizer *adam = tn_adam(params.tensors, params.count, 0.02);
    for (int step = 0; step < 600; step++) {
        tn_scope scope = tn_scope_begin(cx);
        float samples[CLIP_LENGTH][CLIPS] = {{0}};
        tn_tensor noise = tn_uniform(cx, TN_F32, TN_SHAPE(CLIP_LENGTH, CLIPS, 1), -1, 1);
        tn_read(noise, TN_F32, samples, CLIP_LENGTH * CLIPS);
        for (int clip = 0; clip < CLIPS; clip++) {
            float state = 0;
            for (int i = 0; i < CLIP_LENGTH; i++)
                samples[i][clip] = effect(&state, samples[i][clip]);
        }
        tn_tensor wanted = tn_from(cx, TN_F32, tn_shape_of(noise), samples);
        tn_tensor miss = tn_sub(tn_forward(head, tn_forward(gru, noise)), wanted);
        tn_minimize(adam, tn_mean(tn_square(miss), TN_ALL));
        tn_scope_end(scope);
    }
    return model;
}

/* All that the audio thread touches. */
typedef struct {
    tn_context *cx;
    tn_recurrent_weights gru;
    tn_tensor head;
    tn_tensor state;
    char memory[128 << 10];
} plug_in;

static tn_tensor borrow(tn_context *cx, const tn_model *model, const char *name) {
    tn_array array;
    tn_data(tn_model_tensor(model, name), &array);
    return tn_wrap_const(cx, array.dtype, array.shape, array.strides, array.data);
}

static void prepare(plug_in *p, const tn_model *model) {
    p->cx = tn_context_in(p->memory, sizeof p->memory);
    p->gru = (tn_recurrent_weights){
        borrow(p->cx, model, "gru.weight_ih_l0"), borrow(p->cx, model, "gru.weight_hh_l0"),
        borrow(p->cx, model, "gru.bias_ih_l0"), borrow(p->cx, model, "gru.bias_hh_l0")};
    p->head = borrow(p->cx, model, "head.weight");
    p->state = tn_zeros(p->cx, TN_F32, TN_SHAPE(1, HIDDEN));
}

/* After an error, it plays silence. */
static void audio_callback(const plug_in *p, const float *in, float *out, int count) {
    for (int i = 0; i < count; i++) {
        tn_scope scope = tn_scope_begin(p->cx);
        tn_tensor sample = tn_from(p->cx, TN_F32, TN_SHAPE(1, 1), &in[i]);
        tn_assign(p->state, tn_gru_cell(sample, p->state, &p->gru));
        tn_read(tn_linear(p->state, p->head, TN_NONE), TN_F32, &out[i], 1);
        if (tn_scope_end(scope) != TN_OK)
            out[i] = 0;
    }
}

int main(void) {
    static plug_in p;
    tn_context *cx = tn_context_new(NULL);
    prepare(&p, train(cx));

    enum { BLOCKS = 375 };
    float state = 0;
    double error = 0;
    for (int block = 0; block < BLOCKS; block++) {
        float in[BLOCK];
        float out[BLOCK];
        for (int i = 0; i < BLOCK; i++)
            in[i] = (float)(0.4 * sin(0.3 * (block * BLOCK + i)) +
                            0.4 * sin(1.7 * (block * BLOCK + i)));
        audio_callback(&p, in, out, BLOCK);
        for (int i = 0; i < BLOCK; i++)
            error += pow(out[i] - effect(&state, in[i]), 2) / (BLOCKS * BLOCK);
    }
    (void)fprintf(stderr, "%s%s", tn_error_message(cx), tn_error_message(p.cx));
    printf("%d samples in %zu bytes; rms error: %.4f\n", BLOCKS * BLOCK,
           tn_memory_usage(p.cx).reserved, sqrt(error));
    tn_context_free(p.cx);
    tn_context_free(cx);
    return !(sqrt(error) < 0.03);
}
