/* Files of arrays: round trips, listings, and damage. */
#include "support/check.h"

#include <stdio.h>
#include <tensor/io.h>

static const char *const extensions[] = {".npy", ".npz", ".safetensors"};
#define NAMES(...) ((const char *const[]){__VA_ARGS__})

static unsigned char *bytes_of(tn_tensor t) {
    tn_array array;
    assert_int_equal(tn_data(t, &array), TN_OK);
    return array.data;
}

static tn_tensor load(tn_tensor file, const char *name) {
    return tn_load_memory(cx, bytes_of(file), (size_t)tn_size(file), name);
}

static tn_tensor load_safetensors(const char *header, size_t data_bytes, const char *name) {
    char file[512] = {0};
    uint64_t length = (uint64_t)snprintf(file + 8, sizeof file - 8, "%s", header);
    memcpy(file, &length, sizeof length);
    for (char *quote; (quote = strchr(file + 8, '\''));)
        *quote = '"';
    return tn_load_memory(cx, file, 8 + length + data_bytes, name);
}

TEST(random_tensors_come_back_bit_for_bit) {
    for (int round = 0; round < 900; round++) {
        tn_dtype dtype = (tn_dtype)(round % TN_DTYPE_COUNT);
        int format = round / TN_DTYPE_COUNT % 3;
        tn_shape shape = {(int)random_below(5), {0}};
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = random_below(5);
        tn_tensor t = tn_cast(tn_uniform(cx, TN_F64, shape, -100, 100), dtype);
        tn_tensor view = with_layout(t, (int)random_below(LAYOUTS));
        tn_save_options options = {.compress = format == 1 && round % 2};
        tn_tensor file = tn_save_memory(extensions[format], NULL, &view, 1, &options);
        if (dtype == (format == 2 ? TN_C128 : TN_BF16)) {
            assert_error(TN_ERROR_DTYPE, "format lacks");
            continue;
        }
        tn_tensor back = load(file, NULL);
        assert_shape(back, shape);
        assert_int_equal(tn_dtype_of(back), dtype);
        assert_memory_equal(bytes_of(back), bytes_of(t), (size_t)tn_size(t) * tn_dtype_size(dtype));
    }
}

TEST(a_read_shared_among_threads_is_whole) {
    tn_tensor t = tn_arange(cx, TN_I32, 0, (1 << 24) + 3, 1);
    tn_save("formats-shared.npy", NULL, &t, 1);
    tn_tensor back = tn_load(cx, "formats-shared.npy", NULL);
    assert_int_equal(remove("formats-shared.npy"), 0);
    assert_int_equal(memcmp(bytes_of(back), bytes_of(t), (size_t)tn_size(t) * sizeof(int32_t)), 0);
}

TEST(a_file_is_listed_read_and_mapped) {
    const char *path = "formats-large.SafeTensors";
    tn_tensor parts[] = {VECTOR(TN_U8, 1, 2, 3), random_tensor(TN_F32, TN_SHAPE(21, 1001))};
    tn_save_with(path, NAMES("small", "large"), parts, 2,
                 &(tn_save_options){.metadata = NAMES("note", "\"ü\"\n", NULL)});
    tn_archive *archive = tn_archive_open(cx, path);
    assert_int_equal(tn_archive_count(archive), 2);
    assert_string_equal(tn_archive_entry(archive, 1)->name, "large");
    assert_int_equal(tn_archive_find(archive, "large")->shape.dims[1], 1001);
    assert_string_equal(tn_archive_metadata(archive, tn_archive_metadata_key(archive, 0)),
                        "\"ü\"\n");
    assert_null(tn_archive_metadata_key(archive, 1));
    assert_same(tn_archive_read(archive, "large"), parts[1]);
    size_t used = tn_memory_usage(cx).used;
    tn_tensor mapped = tn_archive_map(archive, "large");
    assert_true(tn_memory_usage(cx).used < used + 4096);
    tn_archive_close(archive);
    assert_same(mapped, parts[1]);
    tn_assign(mapped, tn_zeros_like(mapped));
    assert_same(tn_load(cx, path, "large"), parts[1]);
    tn_load(cx, path, NULL);
    assert_error(TN_ERROR_IO, path, "name one: \"small\", \"large\"");
    tn_load(cx, path, "medium");
    assert_error(TN_ERROR_IO, path, "no array \"medium\"");
    assert_int_equal(remove(path), 0);
}

TEST(a_file_cut_anywhere_is_refused) {
    tn_tensor t = VECTOR(TN_F32, 1, 2, 3);
    for (size_t format = 0; format < LENGTH(extensions); format++) {
        tn_tensor file = tn_save_memory(extensions[format], NULL, &t, 1, NULL);
        for (int64_t size = 0; size < tn_size(file); size++) {
            tn_load_memory(cx, bytes_of(file), (size_t)size, NULL);
            assert_error(TN_ERROR_IO, "(memory)", size > 8 ? "cut short" : "file");
        }
    }
}

