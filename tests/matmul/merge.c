/* The merge policy's three steps. */
#include "support/check.h"

#define STRIDES(...)    \
    (const int64_t[]) { \
        __VA_ARGS__     \
    }

TEST(better_tiling_merges_what_gets_squarer) {
    const struct {
        tn_shape left;
        const int64_t *strides;
        tn_shape right;
        int64_t merged_rows; /* 0 keeps the batches */
        bool always_merges;
    } table[] = {
        {TN_SHAPE(16, 1, 4096), NULL, TN_SHAPE(4096, 14336), 16, true},
        {TN_SHAPE(2, 8, 1, 4096), NULL, TN_SHAPE(4096, 14336), 16, true},
        {TN_SHAPE(8, 1, 64), NULL, TN_SHAPE(1, 64, 32), 8, true},
        {TN_SHAPE(16, 1, 4096), STRIDES(8192, 4096, 1), TN_SHAPE(1, 4096, 14336), 16, true},
        {TN_SHAPE(16, 1, 4096), STRIDES(4096, 12345, 1), TN_SHAPE(1, 4096, 14336), 16, true},
        {TN_SHAPE(8, 512, 4096), NULL, TN_SHAPE(4096, 14336), 0, true},
        {TN_SHAPE(1, 1, 4096), NULL, TN_SHAPE(4096, 14336), 0, false},
        {TN_SHAPE(16, 4096), NULL, TN_SHAPE(4096, 14336), 0, false},
        {TN_SHAPE(8, 1, 64), NULL, TN_SHAPE(8, 64, 32), 0, false},
        {TN_SHAPE(4, 1000, 64), NULL, TN_SHAPE(64, 64), 0, true},
        {TN_SHAPE(4, 3, 8), STRIDES(48, 8, 1), TN_SHAPE(1, 8, 32), 0, false},
    };
    for (size_t i = 0; i < LENGTH(table); i++) {
        tn_merge_analysis analysis =
            tn_merge_analyze(table[i].left, table[i].strides, table[i].right, NULL, NULL);
        assert_int_equal(tn_merge_decide(TN_MERGE_BETTER_TILING, analysis),
                         table[i].merged_rows != 0);
        assert_int_equal(tn_merge_decide(TN_MERGE_ALWAYS, analysis), table[i].always_merges);
        assert_false(tn_merge_decide(TN_MERGE_NEVER, analysis));
        if (table[i].merged_rows)
            assert_int_equal(analysis.batches * analysis.rows, table[i].merged_rows);
    }
}

TEST(squareness_follows_its_definition_without_overflow) {
    for (int64_t batches = 2; batches < 20; batches++) {
        for (int64_t rows = 1; rows < 32; rows++) {
            for (int64_t columns = 1; columns < 70; columns++) {
                int64_t merged = batches * rows;
                bool squarer =
                    (merged < columns ? merged : columns) * (rows > columns ? rows : columns) >
                    (rows < columns ? rows : columns) * (merged > columns ? merged : columns);
                assert_int_equal(tn_merge_decide(TN_MERGE_BETTER_TILING,
                                                 (tn_merge_analysis){true, batches, rows, columns}),
                                 squarer);
            }
        }
    }
    const int64_t large = (INT64_C(1) << 60) + 1;
    assert_true(tn_merge_decide(TN_MERGE_BETTER_TILING,
                                (tn_merge_analysis){true, 4, large, 2 * large + 1}));
    assert_false(
        tn_merge_decide(TN_MERGE_BETTER_TILING, (tn_merge_analysis){true, 4, large, 2 * large}));
}

TEST(analysis_looks_at_all_three_layouts) {
    tn_shape left = TN_SHAPE(4, 3, 8);
    assert_true(tn_merge_analyze(left, NULL, TN_SHAPE(4, 8, 5), STRIDES(0, 5, 1), NULL).mergeable);
    assert_false(
        tn_merge_analyze(left, NULL, TN_SHAPE(4, 8, 5), STRIDES(40, 5, 1), NULL).mergeable);
    assert_true(tn_merge_analyze(left, STRIDES(-3, -1, 12), TN_SHAPE(8, 5), NULL, STRIDES(21, 7, 1))
                    .mergeable);
    assert_false(tn_merge_analyze(left, NULL, TN_SHAPE(8, 5), NULL, STRIDES(16, 5, 1)).mergeable);
    assert_int_equal(tn_merge_analyze(left, NULL, TN_SHAPE(7, 5), NULL, NULL).batches, 0);
}

TEST(applying_rewrites_only_the_layout) {
    tn_shape shape = TN_SHAPE(2, 8, 1, 64);
    int64_t strides[] = {1024, 128, 12345, 1};
    assert_true(tn_merge_apply(&shape, strides));
    assert_int_equal(shape.rank, 4);
    assert_memory_equal(shape.dims, (STRIDES(1, 1, 16, 64)), sizeof strides);
    assert_true(strides[2] == 128 && strides[3] == 1);

    shape = TN_SHAPE(4, 3, 8);
    assert_false(tn_merge_apply(&shape, (int64_t[]){48, 8, 1}));
    assert_int_equal(shape.dims[0], 4);
}

SUITE(CASE(better_tiling_merges_what_gets_squarer),
      CASE(squareness_follows_its_definition_without_overflow),
      CASE(analysis_looks_at_all_three_layouts), CASE(applying_rewrites_only_the_layout))
