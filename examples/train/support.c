/* Errors, memory and text. */
#include "mlp_train.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

tn_context *cx;

void die(const char *format, ...) {
    (void)fflush(stdout);
    va_list values;
    va_start(values, format);
    (void)fputs("mlp_train: ", stderr);
    (void)vfprintf(stderr, format, values);
    (void)fputc('\n', stderr);
    va_end(values);
    exit(1);
}

void check(void) {
    const char *message = tn_error_message(cx);
    const char *after_call = strstr(message, ": ");
    if (tn_error(cx) == TN_ERROR_NOT_FINITE)
        die("training diverged; try a lower --rate");
    if (tn_error(cx) == TN_ERROR_IO && after_call)
        die("%s%s", after_call + 2,
            strstr(message, " option") || strstr(message, "text column") ? " (see --help)" : "");
    if (tn_error(cx))
        die("%s", message);
}

void *elements(tn_tensor t) {
    tn_array array;
    tn_data(t, &array);
    check();
    return array.data;
}

void *allocate(int64_t count, size_t size) {
    tn_array array;
    tn_mutable_data(tn_zeros(cx, TN_U8, TN_SHAPE(count + 1, size)), &array);
    check();
    return array.data;
}

char *formatted(const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(NULL, 0, format, values);
    va_end(values);
    char *text = allocate(length, 1);
    va_start(values, format);
    (void)vsnprintf(text, (size_t)length + 1, format, values);
    va_end(values);
    return text;
}

const char *shown(const char *text) {
    enum { LONGEST = 60 };
    char *copy = allocate(LONGEST + 8, 1);
    size_t length = 0;
    for (size_t taken, left = strlen(text); left && length < LONGEST;
         text += taken, left -= taken) {
        wchar_t letter;
        taken = mbrtowc(&letter, text, left, &(mbstate_t){0});
        bool printable = taken <= left && iswprint((wint_t)letter);
        taken = taken <= left ? taken : 1;
        memcpy(copy + length, printable ? text : "?", printable ? taken : 1);
        length += printable ? taken : 1;
    }
    if (*text)
        memcpy(copy + length, "...", sizeof "...");
    return copy;
}
