/* Trains a 784-256-128-10 network on Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017).
 *
 *     cc mlp_fashion.c $(pkg-config --cflags --libs tensor-io) && ./a.out [DATA_FOLDER]
 */
#include <math.h>
#include <stdio.h>
#include <tensor/io.h>
#include <unistd.h>

enum { LAYERS = 3, EPOCHS = 10, BATCH = 128, BAR = 30 };
static const int widths[LAYERS + 1] = {784, 256, 128, 10};

typedef struct {
    tn_tensor images; /* u8 (count, 784) */
    tn_tensor labels; /* u8 (count) */
} dataset;

static tn_tensor load_file(tn_context *cx, const char *folder, const char *part, const char *kind) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, part, kind);
    return tn_load(cx, path, NULL);
}

static dataset load(tn_context *cx, const char *folder, const char *part) {
    tn_tensor images = load_file(cx, folder, part, "images-idx3");
    tn_tensor labels = load_file(cx, folder, part, "labels-idx1");
    if (tn_size(labels) == 0 || tn_size(images) != tn_size(labels) * widths[0])
        tn_fail(cx, TN_ERROR_IO, "%s: the %s files are not one label per 28x28 image", folder,
                part);
    return (dataset){tn_reshape(images, TN_SHAPE(-1, widths[0])), labels};
}

/* `params` holds a weight and a bias for each layer. */
static tn_tensor predict(const tn_tensor *params, tn_tensor images) {
    tn_tensor x = tn_affine(images, 2 / 255.0, -0.5);
    for (int i = 0; i < 2 * (LAYERS - 1); i += 2)
        x = tn_linear_activated(x, params[i], params[i + 1], TN_FN_RELU);
    return tn_linear(x, params[2 * LAYERS - 2], params[2 * LAYERS - 1]);
}

static void show_progress(int epoch, double done) {
    printf("\repoch %2d/%d  [%-*.*s]", epoch + 1, EPOCHS, BAR, (int)(done * BAR),
           "##############################");
    (void)fflush(stdout);
}

/* Returns the mean loss. */
static double train_epoch(const tn_tensor *params, tn_optimizer *adam, dataset train, int epoch) {
    tn_context *cx = tn_context_of(train.labels);
    bool terminal = isatty(STDOUT_FILENO);
    int64_t count = tn_size(train.labels);
    double total = 0;
    tn_scope epoch_scope = tn_scope_begin(cx);
    tn_tensor order = tn_permutation(cx, count);
    for (int64_t start = 0; start < count && tn_error(cx) == TN_OK; start += BATCH) {
        double done = (double)start / (double)count;
        tn_set_rate(adam, 2e-3 * (1 + cos(acos(-1) * (epoch + done) / EPOCHS)) / 2);

        tn_scope scope = tn_scope_begin(cx);
        tn_tensor batch = tn_slice(order, 0, start, start + BATCH, 1);
        tn_tensor logits = predict(params, tn_take(train.images, batch, 0));
        tn_tensor loss = tn_cross_entropy(logits, tn_take(train.labels, batch, 0));
        tn_minimize(adam, loss);
        total += tn_item(loss) * (double)tn_size(batch);
        tn_scope_end(scope);

        if (terminal && start / BATCH % 16 == 0)
            show_progress(epoch, done);
    }
    tn_scope_end(epoch_scope);
    if (terminal)
        printf("\r\033[K");
    return total / (double)count;
}

static void train_and_test(tn_context *cx, dataset train, dataset test) {
    tn_tensor params[2 * LAYERS];
    for (int i = 0; i < LAYERS; i++) {
        double bound = 1 / sqrt(widths[i]);
        params[2 * i] =
            tn_param(tn_uniform(cx, TN_F32, TN_SHAPE(widths[i + 1], widths[i]), -bound, bound));
        params[2 * i + 1] = tn_param(tn_zeros(cx, TN_F32, TN_SHAPE(widths[i + 1])));
    }
    tn_optimizer *adam = tn_adam(params, 2 * LAYERS, 2e-3);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        double loss = train_epoch(params, adam, train, epoch);
        if (tn_error(cx) != TN_OK)
            return;
        printf("epoch %2d/%d  loss %.4f\n", epoch + 1, EPOCHS, loss);
        (void)fflush(stdout);
    }
    tn_set_recording(cx, false);
    tn_tensor guesses = tn_argmax(predict(params, test.images), 1);
    double accuracy = tn_item(tn_mean(tn_equal(guesses, test.labels), TN_ALL));
    if (tn_error(cx) == TN_OK)
        printf("test accuracy: %.4f\n", accuracy);
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
    tn_context *cx = tn_context_new(NULL);
    dataset train = load(cx, folder, "train");
    dataset test = load(cx, folder, "t10k");
    train_and_test(cx, train, test);

    tn_status status = tn_error(cx);
    if (status != TN_OK)
        (void)fprintf(stderr, "%s\n", tn_error_message(cx));
    if (status == TN_ERROR_IO)
        (void)fputs("Get the data with: sudo apt-get install --reinstall dataset-fashion-mnist\n"
                    "or pass the folder that holds Fashion-MNIST's four .gz files.\n",
                    stderr);
    tn_context_free(cx);
    return status != TN_OK;
}
