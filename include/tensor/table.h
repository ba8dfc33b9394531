/* CSV and TSV files, plain or gzipped, whatever the host's locale. Part of tensor-io. The reader
 * works out the separator, the decimal mark, the header and the kind of each column; where a file
 * leaves that open, it fails with a TN_ERROR_IO that names the line and the option to set. */
#ifndef TENSOR_TABLE_H
#define TENSOR_TABLE_H

#include <tensor/types.h>

TN_BEGIN_DECLARATIONS

#define TN_NO_HEADER (-1)

/* Zero or NULL leaves a choice to the reader. */
typedef struct {
    char separator;
    char decimal;        /* '.' or ',' */
    int64_t header_line; /* the line of the column names, counting from 1, or TN_NO_HEADER */
    /* The names of columns to take as text whatever they hold, ending with NULL. Names that the
     * file lacks are passed over. */
    const char *const *text_columns;
} tn_csv_options;

/* A table of numbers as an f64 matrix (rows, columns), with NaN for missing cells. A column of text
 * is an error; tn_table_open reads those. `options` may be NULL. */
TN_API tn_tensor tn_load_csv(tn_context *cx, const char *path, const tn_csv_options *options);

typedef struct tn_table tn_table;

typedef struct {
    const char *name; /* "column 1" and so on where the file gives none */
    bool is_text;
    int64_t missing;           /* how many cells are empty or NA */
    int64_t label_count;       /* how many different texts it holds */
    const char *const *labels; /* those texts, in order of first appearance */
} tn_column;

/* Reads a whole table. NULL on failure, which the calls below take for an empty table. Close it
 * before its context is freed. */
TN_API tn_table *tn_table_open(tn_context *cx, const char *path, const tn_csv_options *options);

/* As tn_table_open, from the bytes of a file. They are not needed afterwards. */
TN_API tn_table *tn_table_open_memory(tn_context *cx, const void *bytes, size_t size,
                                      const tn_csv_options *options);

/* Closes the table, which owns its columns and strings. Tensors taken from it stay. */
TN_API void tn_table_close(tn_table *table);

/* The number of rows of data. */
TN_API int64_t tn_table_rows(const tn_table *table);

/* The number of columns. */
TN_API int64_t tn_table_columns(const tn_table *table);

/* A column's description; NULL for an index out of range. */
TN_API const tn_column *tn_table_column(const tn_table *table, int64_t column);

/* The index of the column with exactly this name, or else of the one that differs only in letter
 * case, surrounding spaces, a leading "# " and "_" for " ". -1 if there is none, which sets no
 * error, or if there are several, which does. */
TN_API int64_t tn_table_find(const tn_table *table, const char *name);

/* The line of the file on which a row starts, counting from 1; 0 for a row out of range. */
TN_API int64_t tn_table_line(const tn_table *table, int64_t row);

/* A copy of a column as an f64 vector: its numbers, or for text each cell's index into `labels`.
 * Missing cells are NaN. */
TN_API tn_tensor tn_table_read(const tn_table *table, int64_t column);

/* A copy of all columns as an f64 matrix (rows, columns), in the manner of tn_table_read. */
TN_API tn_tensor tn_table_read_all(const tn_table *table);

TN_END_DECLARATIONS

#endif
