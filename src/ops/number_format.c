#include "ops/number_format.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 8 };

void tn_survey_range(tn_number_format *format, double value) {
    if (!isfinite(value) || value == 0)
        return;
    format->smallest = format->largest == 0 ? fabs(value) : fmin(format->smallest, fabs(value));
    format->largest = fmax(format->largest, fabs(value));
}

static bool is_scientific(const tn_number_format *format) {
    return format->largest >= 1e8 ||
           (format->largest > 0 &&
            (format->smallest < 1e-4 || format->largest / format->smallest > 1e3));
}

static void write_digits(const tn_number_format *format, double value, int digits, char *text) {
    const char *sign = format->signs && !signbit(value) ? "+" : "";
    (void)snprintf(text, TN_NUMBER_CHARS, is_scientific(format) ? "%s%#.*e" : "%s%#.*f", sign,
                   digits, value);
}

/* Writes the fewest digits that read back as the value, and returns how many follow the point. */
static int write_shortest(const tn_number_format *format, double value, char *text) {
    int digits = 0;
    for (; digits < MOST_DIGITS; digits++) {
        _Alignas(8) char narrow[8];
        write_digits(format, value, digits, text);
        double back = strtod(text, NULL);
        tn_caster(format->kernels, format->dtype, TN_F64)(narrow, &back, 1);
        tn_caster(format->kernels, TN_F64, format->dtype)(&back, narrow, 1);
        if (back == value)
            return digits;
    }
    write_digits(format, value, digits, text);
    while (digits > 0 && strchr(text, '.')[digits] == '0')
        digits--;
    write_digits(format, value, digits, text);
    return digits;
}

static const char *special_text(const tn_number_format *format, double value) {
    const char *text = isnan(value) ? "+nan" : value > 0 ? "+inf" : "-inf";
    return text + (*text == '+' && !format->signs);
}

static void widen(int *width, size_t length) {
    *width = (int)tn_larger(*width, (int64_t)length);
}

void tn_survey_digits(tn_number_format *format, double value) {
    char text[TN_NUMBER_CHARS];
    if (!isfinite(value)) {
        widen(&format->special_width, strlen(special_text(format, value)));
        return;
    }
    widen(&format->fraction_width, (size_t)write_shortest(format, value, text));
    widen(&format->whole_width, strcspn(text, "."));
    widen(&format->exponent_width, strlen(text) - strcspn(text, "e"));
}

int tn_write_number(const tn_number_format *format, double value, char text[TN_NUMBER_CHARS]) {
    int right = 1 + format->fraction_width + format->exponent_width;
    int width = (int)tn_larger(format->whole_width + right, format->special_width);
    char number[TN_NUMBER_CHARS];
    int padding = 0;
    if (!isfinite(value)) {
        (void)snprintf(number, sizeof number, "%s", special_text(format, value));
    } else if (is_scientific(format)) {
        write_digits(format, value, format->fraction_width, number);
        char *exponent = strchr(number, 'e') + 1;
        (void)snprintf(exponent + 1, 8, "%0*ld", format->exponent_width - 2,
                       labs(strtol(exponent, NULL, 10)) % 1000);
    } else {
        padding = format->fraction_width - write_shortest(format, value, number);
    }
    (void)snprintf(text, TN_NUMBER_CHARS, "%*s", width - padding, number);
    return padding;
}
