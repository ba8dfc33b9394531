/* Loads the shared library, has its workers started, and unloads it, over and over. A worker that
 * outlived its code would crash this program, and so would a fork handler that did. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <tensor/tensor.h>
#include <unistd.h>

#define LOAD(name)              \
    union {                     \
        void *address;          \
        __typeof__(name) *call; \
    } loaded_##name = {dlsym(library, #name)}

static double sum_of_ones(void *library, int count) {
    LOAD(tn_context_new);
    LOAD(tn_context_free);
    LOAD(tn_ones);
    LOAD(tn_sum);
    LOAD(tn_item);
    tn_context *cx = loaded_tn_context_new.call(NULL);
    double sum = loaded_tn_item.call(
        loaded_tn_sum.call(loaded_tn_ones.call(cx, TN_F32, TN_SHAPE(count)), TN_ALL));
    loaded_tn_context_free.call(cx);
    return sum;
}

int main(int argc, char **argv) {
    for (unsigned round = 0; argc > 1 && round < 20; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        if (!library || sum_of_ones(library, 1 << 21) != 1 << 21)
            return 1;
        /* The workers are caught spinning in some rounds, and asleep in others. */
        usleep(round % 2 * 20000);
        if (dlclose(library) != 0 || dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
            return 2;
        usleep(2000);
    }
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, &status, 0);
    return argc < 2 || status != 0;
}
