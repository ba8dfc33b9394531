/* The test report, the loss curves and the predictions. */
#include "mlp_train.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_MATRIX = 30, LEFT = 70, TOP = 50, WIDTH = 540, HEIGHT = 300 };

static void show_confusion(const column *target, tn_tensor actual, tn_tensor predicted) {
    int64_t classes = target->label_count;
    int64_t *counts = allocate(classes * classes, sizeof *counts);
    const int64_t *truths = elements(actual), *guesses = elements(predicted);
    for (int64_t i = 0; i < tn_size(actual); i++)
        counts[truths[i] * classes + guesses[i]]++;
    bool whole = classes <= LARGEST_MATRIX;
    printf("confusion matrix: a row for each true class, %s\n",
           whole ? "a column for each prediction" : "with prediction:count");
    for (int64_t i = 0; whole && i < classes; i++)
        printf("%*s%7s%s", i ? 0 : 6, "", formatted("(%" PRId64 ")", i + 1),
               i + 1 < classes ? "" : "\n");
    for (int64_t i = 0; i < classes; i++) {
        printf("%6s", formatted("(%" PRId64 ")", i + 1));
        for (int64_t j = 0; j < classes; j++) {
            if (whole)
                printf(" %6" PRId64, counts[i * classes + j]);
            else if (counts[i * classes + j])
                printf(" (%" PRId64 "):%" PRId64, j + 1, counts[i * classes + j]);
        }
        printf("  %s\n", shown(target->labels[i]));
    }
}

void report_test(const model *net, dataset test) {
    const column *target = &net->layout.columns[0];
    tn_tensor outputs = infer(net, net->best, test.inputs);
    if (target->kind == LABELS) {
        tn_tensor predicted = tn_argmax(outputs, 1);
        show_confusion(target, test.targets, predicted);
        printf("test accuracy: %.4f\n",
               tn_item(tn_mean(tn_equal(predicted, test.targets), TN_ALL)));
        return;
    }
    double baseline = tn_item(tn_mean(tn_square(test.targets), TN_ALL));
    double error = tn_item(tn_mse_loss(outputs, test.targets, TN_LOSS_MEAN));
    check();
    printf("always guessing the mean would give %.5g\n", sqrt(baseline) * target->deviation);
    printf("test rmse: %.5g\n", sqrt(error) * target->deviation);
}

/* Text is gathered in memory, so that a file is replaced whole or not at all. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
} draft;

#define WRITE(page, ...) ((void)fprintf((page)->stream, __VA_ARGS__))

static void start_draft(draft *page) {
    page->stream = open_memstream(&page->text, &page->size);
    if (!page->stream)
        die("out of memory");
}

static void publish(draft *page, const char *path) {
    if (ferror(page->stream) || fclose(page->stream) != 0)
        die("out of memory");
    if (path)
        tn_write_file(cx, path, page->text, page->size);
    else
        (void)fwrite(page->text, 1, page->size, stdout);
    free(page->text);
    check();
}

static void draw_text(draft *page, double x, double y, const char *style, const char *text) {
    WRITE(page, "<text x='%.1f' y='%.1f' %s>", x, y, style);
    for (; *text; text++)
        WRITE(page, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
    WRITE(page, "</text>\n");
}

static double x_of(const model *net, int64_t epoch) {
    return LEFT + WIDTH * (double)epoch / (double)net->epochs;
}

static void draw_axes(draft *page, const model *net, double highest) {
    for (int i = 0; i <= 4; i++) {
        int y = TOP + HEIGHT - HEIGHT * i / 4;
        int64_t epoch = net->epochs * i / 4;
        WRITE(page, "<path d='M%d %dh%d' stroke='#ddd'/>\n", LEFT, y, WIDTH);
        draw_text(page, LEFT - 8, y + 4, "text-anchor='end'", formatted("%.3g", highest * i / 4));
        draw_text(page, x_of(net, epoch), TOP + HEIGHT + 18, "text-anchor='middle'",
                  formatted("%" PRId64, epoch));
    }
    WRITE(page, "<path d='M%.1f %dv%d' stroke='#888' stroke-dasharray='4'/>\n",
          x_of(net, net->best_epoch), TOP, HEIGHT);
    draw_text(page, LEFT + WIDTH / 2.0, TOP + HEIGHT + 38, "text-anchor='middle'",
              "epoch (dashed: the weights that were kept)");
}

void write_plot(const model *net, const char *path) {
    static const char *const curves[2][2] = {{"training", "#0072b2"}, {"validation", "#d55e00"}};
    const column *target = &net->layout.columns[0];
    double highest = 1e-12;
    for (int64_t i = 0; i < net->epochs; i++)
        highest = fmax(highest, fmax(net->history[i][0], net->history[i][1]));
    draft page;
    start_draft(&page);
    WRITE(&page, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 400' width='640' "
                 "height='400' font-family='sans-serif' font-size='12'>\n"
                 "<rect width='640' height='400' fill='white'/>\n");
    draw_text(&page, LEFT, 22, "font-size='15'",
              formatted("%s: %s", shown(target->name),
                        target->kind == LABELS ? "cross-entropy" : "standardised squared error"));
    draw_axes(&page, net, highest);
    for (int curve = 0; curve < 2; curve++) {
        WRITE(&page, "<polyline fill='none' stroke-width='2' stroke='%s' points='",
              curves[curve][1]);
        for (int64_t i = 0; i < net->epochs; i++)
            WRITE(&page, "%.1f,%.1f ", x_of(net, i + 1),
                  TOP + HEIGHT * (1 - net->history[i][curve] / highest));
        WRITE(&page, "'/>\n");
        draw_text(&page, LEFT + WIDTH - 130 + 65 * curve, TOP - 8,
                  formatted("fill='%s'", curves[curve][1]), curves[curve][0]);
    }
    WRITE(&page, "</svg>\n");
    publish(&page, path);
}

/* A spreadsheet runs a cell that starts like a formula, quoted or not; an apostrophe stops that. */
static void write_cell(draft *page, const char *text) {
    char *end;
    bool number = isfinite(strtod(text, &end)) && !*end;
    WRITE(page, "\"%s", *text && strchr("=+-@\t\r\n", *text) && !number ? "'" : "");
    for (; *text; text++)
        WRITE(page, *text == '"' ? "\"%c" : "%c", *text);
    WRITE(page, "\"");
}

void write_predictions(const model *net, const tn_table *table, tn_tensor inputs,
                       const char *path) {
    const column *target = &net->layout.columns[0];
    bool classes = target->kind == LABELS;
    tn_tensor outputs = infer(net, net->best, inputs);
    const int64_t *choices = elements(tn_argmax(outputs, 1));
    const float *values = elements(classes ? tn_max(tn_softmax(outputs, 1), TN_AXES(1)) : outputs);
    draft page;
    start_draft(&page);
    WRITE(&page, "line,");
    write_cell(&page, target->name);
    WRITE(&page, classes ? ",probability\n" : "\n");
    for (int64_t row = 0; row < tn_table_rows(table); row++) {
        WRITE(&page, "%" PRId64 ",", tn_table_line(table, row));
        if (classes) {
            write_cell(&page, target->labels[choices[row]]);
            WRITE(&page, ",%.4f\n", values[row]);
        } else {
            /* Seven digits of the deviation, however far the mean is from zero. */
            int digits = 7 + (int)fmin(10, log10(1 + fabs(target->mean) / target->deviation));
            WRITE(&page, "%.*g\n", digits, target->mean + values[row] * target->deviation);
        }
    }
    publish(&page, path);
}
