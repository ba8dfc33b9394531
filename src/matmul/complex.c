/* A complex product as one real product: with its parts side by side, a row of a times the 2 x 2
 * blocks [[re, im], [-im, re]] of b gives a row of the result with its parts side by side. */
#include "matmul/product.h"

#include "core/copy.h"

static void copy_negated(const tn_kernels *kernels, tn_dtype real, tn_block to, tn_block from,
                         int64_t rows, int64_t columns, bool negate) {
    const tn_lane *lane = kernels->lanes[real];
    int64_t size = tn_element_size(real);
    int64_t capacity = TN_BUFFER_BYTES / size;
    tn_buffer buffer;
    tn_block dense = tn_dense_block(buffer.bytes, real, capacity);
    for (int64_t i = 0; i < rows && negate; i++) {
        for (int64_t j = 0; j < columns; j += capacity) {
            int64_t count = tn_lesser(capacity, columns - j);
            tn_copy_block(kernels, size, dense, tn_block_at(from, i, j), 1, count);
            lane->map[TN_FN_NEGATIVE](dense.data, (const void *[]){dense.data}, count, 0, 0);
            tn_copy_block(kernels, size, tn_block_at(to, i, j), dense, 1, count);
        }
    }
    if (!negate && rows > 0)
        tn_copy_block(kernels, size, to, from, rows, columns);
}

/* Conjugating a negates its imaginary parts, which is the same as negating the rows they meet. */
static void spread_blocks(const tn_kernels *kernels, const tn_product *product, tn_block blocks) {
    tn_dtype real = tn_real_dtype(product->dtype);
    for (int row = 0; row < 2; row++) {
        for (int column = 0; column < 2; column++) {
            bool imaginary = row != column;
            bool negate = (imaginary && product->conjugate_b) !=
                          (row == 1 && product->conjugate_a != imaginary);
            tn_block to = {tn_block_at(blocks, row, column).data, 2 * blocks.row,
                           2 * blocks.column};
            tn_block from = product->b;
            from.data += imaginary ? tn_element_size(real) : 0;
            copy_negated(kernels, real, to, from, product->depth, product->columns, negate);
        }
    }
}

tn_status tn_multiply_complex(tn_runtime *rt, const tn_product *product) {
    int64_t size = tn_element_size(product->dtype);
    tn_product real = *product;
    real.dtype = tn_real_dtype(product->dtype);
    real.columns *= 2;
    real.depth *= 2;
    bool gathers = product->a.column != size && product->depth > 0;
    tn_array blocks = {0};
    tn_array dense_a = {0};
    if (tn_core_new(rt, &blocks, real.dtype, &TN_SHAPE(real.depth, real.columns)) &&
        (!gathers ||
         tn_core_new(rt, &dense_a, product->dtype, &TN_SHAPE(product->rows, product->depth)))) {
        real.b = tn_dense_block(blocks.data, real.dtype, real.columns);
        spread_blocks(rt->kernels, product, real.b);
        if (gathers) {
            real.a = tn_dense_block(dense_a.data, product->dtype, product->depth);
            tn_copy_block(rt->kernels, size, real.a, product->a, product->rows, product->depth);
        }
        if (real.addend.data && real.addend.column != size) {
            tn_copy_block(rt->kernels, size, product->out, product->addend, product->rows,
                          product->columns);
            real.addend = product->out;
        }
        real.a.column = real.addend.column = real.out.column = size / 2;
        tn_multiply_floats(rt, &real);
    }
    tn_core_free(rt, &dense_a);
    tn_core_free(rt, &blocks);
    return rt->status;
}
