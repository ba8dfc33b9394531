/* IDX files, whole and damaged. */
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <tensor/io.h>
#include <unistd.h>
#include <zlib.h>

static const unsigned char shorts[] = {0, 0, 0x0B, 2, 0,    0,    0,    1,
                                       0, 0, 0,    2, 0x01, 0x02, 0xFF, 0xFE};

/* Writes the bytes with a gzopen mode, drops `cut` bytes from the file's end, and loads it. */
static tn_tensor load_bytes(const void *bytes, size_t size, const char *mode, long cut) {
    char path[] = "idx-XXXXXX";
    int descriptor = mkstemp(path);
    gzFile file = gzopen(path, mode);
    assert_int_equal(gzfwrite(bytes, 1, size, file), size);
    gzclose(file);
    assert_int_equal(ftruncate(descriptor, lseek(descriptor, 0, SEEK_END) - cut), 0);
    close(descriptor);
    tn_tensor t = tn_load(cx, path, NULL);
    unlink(path);
    return t;
}

TEST(plain_and_gzipped_files_give_the_same_values) {
    for (int zipped = 0; zipped < 2; zipped++) {
        tn_tensor t = load_bytes(shorts, sizeof shorts, zipped ? "wb" : "wbT", 0);
        assert_int_equal(tn_dtype_of(t), TN_I16);
        assert_same(t, TENSOR(TN_I16, TN_SHAPE(1, 2), 258, -2));
    }
    const unsigned char floats[] = {0, 0, 0x0D, 1, 0, 0, 0, 1, 0x3F, 0xC0, 0, 0};
    assert_values(load_bytes(floats, sizeof floats, "wb", 0), 1.5);
}

TEST(a_file_cut_anywhere_is_refused) {
    for (long cut = 1; cut <= (long)sizeof shorts; cut++) {
        load_bytes(shorts, sizeof shorts, "wb", cut);
        assert_error(TN_ERROR_IO, "idx-", "cut short");
        load_bytes(shorts, sizeof shorts, "wbT", cut);
        assert_error(TN_ERROR_IO, "idx-", cut < (long)sizeof shorts ? "cut short" : "empty");
    }
}

TEST(a_header_that_claims_too_much_costs_little_memory) {
    const unsigned char huge[] = {0, 0, 0x08, 2, 0, 1, 0, 0, 0, 1, 0, 0, 7};
    load_bytes(huge, sizeof huge, "wb", 0);
    assert_error(TN_ERROR_IO, "cut short");
    assert_true(tn_memory_usage(cx).peak < 2 << 20);
}

TEST(other_files_are_refused_with_the_cause) {
    tn_load(cx, "no/such/file", NULL);
    assert_error(TN_ERROR_IO, "no/such/file", "No such file");
    load_bytes("<html>", 6, "wbT", 0);
    assert_error(TN_ERROR_IO, "not a .npy, .npz, safetensors or IDX file");
    const unsigned char longer[] = {0, 0, 0x08, 1, 0, 0, 0, 1, 5, 6};
    load_bytes(longer, sizeof longer, "wb", 0);
    assert_error(TN_ERROR_IO, "more data");
}

SUITE(CASE(plain_and_gzipped_files_give_the_same_values), CASE(a_file_cut_anywhere_is_refused),
      CASE(a_header_that_claims_too_much_costs_little_memory),
      CASE(other_files_are_refused_with_the_cause))
