/* Laying a tensor out as text: brackets, elision and line breaks. */
#include "ops/number_format.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>

enum { ELIDE_ABOVE = 1000, EDGE = 3, LINE_WIDTH = 75, WORD_CHARS = 2 * TN_NUMBER_CHARS + 16 };

typedef struct {
    FILE *stream;
    const tn_kernels *kernels;
    const tn_array *array;
    bool elides;
    enum { RANGE, DIGITS, WRITE } pass;
    tn_number_format parts[2]; /* real and imaginary */
    int integer_width;
    int column;
    int spaces; /* owed before the next text, unless the line ends first */
} printer;

static void emit(printer *p, const char *text) {
    if (p->pass != WRITE)
        return;
    p->column += fprintf(p->stream, "%*s%s", p->spaces, "", text);
    p->spaces = 0;
}

static void break_line(printer *p, int breaks, int indent) {
    p->spaces = 0;
    for (int i = 0; i < breaks; i++)
        emit(p, "\n");
    p->column = 0;
    p->spaces = indent;
}

static void emit_word(printer *p, const char *word, int padding) {
    int rank = p->array->shape.rank;
    int start = p->column + p->spaces;
    if (start > rank && start + (int)strlen(word) + padding > LINE_WIDTH - rank)
        break_line(p, 1, rank);
    emit(p, word);
    p->spaces = padding;
}

static void print_exact(printer *p, const char *element) {
    tn_dtype dtype = p->array->dtype;
    char word[WORD_CHARS];
    int64_t value = 0;
    tn_caster(p->kernels, TN_I64, dtype)(&value, element, 1);
    if (dtype == TN_BOOL)
        (void)snprintf(word, sizeof word, "%*s", p->array->shape.rank ? 5 : 0,
                       value ? "True" : "False");
    else if (dtype == TN_U64)
        (void)snprintf(word, sizeof word, "%*" PRIu64, p->integer_width, (uint64_t)value);
    else
        (void)snprintf(word, sizeof word, "%*" PRId64, p->integer_width, value);
    p->integer_width = (int)strlen(word);
    emit_word(p, word, 0);
}

static void print_inexact(printer *p, const char *element) {
    double value[2];
    bool is_complex = tn_is_complex(p->array->dtype);
    tn_caster(p->kernels, TN_C128, p->array->dtype)(value, element, 1);
    if (p->pass != WRITE) {
        for (int i = 0; i <= is_complex; i++)
            (p->pass == RANGE ? tn_survey_range : tn_survey_digits)(&p->parts[i], value[i]);
        return;
    }
    char real[TN_NUMBER_CHARS];
    int padding = tn_write_number(&p->parts[0], value[0], real);
    if (!is_complex) {
        emit_word(p, real, padding);
        return;
    }
    char imaginary[TN_NUMBER_CHARS];
    char word[WORD_CHARS];
    int last_padding = tn_write_number(&p->parts[1], value[1], imaginary);
    (void)snprintf(word, sizeof word, "%s%*s%sj", real, padding & 15, "", imaginary);
    emit_word(p, word, last_padding);
}

// NOLINTNEXTLINE(misc-no-recursion): at most TN_MAX_RANK deep
static void print_axis(printer *p, const char *data, int axis) {
    int rank = p->array->shape.rank;
    if (axis == rank) {
        (tn_is_exact(p->array->dtype) ? print_exact : print_inexact)(p, data);
        return;
    }
    int64_t length = p->array->shape.dims[axis];
    emit(p, "[");
    for (int64_t i = 0; i < length; i++) {
        if (i > 0 && axis == rank - 1)
            p->spaces++;
        else if (i > 0)
            break_line(p, rank - axis - 1, axis + 1);
        if (p->elides && i == EDGE && length > 2 * EDGE) {
            emit_word(p, "...", 0);
            i = length - EDGE - 1;
        } else {
            print_axis(p, data + i * tn_byte_stride(p->array, axis), axis + 1);
        }
    }
    emit(p, "]");
}

static void print(tn_context *cx, FILE *stream, const tn_array *array) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        tn_raise(&cx->rt, TN_ERROR_MEMORY, "out of memory for the C locale");
        return;
    }
    locale_t hosts = uselocale(plain);
    int64_t count = tn_count(&array->shape);
    printer p = {
        .stream = stream, .kernels = cx->rt.kernels, .array = array, .elides = count > ELIDE_ABOVE};
    for (int i = 0; i < 2; i++)
        p.parts[i] = (tn_number_format){
            .kernels = p.kernels, .dtype = tn_real_dtype(array->dtype), .signs = i == 1};
    for (p.pass = RANGE; p.pass <= WRITE && count > 0; p.pass++) {
        p.column = p.spaces = 0;
        print_axis(&p, array->data, 0);
    }
    if (fputs(count > 0 ? "\n" : "[]\n", stream) < 0 || ferror(stream))
        tn_raise(&cx->rt, TN_ERROR_IO, "cannot write to the stream");
    uselocale(hosts);
    freelocale(plain);
}

static tn_status print_in_frame(const char *name, FILE *stream, tn_tensor t) {
    tn_frame frame;
    if (tn_enter(&frame, name, &t, 1) && tn_require(frame.cx, stream, "stream"))
        print(frame.cx, stream, tn_array_of(t));
    return tn_leave_status(&frame);
}

tn_status tn_fprint(FILE *stream, tn_tensor t) {
    return print_in_frame(__func__, stream, t);
}

tn_status tn_print(tn_tensor t) {
    return print_in_frame(__func__, stdout, t);
}
