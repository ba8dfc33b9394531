/* tn_matmul against bare OpenBLAS, and the merge policies against each other.
 *
 *     products [squares | sweep | policies] [THREADS]
 */
#include "measure.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    tn_context *cx;
    tn_tensor a, b;
    tn_merge_policy policy;
    tn_array left, right, out;
} problem;

static void multiply(void *subject) {
    problem *p = subject;
    tn_set_merge_policy(p->cx, p->policy);
    tn_free(tn_matmul(p->a, p->b));
}

static void multiply_bare(void *subject) {
    const problem *p = subject;
    int rows = (int)p->left.shape.dims[0];
    int depth = (int)p->left.shape.dims[1];
    int columns = (int)p->right.shape.dims[1];
    bool left_turned = p->left.strides[1] != 1;
    bool right_turned = p->right.strides[1] != 1;
#define GEMM(function)                                                                        \
    function(CblasRowMajor, left_turned ? CblasTrans : CblasNoTrans,                          \
             right_turned ? CblasTrans : CblasNoTrans, rows, columns, depth, 1, p->left.data, \
             left_turned ? rows : depth, p->right.data, right_turned ? depth : columns, 0,    \
             p->out.data, columns)
    if (p->out.dtype == TN_F32)
        GEMM(cblas_sgemm);
    else
        GEMM(cblas_dgemm);
}

static tn_tensor matrix(tn_context *cx, tn_dtype dtype, int rows, int columns, bool turned) {
    tn_tensor t =
        tn_uniform(cx, dtype, turned ? TN_SHAPE(columns, rows) : TN_SHAPE(rows, columns), -1, 1);
    return turned ? tn_transpose(t, 0, 1) : t;
}

/* Returns our speed over OpenBLAS's, and prints it if it is below `shown`. */
static double compare(tn_context *cx, tn_dtype dtype, const int *sizes, int turns, double turn,
                      double shown) {
    tn_scope scope = tn_scope_begin(cx);
    problem p = {.cx = cx,
                 .a = matrix(cx, dtype, sizes[0], sizes[1], turns & 1),
                 .b = matrix(cx, dtype, sizes[1], sizes[2], turns & 2)};
    tn_tensor out = tn_empty(cx, dtype, TN_SHAPE(sizes[0], sizes[2]));
    tn_data(p.a, &p.left);
    tn_data(p.b, &p.right);
    tn_mutable_data(out, &p.out);
    multiply_bare(&p);
    if (!(tn_item(tn_max(tn_abs(tn_sub(tn_matmul(p.a, p.b), out)), TN_ALL)) < 1e-3))
        tn_fail(cx, TN_ERROR_ARGUMENT, "the products disagree");
    require_ok(cx);
    double seconds[2];
    /* OpenBLAS's workers spin for a tenth of a second after a product large enough to wake them. */
    double work = 2.0 * sizes[0] * sizes[1] * sizes[2];
    race((contender[]){{multiply, &p, 0},
                       {multiply_bare, &p, tn_threads(cx) > 1 && work > 5e5 ? 0.12 : 0}},
         2, turn > 0.01 ? 5 : 3, turn, seconds);
    if (seconds[1] / seconds[0] < shown)
        printf("%s %4d x %4d x %4d %c%c  %11.2f us %5.0f GFLOP/s, OpenBLAS %11.2f us  %.2fx\n",
               tn_dtype_name(dtype), sizes[0], sizes[1], sizes[2], turns & 1 ? 'T' : 'N',
               turns & 2 ? 'T' : 'N', seconds[0] * 1e6, work / seconds[0] / 1e9, seconds[1] * 1e6,
               seconds[1] / seconds[0]);
    tn_scope_end(scope);
    return seconds[1] / seconds[0];
}

static void squares(tn_context *cx) {
    for (tn_dtype dtype = TN_F32; dtype <= TN_F64; dtype++)
        for (int size = 512; size <= 2048; size *= 2)
            compare(cx, dtype, (int[]){size, size, size}, 0, 0.02, INFINITY);
}

/* Odd sizes from 1 to 1,100, spread evenly in their logarithms, in all four transpositions. */
static void sweep(tn_context *cx) {
    int shapes = tn_threads(cx) > 1 ? 30 : 300;
    int slow = 0;
    double logs = 0;
    for (int i = 0; i < shapes; i++) {
        int32_t sizes[3];
        tn_read(tn_exp(tn_uniform(cx, TN_F64, TN_SHAPE(3), 0, log(1100))), TN_I32, sizes, 3);
        for (int turns = 0; turns < 4; turns++) {
            double ratio =
                compare(cx, i % 2 ? TN_F64 : TN_F32,
                        (int[]){sizes[0] | 1, sizes[1] | 1, sizes[2] | 1}, turns, 0.0005, 1 / 1.1);
            slow += ratio < 1 / 1.1;
            logs += log(ratio);
        }
    }
    printf("%d products: geometric mean %.2fx; %d, listed above, took over 10%% longer\n",
           4 * shapes, exp(logs / (4 * shapes)), slow);
}

static void policies(tn_context *cx) {
    static const int shapes[][4] = {{16, 1, 4096, 4096}, {8, 1, 64, 32},      {64, 5, 300, 70},
                                    {8, 32, 1024, 1024}, {8, 512, 512, 1024}, {4, 1000, 64, 64}};
    printf("%-32s %12s %12s %14s\n", "microseconds", "always", "never", "better tiling");
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        const int *s = shapes[i];
        tn_scope scope = tn_scope_begin(cx);
        problem p[3] = {{.cx = cx,
                         .a = tn_uniform(cx, TN_F32, TN_SHAPE(s[0], s[1], s[2]), -1, 1),
                         .b = matrix(cx, TN_F32, s[2], s[3], false)}};
        p[2] = p[1] = p[0];
        p[1].policy = TN_MERGE_NEVER;
        p[2].policy = TN_MERGE_BETTER_TILING;
        double seconds[3];
        race((contender[]){{multiply, &p[0], 0}, {multiply, &p[1], 0}, {multiply, &p[2], 0}}, 3, 7,
             0.01, seconds);
        printf("(%2d, %4d, %4d) @ (%4d, %4d)  %12.2f %12.2f %14.2f\n", s[0], s[1], s[2], s[2], s[3],
               seconds[0] * 1e6, seconds[1] * 1e6, seconds[2] * 1e6);
        tn_scope_end(scope);
    }
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(tn_context *cx);
    } parts[] = {{"squares", squares}, {"sweep", sweep}, {"policies", policies}};
    tn_context *cx = tn_context_new(NULL);
    print_machine(cx);
    for (int threads = 1; threads <= 2; threads++) {
        tn_set_threads(cx, threads);
        openblas_set_num_threads(threads);
        for (size_t i = 0; i < LENGTH(parts) && (argc < 3 || strtol(argv[2], NULL, 10) == threads);
             i++) {
            if (argc > 1 && strcmp(argv[1], parts[i].name) != 0)
                continue;
            printf("-- %s, threads: %d\n", parts[i].name, threads);
            parts[i].run(cx);
        }
    }
    require_ok(cx);
    tn_context_free(cx);
    return 0;
}
