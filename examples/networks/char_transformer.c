/* Trains a small transformer to predict the next byte of any text file, and writes a sample.
 *
 *     char_transformer FILE [STEPS]
 */
#include "transformer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CONTEXT = 64, BATCH = 16, BYTES = 256, SAMPLE = 400, REPORTS = 10 };

static tn_tensor read_text(tn_context *cx, const char *path) {
    struct stat about = {0};
    FILE *file = stat(path, &about) == 0 ? fopen(path, "rb") : NULL;
    if (!file) {
        tn_fail(cx, TN_ERROR_IO, "%s: %s", path, strerror(errno));
        return tn_failed(cx);
    }
    tn_tensor text = tn_empty(cx, TN_U8, TN_SHAPE(about.st_size));
    tn_array bytes;
    if (tn_mutable_data(text, &bytes) == TN_OK &&
        (about.st_size < 2 || fread(bytes.data, (size_t)about.st_size, 1, file) != 1))
        tn_fail(cx, TN_ERROR_IO, "%s is not a readable file of at least two bytes", path);
    (void)fclose(file);
    return text;
}

/* Each step learns from random stretches of the text, with the bytes one further on as labels. */
static void train(tn_model *model, const transformer *net, tn_tensor text, int64_t context,
                  long steps) {
    tn_context *cx = tn_model_context(model);
    tn_named params = tn_model_parameters(model);
    tn_optimizer *adamw = tn_adamw(params.tensors, params.count, 0);
    tn_shape shape = TN_SHAPE(BATCH, context + 1);
    tn_tensor offsets = tn_expand(tn_arange(cx, TN_I64, 0, (double)context + 1, 1), shape);
    for (long step = 0; step < steps && tn_error(cx) == TN_OK; step++) {
        tn_set_rate(adamw,
                    1e-2 * tn_warm_up(step, steps / 20) * tn_cosine_decay(step, steps, 0.05));
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor starts = tn_integers(cx, TN_I64, TN_SHAPE(BATCH, 1), 0, tn_size(text) - context);
        tn_tensor stretches = tn_take(text, tn_add(tn_expand(starts, shape), offsets), 0);
        tn_tensor loss =
            tn_cross_entropy(transformer_logits(net, tn_slice(stretches, 1, 0, -1, 1)),
                             tn_reshape(tn_slice(stretches, 1, 1, TN_END, 1), TN_SHAPE(-1)));
        tn_backward(loss);
        tn_clip_grad_norm(params.tensors, params.count, 1);
        if (tn_optimizer_step(adamw) == TN_OK && (steps - 1 - step) % (steps / REPORTS + 1) == 0)
            (void)fprintf(stderr, "step %ld  loss %.3f\n", step + 1, tn_item(loss));
        tn_scope_end(scope);
    }
}

/* Goes on from the text's first byte. The largest of the logits plus Gumbel noise is a draw from
 * their softmax, and less noise is a lower temperature. */
static void write_sample(const transformer *net, tn_tensor text, int64_t context) {
    tn_context *cx = tn_context_of(text);
    uint8_t sample[SAMPLE];
    tn_set_recording(cx, false);
    tn_read(tn_select(text, 0, 0), TN_U8, sample, 1);
    for (int64_t length = 1; length < SAMPLE && tn_error(cx) == TN_OK; length++) {
        tn_scope scope = tn_scope_begin(cx);
        int64_t seen = length < context ? length : context;
        tn_tensor tokens = tn_from(cx, TN_U8, TN_SHAPE(1, seen), sample + length - seen);
        tn_tensor logits = tn_select(transformer_logits(net, tokens), 0, -1);
        tn_tensor noise =
            tn_log(tn_negative(tn_log(tn_uniform(cx, TN_F64, TN_SHAPE(BYTES), 0, 1))));
        tn_read(tn_argmax(tn_sub(logits, tn_affine(noise, 0.6, 0)), 0), TN_U8, sample + length, 1);
        tn_scope_end(scope);
    }
    if (tn_error(cx) == TN_OK && (fwrite(sample, SAMPLE, 1, stdout) != 1 || puts("") < 0))
        tn_fail(cx, TN_ERROR_IO, "cannot write the sample: %s", strerror(errno));
}

int main(int argc, char **argv) {
    long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 2000;
    if (argc < 2 || steps < 1) {
        (void)fputs("usage: char_transformer FILE [STEPS]\n", stderr);
        return 2;
    }
    tn_context *cx = tn_context_new(NULL);
    tn_tensor text = read_text(cx, argv[1]);
    int64_t context = tn_size(text) > CONTEXT ? CONTEXT : tn_size(text) - 1;
    tn_model *model = tn_model_new(cx, TN_F32);
    transformer net =
        transformer_new(model, (transformer_sizes){BYTES, context, 64, 4, 2, TN_FN_GELU});
    train(model, &net, text, context, steps);
    write_sample(&net, text, context);

    int status = tn_error(cx) == TN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status == EXIT_FAILURE)
        (void)fprintf(stderr, "char_transformer: %s\n", tn_error_message(cx));
    tn_context_free(cx);
    return status;
}
