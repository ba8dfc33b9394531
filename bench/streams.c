/* Large broadcasts and sums of two arrays against plain fills and copies of as many bytes, on one
 * thread. Compiled for this CPU. */
#include "measure.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    tn_context *cx;
    tn_tensor a, b;
    tn_shape shape;
    char *to, *from;
    size_t bytes;
} stream;

static void broadcast(void *subject) {
    stream *s = subject;
    tn_free(tn_broadcast_to(s->a, s->shape));
}

static void add(void *subject) {
    stream *s = subject;
    tn_free(tn_add(s->a, s->b));
}

static void fill(void *subject) {
    stream *s = subject;
    memset(s->to, 1, s->bytes);
}

static void fill_floats(void *subject) {
    stream *s = subject;
    float *to = (float *)s->to;
    for (size_t i = 0, count = s->bytes / sizeof *to; i < count; i++)
        to[i] = 1.5F;
}

static void copy(void *subject) {
    stream *s = subject;
    memcpy(s->to, s->from, s->bytes);
}

static char *buffer(tn_context *cx, size_t bytes) {
    tn_array array;
    tn_mutable_data(tn_ones(cx, TN_U8, TN_SHAPE(bytes)), &array);
    return array.data;
}

/* A sum moves three arrays, as does a copy of one and a half. */
static void compare(const char *label, tn_shape from, tn_shape to, bool adds) {
    stream s = {.cx = tn_context_new(NULL), .shape = to};
    tn_set_threads(s.cx, 1);
    s.a = tn_uniform(s.cx, TN_F32, from, 0, 1);
    s.b = tn_uniform(s.cx, TN_F32, from, 0, 1);
    size_t written = 4 * (size_t)tn_size(tn_expand(s.a, to));
    bool copies = adds || (size_t)tn_size(s.a) * 4 == written;
    s.bytes = adds ? written * 3 / 2 : written;
    s.to = buffer(s.cx, s.bytes);
    s.from = buffer(s.cx, s.bytes);
    require_ok(s.cx);
    double seconds[3];
    race((contender[]){{adds ? add : broadcast, &s, 0},
                       {copies ? copy : fill, &s, 0},
                       {fill_floats, &s, 0}},
         3, 9, 0.01, seconds);
    printf("%-30s %4.0f MB %7.0f us: %3.0f%% of %s", label, (double)written / 1e6, seconds[0] * 1e6,
           100 * seconds[1] / seconds[0], copies ? "memcpy\n" : "memset");
    if (!copies)
        printf(", %3.0f%% of a loop that fills floats\n", 100 * seconds[2] / seconds[0]);
    tn_context_free(s.cx);
}

int main(void) {
    for (int batch = 4; batch <= 256; batch *= 8) {
        tn_shape images = TN_SHAPE(batch, 64, 56, 56);
        compare("(1, C, 1, 1) to (N, C, H, W)", TN_SHAPE(1, 64, 1, 1), images, false);
        compare("(H, W) to (N, C, H, W)", TN_SHAPE(56, 56), images, false);
        compare("(W) to (N, C, H, W)", TN_SHAPE(56), images, false);
        compare("(N, C, H, W) to itself", images, images, false);
        compare("add", images, images, true);
    }
    return 0;
}
