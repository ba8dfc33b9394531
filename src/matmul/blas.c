/* Handing a product to OpenBLAS. It checks nothing for us and reports nothing, so it only gets
 * products that it is known to handle. */
#include "matmul/product.h"

#ifdef TN_HAVE_BLAS
#include <cblas.h>
#include <limits.h>

/* The leading dimension of a matrix as BLAS sees it, or 0 if it has none. */
static int leading_dimension(tn_block block, int64_t size, int64_t rows, int64_t columns) {
    int64_t pitch = rows == 1 ? columns : block.row / size;
    return (block.column == size || columns == 1) && pitch >= columns && pitch <= INT_MAX
               ? (int)pitch
               : 0;
}

typedef struct {
    enum CBLAS_TRANSPOSE order;
    int pitch;
} operand_form;

static operand_form form_of(tn_block block, int64_t size, int64_t rows, int64_t columns,
                            bool conjugate) {
    int pitch = leading_dimension(block, size, rows, columns);
    if (pitch)
        return (operand_form){conjugate ? CblasConjNoTrans : CblasNoTrans, pitch};
    return (operand_form){conjugate ? CblasConjTrans : CblasTrans,
                          leading_dimension(tn_block_transposed(block), size, columns, rows)};
}

/* OpenBLAS maps memory and runs threads of its own, outside what the context promises. Its serial
 * build is not safe for concurrent callers, and its OpenMP build hangs after fork. */
static bool keeps_promises(const tn_runtime *rt) {
    return !rt->heap.regions && rt->heap.allocator.alloc == tn_system_allocator.alloc &&
           rt->heap.limit == tn_this_machine()->memory &&
           openblas_get_parallel() == OPENBLAS_THREAD &&
           openblas_get_num_threads() <= rt->threads && !tn_address_space_is_limited();
}

static bool is_worth_a_call(const tn_product *product) {
    double work = (double)product->rows * (double)product->columns * (double)product->depth;
    return tn_is_complex(product->dtype) || work >= 32 * 32 * 32;
}

bool tn_blas_takes(const tn_runtime *rt, tn_backend backend, const tn_product *product) {
    if (backend == TN_BACKEND_AUTO && !(is_worth_a_call(product) && keeps_promises(rt)))
        return false;
    int64_t size = tn_element_size(product->dtype);
    /* With an alpha of 0 it would drop NaN. */
    return product->depth > 0 &&
           (tn_real_dtype(product->dtype) == TN_F32 ? (float)product->alpha : product->alpha) !=
               0 &&
           tn_larger(tn_larger(product->rows, product->columns), product->depth) <= INT_MAX &&
           form_of(product->a, size, product->rows, product->depth, false).pitch &&
           form_of(product->b, size, product->depth, product->columns, false).pitch;
}

tn_status tn_multiply_with_blas(tn_runtime *rt, const tn_product *product) {
    int64_t size = tn_element_size(product->dtype);
    bool is_complex = tn_is_complex(product->dtype);
    operand_form a = form_of(product->a, size, product->rows, product->depth,
                             is_complex && product->conjugate_a);
    operand_form b = form_of(product->b, size, product->depth, product->columns,
                             is_complex && product->conjugate_b);
    if (product->addend.data && product->addend.data != product->out.data)
        tn_copy_block(rt->kernels, size, product->out, product->addend, product->rows,
                      product->columns);
    const double alpha[] = {product->alpha, 0};
    const double beta[] = {product->addend.data ? product->beta : 0, 0};
    const float short_alpha[] = {(float)alpha[0], 0};
    const float short_beta[] = {(float)beta[0], 0};
#define GEMM(function, alpha, beta)                                                      \
    function(CblasRowMajor, a.order, b.order, (int)product->rows, (int)product->columns, \
             (int)product->depth, alpha, (void *)product->a.data, a.pitch,               \
             (void *)product->b.data, b.pitch, beta, (void *)product->out.data,          \
             (int)product->columns)
    if (product->dtype == TN_F32)
        GEMM(cblas_sgemm, short_alpha[0], short_beta[0]);
    else if (product->dtype == TN_F64)
        GEMM(cblas_dgemm, alpha[0], beta[0]);
    else if (product->dtype == TN_C64)
        GEMM(cblas_cgemm, short_alpha, short_beta);
    else
        GEMM(cblas_zgemm, alpha, beta);
    if (product->activation != TN_NO_ACTIVATION)
        tn_activate(rt->kernels->lanes[product->dtype], product->activation, product->out, 1,
                    product->rows * product->columns);
    return TN_OK;
}
#else
bool tn_blas_takes(const tn_runtime *rt, tn_backend backend, const tn_product *product) {
    (void)rt;
    (void)backend;
    (void)product;
    return false;
}

tn_status tn_multiply_with_blas(tn_runtime *rt, const tn_product *product) {
    (void)product;
    return tn_raise(rt, TN_ERROR_ARGUMENT, "this build has no OpenBLAS");
}
#endif