TEST(a_changed_npz_fails_its_checksum) {
    tn_tensor t = tn_zeros(cx, TN_U8, TN_SHAPE(100000));
    tn_tensor file = tn_save_memory(".npz", NAMES("zeros"), &t, 1, NULL);
    bytes_of(file)[50000] = 1;
    load(file, NULL);
    assert_error(TN_ERROR_IO, "zeros", "CRC");
}

TEST(inconsistent_safetensors_headers_are_refused) {
#define ONE(name, rest) "'" name "':{'dtype':'U8','shape':" rest "}"
    static const char *const cases[][2] = {
        {"{" ONE("a", "[4],'data_offsets':[0,4]") "," ONE("b", "[2],'data_offsets':[2,4]") "}",
         "overlap"},
        {"{" ONE("a", "[2],'data_offsets':[0,2]") "," ONE("a", "[2],'data_offsets':[2,4]") "}",
         "duplicate"},
        {"{" ONE("a", "[3],'data_offsets':[1,4]") "}", "gap"},
        {"{" ONE("a", "[3],'data_offsets':[0,3]") "}", "more data"},
        {"{" ONE("a", "[5],'data_offsets':[0,4]") "}", "needs 5 bytes"},
        {"{" ONE("a", "[-2,-2],'data_offsets':[0,4]") "}", "impossible"},
        {"{" ONE("a", "[4294967296,4294967296],'data_offsets':[0,0]") "}", "impossible"},
        {"{" ONE("a", "[9000000000],'data_offsets':[0,9000000000]") "}", "cut short"},
        {"{" ONE("a", "[1,1,1,1,1,1,1,1,4],'data_offsets':[0,4]") "}", "9 axes"},
        {"{'a':{'dtype':'F8_E5M2','shape':[4],'data_offsets':[0,4]}}", "unsupported dtype F8_E5M2"},
        {"{'__metadata__':{'n':1}}", "not a string"},
        {"{'a':[]}", "lacks"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        load_safetensors(cases[i][0], 4, "a");
        assert_error(TN_ERROR_IO, cases[i][1]);
    }
    assert_true(tn_memory_usage(cx).peak < 1 << 16);
    tn_load_memory(cx, "\xff\xff\xff\x7f\0\0\0\0{", 9, NULL);
    assert_error(TN_ERROR_IO, "over the limit");
}

TEST(what_a_format_cannot_hold_is_refused) {
    tn_tensor two[] = {VECTOR(TN_F32, 1), VECTOR(TN_F32, 2)};
    tn_save("never.txt", NULL, two, 1);
    assert_error(TN_ERROR_ARGUMENT, "never.txt", "extension");
    tn_save("never.npy", NULL, two, 2);
    assert_error(TN_ERROR_ARGUMENT, "one array");
    tn_save("never.npz", NAMES("a", "a"), two, 2);
    assert_error(TN_ERROR_ARGUMENT, "two tensors are named");
    tn_save("never.safetensors", NAMES("__metadata__"), two, 1);
    assert_error(TN_ERROR_ARGUMENT, "reserves");
    tn_save_with("never.npz", NULL, two, 1, &(tn_save_options){.metadata = NAMES("a", "b", NULL)});
    assert_error(TN_ERROR_ARGUMENT, "metadata");
    tn_free(two[1]);
    tn_save("never.npz", NULL, two, 2);
    assert_error(TN_ERROR_STALE, "tensor 1");
    assert_int_equal(tn_save("never.npz", NULL, NULL, 0), TN_ERROR_ARGUMENT);
    assert_false(tn_is_valid(tn_load(NULL, "never.npz", NULL)));
}

TEST(saving_to_memory_takes_headers_of_any_length) {
    static char note[20000];
    memset(note, 'a', sizeof note - 1);
    tn_tensor t = VECTOR(TN_F32, 1, 2, 3);
    tn_save_options options = {.metadata = NAMES("note", note, NULL)};
    assert_same(load(tn_save_memory(".safetensors", NULL, &t, 1, &options), NULL), t);
    assert_same(load(tn_save_memory(".npz", NAMES(note), &t, 1, NULL), note), t);
}

SUITE(CASE(random_tensors_come_back_bit_for_bit), CASE(a_read_shared_among_threads_is_whole),
      CASE(a_file_is_listed_read_and_mapped), CASE(a_file_cut_anywhere_is_refused),
      CASE(a_changed_npz_fails_its_checksum), CASE(inconsistent_safetensors_headers_are_refused),
      CASE(what_a_format_cannot_hold_is_refused),
      CASE(saving_to_memory_takes_headers_of_any_length))
