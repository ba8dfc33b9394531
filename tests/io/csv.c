/* Tables as people save them. */
#include "support/check.h"

#include <stdlib.h>
#include <tensor/io.h>

static tn_table *open_text(const char *text, tn_csv_options options) {
    return tn_table_open_memory(cx, text, strlen(text), &options);
}

static tn_tensor read_text(const char *text, tn_csv_options options) {
    tn_table *table = open_text(text, options);
    tn_tensor values = tn_table_read_all(table);
    tn_table_close(table);
    return values;
}

#define READ(text, ...) read_text(text, (tn_csv_options){__VA_ARGS__})

TEST(every_way_of_saving_gives_the_same_table) {
    static const char *const files[] = {
        "größe,kind,net mass\n1.5,a,1200\n-2,b,\n0.25,a,7\n",
        "\xEF\xBB\xBFgröße;kind;net mass\r\n1,5;a;1200\r\n-2;b;NA\r\n0,25;a;7",
        "GRÖßE\tKind\tNet_Mass\r1,5\ta\t1.200\r\u22122\tb\t?\r,25\ta\t7\r",
        "\"größe\",\"kind\",\"net mass\"\n\"1,5\",\" a\",\"1 200\"\n-2,b,n/a\n\"0,25\",a,7\n",
        " größe , kind , net mass \n\n 1.5 , a\u00A0, \"1,200\"\n  \n-2,b,-\n25E-2,a,+7.0\n,,\n",
        "Report, May\n\ngröße;kind;net mass\n1,5;a;1200\n-2;b;\n0,25;a;7\n",
        "Report,,\n,,\nSizes,,Weights\ngröße,kind,net mass\n1.5,a,1200\n-2,b,\n.25,a,7\n",
        "One, two, three, four\ngröße,kind,net mass,\n1.5,a,1200,\n-2,b,,\n.25,a,7\n",
        "a, b, c, d, e\ngröße,kind,net mass\n1.5,a,1200\n-2,b,\n.25,a,7\n",
        "# Source: lab\n# größe,kind,net mass\n1.5,a,1200\n# a note\n-2,b,nan\n.25,a,7\n",
        "sep=|\ngröße|kind|net mass\n1.5|a|1200\n-2|b|\n.25|a|7\n",
    };
    for (size_t i = 0; i < LENGTH(files); i++) {
        tn_table *table = open_text(files[i], (tn_csv_options){0});
        assert_ok();
        assert_values(tn_table_read_all(table), 1.5, 0, 1200, -2, 1, NAN, 0.25, 0, 7);
        assert_int_equal(tn_table_find(table, "Größe"), 0);
        assert_int_equal(tn_table_column(table, tn_table_find(table, "net mass"))->missing, 1);
        assert_string_equal(tn_table_column(table, 1)->labels[1], "b");
        tn_table_close(table);
    }
}

TEST(text_is_kept_as_written) {
    tn_table *table = open_text(
        "code,n\r\n007,1\r\n\"a,\r\n\"\"b\"\"\",2\r\n5\" disk,3\r\nNa,4\r\n", (tn_csv_options){0});
    const char *const labels[] = {"007", "a,\r\n\"b\"", "5\" disk", "Na"};
    assert_values(tn_table_read(table, 0), 0, 1, 2, 3);
    for (size_t i = 0; i < LENGTH(labels); i++)
        assert_string_equal(tn_table_column(table, 0)->labels[i], labels[i]);
    assert_int_equal(tn_table_line(table, 2), 5);
    tn_table_close(table);
}

TEST(a_first_row_of_data_is_not_taken_for_names) {
    assert_values(READ("1,2\n3,4\n", 0), 1, 2, 3, 4);
    assert_values(READ("1,5;2,5\n3,5;4,5\n", 0), 1.5, 2.5, 3.5, 4.5);
    assert_values(READ("1,a\n2,b\n3,a\n", 0), 1, 0, 2, 1, 3, 0);
    assert_values(READ("p,x\ne,x\np,y\n", 0), 0, 0, 1, 0, 0, 1);
    assert_values(READ(",0,1\n0,5,6\n", 0), 0, 5, 6);
    assert_values(READ("0,1\n0.5,1.5\n", 0), 0.5, 1.5);
}

