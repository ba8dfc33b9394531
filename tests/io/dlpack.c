/* DLPack's ownership rules. interchange.py checks the structs against NumPy's. */
#include "support/check.h"

#include <dlpack/dlpack.h>
#include <tensor/io.h>

static void count_deletion(DLManagedTensor *self) {
    ++*(int *)self->manager_ctx;
}

TEST(an_import_honours_the_offset_and_is_deleted_once) {
    float values[] = {9, 1, 2, 3, 4};
    int deletions = 0;
    DLManagedTensor managed = {
        {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, (int64_t[]){2, 2}, NULL, sizeof(float)},
        &deletions,
        count_deletion};
    tn_scope scope = tn_scope_begin(cx);
    tn_tensor t = tn_from_dlpack(cx, &managed);
    values[4] = 5;
    assert_values(t, 1, 2, 3, 5);
    assert_int_equal(deletions, 0);
    tn_scope_end(scope);
    assert_int_equal(deletions, 1);
    managed.dl_tensor.dtype.lanes = 4;
    tn_from_dlpack(cx, &managed);
    assert_error(TN_ERROR_DTYPE, "4 lanes");
    managed.dl_tensor.device.device_type = kDLCUDA;
    tn_from_dlpack(cx, &managed);
    assert_error(TN_ERROR_ARGUMENT, "not CPU");
    assert_int_equal(deletions, 3);
}

TEST(an_export_outlives_its_context) {
    tn_context *other = tn_context_new(NULL);
    tn_tensor grid = tn_reshape(tn_arange(other, TN_I32, 0, 4, 1), TN_SHAPE(2, 2));
    DLManagedTensor *managed = tn_to_dlpack(tn_transpose(grid, 0, 1));
    tn_context_free(other);
    assert_values(tn_from_dlpack(cx, managed), 0, 2, 1, 3);
}

TEST(read_only_memory_stays_read_only) {
    static const bool flags[] = {true, false};
    tn_tensor constant = tn_wrap_const(cx, TN_BOOL, TN_SHAPE(2), NULL, flags);
    assert_null(tn_to_dlpack(constant));
    assert_error(TN_ERROR_ARGUMENT, "tn_to_dlpack_versioned");
    tn_tensor back = tn_from_dlpack_versioned(cx, tn_to_dlpack_versioned(constant));
    assert_values(back, 1, 0);
    tn_assign(back, tn_zeros_like(back));
    assert_error(TN_ERROR_ARGUMENT, "read-only");
}

SUITE(CASE(an_import_honours_the_offset_and_is_deleted_once), CASE(an_export_outlives_its_context),
      CASE(read_only_memory_stays_read_only))
