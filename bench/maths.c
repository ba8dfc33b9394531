/* The f32 functions that have inline code of our own, against the SLEEF functions that they
 * replace. Given names as arguments, it also finds the largest error of those over every f32,
 * against f64, which takes up to a minute each. It is built once for AVX2 and once for AVX-512. */
#include "measure.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <sleef.h>

#ifdef __AVX512F__
typedef __m512 vector;
#define LEVEL "avx512"
#define SLEEF(name, bound) Sleef_##name##f16_##bound##avx512f
#else
typedef __m256 vector;
#define LEVEL "avx2"
#define SLEEF(name, bound) Sleef_##name##f8_##bound##avx2
#endif

enum { TIMED = 4096, CHECKED = 1 << 16 };

typedef struct {
    const char *name;
    tn_function ours;
    float exponent; /* of pow, which has no `theirs` */
    __typeof__(SLEEF(exp, u10)) *theirs, *then;
    tn_tensor in[2], out;
    vector *source, *target;
} function;

static void run_ours(void *subject) {
    const function *f = subject;
    tn_map_into(f->out, f->in, f->theirs ? 1 : 2, &(tn_step){f->ours, 1, 0}, 1);
}

static void run_theirs(void *subject) {
    const function *f = subject;
    const vector exponents = (vector){0} + f->exponent;
    for (size_t i = 0; i < TIMED * sizeof(float) / sizeof(vector); i++)
        f->target[i] =
            f->theirs ? f->theirs(f->source[i]) : SLEEF(pow, u10)(f->source[i], exponents);
    for (size_t i = 0; f->then && i < TIMED * sizeof(float) / sizeof(vector); i++)
        f->target[i] = f->then(f->target[i]);
}

static double worst_of(const float *found, const double *exact) {
    double worst = 0;
    int wrong = 0;
    for (int i = 0; i < CHECKED; i++) {
        uint64_t bits = 0;
        double scale = 0;
        double size = fabs(exact[i]) < 0x1p-126 ? 0x1p-126 : exact[i];
        memcpy(&bits, &size, sizeof bits);
        bits = (UINT64_C(2069) - (bits >> 52 & 0x7FF)) << 52; /* 2^(23 - exponent) */
        memcpy(&scale, &bits, sizeof scale);
        bool special = !isfinite((float)exact[i]) || !isfinite(found[i]);
        double error = special ? 0 : fabs(found[i] - exact[i]) * scale;
        wrong |= special && found[i] != (float)exact[i] && !(isnan(found[i]) && isnan(exact[i]));
        worst = error > worst ? error : worst;
    }
    return wrong ? INFINITY : worst;
}

static tn_tensor apply(const function *f, tn_tensor x) {
    return f->theirs ? tn_chain(x, &(tn_step){f->ours, 1, 0}, 1)
                     : tn_pow(x, tn_full_like(x, f->exponent));
}

static double worst_error(tn_context *cx, const function *f) {
    static _Alignas(64) uint32_t bits[CHECKED];
    double worst = 0;
    for (uint64_t first = 0; first >> 32 == 0; first += CHECKED) {
        for (uint32_t i = 0; i < CHECKED; i++)
            bits[i] = (uint32_t)first + i;
        tn_scope scope = tn_scope_begin(cx);
        tn_tensor x = tn_wrap_const(cx, TN_F32, TN_SHAPE(CHECKED), NULL, bits);
        tn_array found;
        tn_array exact;
        tn_data(apply(f, x), &found);
        tn_data(apply(f, tn_cast(x, TN_F64)), &exact);
        require_ok(cx);
        worst = fmax(worst, worst_of(found.data, exact.data));
        tn_scope_end(scope);
    }
    return worst;
}

int main(int argc, char **argv) {
    function all[] = {{.name = "exp", .ours = TN_FN_EXP, .theirs = SLEEF(exp, u10)},
                      {.name = "log", .ours = TN_FN_LOG, .theirs = SLEEF(log, u10)},
                      {.name = "log2", .ours = TN_FN_LOG2, .theirs = SLEEF(log2, u10)},
                      {.name = "tanh", .ours = TN_FN_TANH, .theirs = SLEEF(tanh, u35)},
                      {.name = "erf", .ours = TN_FN_ERF, .theirs = SLEEF(erf, u10)},
                      {.name = "elu", .ours = TN_FN_ELU, .theirs = SLEEF(expm1, u10)},
                      {.name = "softplus",
                       .ours = TN_FN_SOFTPLUS,
                       .theirs = SLEEF(exp, u10),
                       .then = SLEEF(log1p, u10)},
                      {.name = "pow", .ours = TN_FN_POW, .exponent = 0.7F},
                      {.name = "pow", .ours = TN_FN_POW, .exponent = -251}};
    tn_context *cx = tn_context_new(NULL);
    tn_set_instruction_set(cx, LEVEL);
    require_ok(cx);
    print_machine(cx);
    for (function *f = all; f < all + LENGTH(all); f++) {
        tn_array array;
        f->in[0] =
            tn_uniform(cx, TN_F32, TN_SHAPE(TIMED), f->theirs ? 0.1 : 0.8, f->theirs ? 5 : 1.3);
        f->in[1] = tn_full_like(f->in[0], f->exponent);
        f->out = tn_zeros_like(f->in[0]);
        tn_data(f->in[0], &array);
        f->source = array.data;
        tn_mutable_data(f->out, &array);
        f->target = array.data;
        require_ok(cx);
        double seconds[2];
        race((contender[]){{run_ours, f, 0}, {run_theirs, f, 0}}, 2, 7, 0.01, seconds);
        printf("%-8s %.3f ns, SLEEF %.3f ns, %.1fx", f->name, seconds[0] / TIMED * 1e9,
               seconds[1] / TIMED * 1e9, seconds[1] / seconds[0]);
        for (int i = 1; i < argc; i++)
            if (strcmp(argv[i], f->name) == 0)
                printf("; largest error %.3f ULP", worst_error(cx, f));
        printf("\n");
    }
    tn_context_free(cx);
    return 0;
}