TEST(doubt_names_the_line_and_the_cause) {
    static const char *const cases[][3] = {
        {"a;b\n1;1,234\n2;5\n", "line 2", "decimal mark"},
        {"a;b\n1;1.234\n2;5\n", "line 2", "decimal mark"},
        {"a;b\n1;1.5\n2;2,5\n", "line 3", "decimal mark"},
        {"price\n1,5\n2,5\n", "line 1", "separator"},
        {"a,b\n1,5,2,5\n3,5,4,5\n", "line 1", "has 2 cells"},
        {"land,2019\nx,1\ny,2\n", "line 1", "header line"},
        {"a,b\n1,2\n3,4\nca. 5,6\n", "line 4", "\"ca. 5\" is not a number"},
        {"a,b\n1,2\n3,4\n5\n", "line 4", "1 cell"},
        {"a,b\n1,2\n3,4\n5,6,7\n", "line 4", "3 cells"},
        {"a,b\nx,1\n\"y,2\nz,3\n", "line 3", "never closed"},
        {"a,b\nx,1\n\"y,2\n\"z\",3\n", "line 3", "closing quote"},
        {"a,b\nx,1\ny,2\nTotal,3\n", "line 4", "totals"},
        {"a,b\n", "line 1", "no rows"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(open_text(cases[i][0], (tn_csv_options){0}));
        assert_error(TN_ERROR_IO, cases[i][1], cases[i][2]);
    }
    assert_null(tn_table_open_memory(cx, "a\0,\0c\0\n\0", 8, NULL));
    assert_error(TN_ERROR_IO, "line 1", "UTF-8");
}

TEST(options_settle_the_doubt) {
    assert_values(READ("a;b\n1;1,234\n", .decimal = ','), 1, 1.234);
    assert_values(READ("a;b\n1;1,234\n", .decimal = '.'), 1, 1234);
    assert_values(READ("price\n1,5\n2,5\n", .separator = ';'), 1.5, 2.5);
    assert_values(READ("\"odd\" title\nland,2019\nx,1\n", .header_line = 2), 0, 1);
    assert_values(READ("land,2019\nx,1\n", .header_line = TN_NO_HEADER), 0, 2019, 1, 1);
    assert_values(READ("a\n5\n6\nx\n", .text_columns = (const char *const[]){"A", NULL}), 0, 1, 2);
}

TEST(random_numbers_are_rounded_as_by_strtod) {
    enum { COUNT = 60000 };
    static char text[COUNT * 40];
    static double expected[COUNT];
    tn_read(tn_mul(random_tensor(TN_F64, TN_SHAPE(COUNT)),
                   tn_exp(tn_normal(cx, TN_F64, TN_SHAPE(COUNT), 0, 20))),
            TN_F64, expected, COUNT);
    char *end = text;
    for (int i = 0; i < COUNT; i++) {
        char *start = end;
        end += sprintf(end, i % 2 ? "%.*e\n" : "%.*g\n", 1 + i / 2 % 22, expected[i]);
        expected[i] = strtod(start, NULL);
    }
    assert_same(READ(text, 0), tn_from(cx, TN_F64, TN_SHAPE(COUNT, 1), expected));
}

/* Long enough that cells, quotes and line ends straddle the pieces in which a file is read. */
TEST(random_tables_come_back_with_their_lines) {
    enum { ROWS = 6000 };
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    static char text[ROWS * 48];
    static double expected[ROWS][3];
    static int64_t lines[ROWS];
    for (int round = 0; round < 18; round++) {
        const char *line_end = line_ends[round % 3];
        char separator = ",;\t"[round / 3 % 3], mark = separator == ',' ? '.' : ',';
        int64_t quotes_from = 2 + random_below(2 * ROWS), line = 2;
        char *end = text + sprintf(text, "a%cb%cc%s", separator, separator, line_end);
        for (int row = 0; row < ROWS; row++) {
            int whole = (int)random_below(100000), label = row < 2 ? row : (int)random_below(2);
            bool quoted = row == quotes_from, blank = random_below(20) == 0;
            end += sprintf(end, "%d%c25%c", whole, mark, separator);
            end += quoted ? sprintf(end, "\"x%c%sy\"", separator, line_end)
                          : sprintf(end, "%s", label ? "no" : "yes");
            end += sprintf(end, "%c%d%s%s", separator, -row, line_end, blank ? line_end : "");
            memcpy(expected[row], (double[]){whole + 0.25, quoted ? 2 : label, -row},
                   sizeof *expected);
            lines[row] = line;
            line += 1 + quoted + blank;
        }
        tn_table *table = open_text(text, (tn_csv_options){0});
        assert_same(tn_table_read_all(table), tn_from(cx, TN_F64, TN_SHAPE(ROWS, 3), expected));
        for (int row = 0; row < ROWS; row++)
            assert_int_equal(tn_table_line(table, row), lines[row]);
        tn_table_close(table);
    }
}

/* Lines that end in CR alone all go through libcsv, and most others around it. */
TEST(odd_quoting_reads_the_same_with_any_line_end) {
    static const char *const cells[] = {"a",      "\"a\"",   "\"b,c\"", "\"\"",
                                        "",       " \"a\" ", "5\" d",   "\"e\"\"\"",
                                        "\" a\"", "\"a\" ",  "\"a\"b",  "\""};
    for (int round = 0; round < 300; round++) {
        char text[400] = "one,two\n";
        for (int i = 0; i < 12; i++)
            (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s",
                           cells[random_below((int64_t)LENGTH(cells) - (round % 4 ? 2 : 0))],
                           i % 2 ? "\n" : ",");
        tn_tensor values[2];
        char messages[2][400];
        for (int form = 0; form < 2; form++) {
            tn_tensor read = READ(text, .separator = ',', .header_line = 1);
            (void)snprintf(messages[form], sizeof messages[form], "%.60s", tn_error_message(cx));
            bool refused = tn_error(cx) != TN_OK;
            tn_error_clear(cx);
            values[form] = refused ? tn_zeros(cx, TN_F64, TN_SCALAR) : read;
            for (char *feed; (feed = strchr(text, '\n'));)
                *feed = '\r';
            for (char *end; (end = strchr(messages[form], '\n'));)
                *end = '\r';
        }
        assert_string_equal(messages[0], messages[1]);
        assert_same(values[0], values[1]);
    }
}

SUITE(CASE(every_way_of_saving_gives_the_same_table), CASE(text_is_kept_as_written),
      CASE(a_first_row_of_data_is_not_taken_for_names), CASE(doubt_names_the_line_and_the_cause),
      CASE(options_settle_the_doubt), CASE(random_numbers_are_rounded_as_by_strtod),
      CASE(random_tables_come_back_with_their_lines),
      CASE(odd_quoting_reads_the_same_with_any_line_end))
