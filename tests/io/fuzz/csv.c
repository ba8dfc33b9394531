/* The libFuzzer target for CSV. The last byte of an input also picks the options. A table that
 * opens must agree with its own description. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tensor/io.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_column(const tn_table *table, int64_t index) {
    const tn_column *column = tn_table_column(table, index);
    tn_array cells;
    if (tn_data(tn_table_read(table, index), &cells))
        return;
    int64_t missing = 0;
    for (int64_t row = 0; row < tn_table_rows(table); row++) {
        double cell = ((const double *)cells.data)[row];
        missing += isnan(cell) != 0;
        if (tn_table_line(table, row) <= tn_table_line(table, row - 1) ||
            (column->is_text && !isnan(cell) && !*column->labels[(int64_t)cell]))
            abort();
    }
    int64_t found = tn_table_find(table, column->name);
    if (missing != column->missing || (found != index && found != -1))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int choice = size && data[size - 1] >= 128 ? data[--size] : 0;
    tn_csv_options options = {"\0;, "[choice & 3], "\0\0.," [choice >> 2 & 3],
                              (const int64_t[]) { 0, TN_NO_HEADER, 1, 2 }[choice >> 4 & 3],
                              choice & 64 ? (const char *const[]){"A", "column 2", NULL} : NULL};
    tn_context *cx = tn_context_new(NULL);
    tn_set_memory_limit(cx, 64 << 20);
    tn_table *table = tn_table_open_memory(cx, data, size, &options);
    /* That message would mean that the rows were miscounted. */
    const char *miscounted = "tn_table_open_memory: (memory): the file changed while it was read";
    if (!table && tn_error(cx) != TN_ERROR_MEMORY &&
        (tn_error(cx) != TN_ERROR_IO || strcmp(tn_error_message(cx), miscounted) == 0))
        abort();
    for (int64_t i = 0; i < tn_table_columns(table); i++)
        check_column(table, i);
    tn_table_close(table);
    tn_context_free(cx);
    return 0;
}
