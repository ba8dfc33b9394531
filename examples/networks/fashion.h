/* Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), for the examples that train on it. */
#ifndef FASHION_H
#define FASHION_H

#include <stdio.h>
#include <tensor/io.h>

#define FASHION_FOLDER "/usr/share/datasets/fashion-mnist"

/* Loads the u8 images (count, 28, 28) and labels (count) of the part "train" or "t10k". */
static inline void load_fashion(tn_context *cx, const char *folder, const char *part,
                                tn_tensor set[2]) {
    static const char *const kinds[] = {"images-idx3", "labels-idx1"};
    for (int i = 0; i < 2; i++) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", folder, part, kinds[i]);
        set[i] = tn_load(cx, path, NULL);
    }
}

/* Pixels with a mean of 0 and a deviation of 1 over the training set, in the given shape. */
static inline tn_tensor standardize(tn_tensor images, tn_shape shape) {
    return tn_reshape(tn_affine(images, 1 / 90.0, -72.9 / 90), shape);
}

static inline double count_correct(tn_tensor logits, tn_tensor labels) {
    return tn_item(tn_sum(tn_equal(tn_argmax(logits, 1), labels), TN_ALL));
}

#endif
