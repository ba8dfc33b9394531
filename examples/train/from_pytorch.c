/* Runs an MLP that was trained in PyTorch on the rows of a .npy file. In Python:
 *
 *     model = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 3))    # of any depth
 *     safetensors.torch.save_file(model.state_dict(), "mlp.safetensors")
 *
 *     cc from_pytorch.c $(pkg-config --cflags --libs tensor-io)
 *     ./a.out mlp.safetensors inputs.npy [outputs.npy]
 */
#include <stdio.h>
#include <tensor/io.h>

/* Sequential numbers its modules, and every second one is a ReLU, which has no weights. */
static tn_tensor run(tn_archive *model, tn_tensor x) {
    size_t used = 0;
    for (int module = 0; module == 0 || used < tn_archive_count(model); module += 2) {
        char weight[32], bias[32];
        (void)snprintf(weight, sizeof weight, "%d.weight", module);
        (void)snprintf(bias, sizeof bias, "%d.bias", module);
        bool biased = tn_archive_find(model, bias);
        x = tn_linear(module ? tn_relu(x) : x, tn_archive_read(model, weight),
                      biased ? tn_archive_read(model, bias) : TN_NONE);
        used += 1 + biased;
    }
    return x;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        (void)fputs("usage: from_pytorch MODEL.safetensors INPUTS.npy [OUTPUTS.npy]\n", stderr);
        return 2;
    }
    tn_context *cx = tn_context_new(NULL);
    tn_archive *model = tn_archive_open(cx, argv[1]);
    tn_tensor outputs = run(model, tn_load(cx, argv[2], NULL));
    tn_archive_close(model);
    if (argc == 4)
        tn_save(argv[3], NULL, &outputs, 1);
    else
        tn_print(outputs);

    tn_status status = tn_error(cx);
    if (status != TN_OK)
        (void)fprintf(stderr, "%s\n", tn_error_message(cx));
    tn_context_free(cx);
    return status != TN_OK;
}
