/* Which batch dimensions a product has, and when they merge into its rows. */
#include "matmul/matmul.h"

static int64_t batches_of(const tn_shape *shape) {
    return tn_reduced_count(shape, (1U << (shape->rank - 2)) - 1);
}

bool tn_product_shape(tn_shape *out, const tn_shape *a, const tn_shape *b) {
    bool equal = a->rank == b->rank;
    for (int i = 0; equal && i < a->rank - 2; i++)
        equal = a->dims[i] == b->dims[i];
    if (a->dims[a->rank - 1] != b->dims[b->rank - 2] ||
        (!equal && batches_of(a) != 1 && batches_of(b) != 1))
        return false;
    const tn_shape *batched = equal || batches_of(b) == 1 ? a : b;
    int rank = a->rank > b->rank ? a->rank : b->rank;
    int added = rank - batched->rank;
    *out = (tn_shape){rank, {0}};
    for (int i = 0; i < rank - 2; i++)
        out->dims[i] = i < added ? 1 : batched->dims[i - added];
    out->dims[rank - 2] = a->dims[a->rank - 2];
    out->dims[rank - 1] = b->dims[b->rank - 1];
    return true;
}

static bool is_matrix_shape(const tn_shape *shape) {
    int64_t strides[TN_MAX_RANK];
    return shape->rank >= 2 && tn_row_major(shape, strides) >= 0;
}

/* Whether rows and batches together advance by one stride, and which. */
static bool find_row_stride(const tn_shape *shape, const int64_t *strides, int64_t *stride) {
    int64_t rows = 1;
    *stride = strides[shape->rank - 2];
    for (int i = shape->rank - 2; i >= 0; i--) {
        int64_t expected = 0;
        if (shape->dims[i] == 1)
            continue;
        if (rows == 1)
            *stride = strides[i];
        else if (__builtin_mul_overflow(*stride, rows, &expected) || strides[i] != expected)
            return false;
        rows *= tn_larger(shape->dims[i], 1);
    }
    return true;
}

tn_merge_analysis tn_merge_analyze(tn_shape left, const int64_t *left_strides, tn_shape right,
                                   const int64_t *right_strides, const int64_t *output_strides) {
    tn_shape out;
    if (!is_matrix_shape(&left) || !is_matrix_shape(&right) ||
        !tn_product_shape(&out, &left, &right) || !is_matrix_shape(&out))
        return (tn_merge_analysis){0};
    int64_t stride = 0;
    bool mergeable = batches_of(&left) == batches_of(&out) &&
                     (!left_strides || find_row_stride(&left, left_strides, &stride)) &&
                     (!output_strides || find_row_stride(&out, output_strides, &stride));
    for (int i = 0; i < right.rank - 2; i++)
        mergeable &= right.dims[i] == 1 || (right_strides && right_strides[i] == 0);
    return (tn_merge_analysis){mergeable, batches_of(&out), out.dims[out.rank - 2],
                               out.dims[out.rank - 1]};
}

/* min(B M, P) / max(B M, P) > min(M, P) / max(M, P) holds exactly when B M * M < P * P. */
static bool gets_squarer(tn_merge_analysis analysis) {
    __extension__ typedef unsigned __int128 wide;
    wide merged = (wide)(uint64_t)analysis.batches * (wide)(uint64_t)analysis.rows;
    wide square = (wide)(uint64_t)analysis.columns * (wide)(uint64_t)analysis.columns;
    return analysis.rows > 0 && analysis.columns > 0 &&
           merged <= (square - 1) / (wide)(uint64_t)analysis.rows;
}

bool tn_merge_decide(tn_merge_policy policy, tn_merge_analysis analysis) {
    if (!analysis.mergeable || analysis.batches <= 1)
        return false;
    return policy == TN_MERGE_ALWAYS ||
           (policy == TN_MERGE_BETTER_TILING && analysis.rows % 32 != 0 && gets_squarer(analysis));
}

bool tn_merge_apply(tn_shape *shape, int64_t *strides) {
    int64_t stride = 0;
    if (!shape || !strides || !is_matrix_shape(shape) || !find_row_stride(shape, strides, &stride))
        return false;
    int rows = shape->rank - 2;
    shape->dims[rows] *= batches_of(shape);
    strides[rows] = stride;
    for (int i = 0; i < rows; i++)
        shape->dims[i] = 1;
    return true;
}
