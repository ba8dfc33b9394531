#include "io/csv/cell.h"
#include "io/source.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 512, EXACT_DIGITS = 19, EXACT_POWERS = 22, WIDE_POWERS = 27 };

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static const char *take_digits(const char *next, uint64_t *number) {
    uint64_t digits = *number;
    for (; is_digit(*next); next++)
        digits = digits * 10 + (uint64_t)(*next - '0');
    *number = digits;
    return next;
}

/* digits * 10^exponent, or NaN where that cannot be had cheaply. With both factors exact, one
 * operation rounds correctly (Clinger, 1990). A long double holds more of them exactly; rounding
 * its result again is wrong only if that lies halfway between two doubles. */
static double scale_exactly(uint64_t digits, int64_t exponent) {
    static const double powers[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int64_t size = exponent < 0 ? -exponent : exponent;
    if (digits >> DBL_MANT_DIG == 0 && size <= EXACT_POWERS) {
        double exact = (double)(int64_t)digits;
        return exponent < 0 ? exact / powers[size] : exact * powers[size];
    }
    if (LDBL_MANT_DIG != 64 || size > WIDE_POWERS)
        return NAN;
    long double power = (long double)powers[size / 2] * powers[size - size / 2];
    long double wide = exponent < 0 ? digits / power : digits * power;
    double nearest = (double)wide;
    long double opposite = wide + (wide - nearest);
    return opposite != nearest && opposite == (double)opposite ? NAN : nearest;
}

__attribute__((cold, noinline)) static double convert_slowly(const char *text, size_t length,
                                                             const char *mark, locale_t plain) {
    char copy[LONGEST_NUMBER];
    if (length >= sizeof copy)
        return NAN;
    memcpy(copy, text, length + 1);
    if (mark)
        copy[mark - text] = '.';
    return strtod_l(copy, NULL, plain);
}

/* Digits with at most one mark, and then perhaps an exponent. */
static tn_cell_kind parse_ungrouped(const char *text, char decimal, locale_t plain, double *value) {
    uint64_t digits = 0, power = 0;
    const char *next = take_digits(text, &digits);
    const char *mark = *next == '.' || *next == ',' ? next : NULL;
    int64_t before = next - text;
    next = mark ? take_digits(mark + 1, &digits) : next;
    int64_t after = mark ? next - mark - 1 : 0;
    if (before + after == 0)
        return TN_CELL_TEXT;
    bool may_group = after == 3 && ((before >= 1) & (before <= 3) & (*text != '0') & !*next);
    int64_t exponent = may_group && decimal && decimal != *mark ? 0 : -after;
    if (*next == 'e' || *next == 'E') {
        const char *start = next + 1 + (next[1] == '-' || next[1] == '+');
        next = take_digits(start, &power);
        if (next == start || next - start > 4)
            return TN_CELL_TEXT;
        exponent += start[-1] == '-' ? -(int64_t)power : (int64_t)power;
    }
    if (*next)
        return TN_CELL_TEXT;
    bool exact = before + after <= EXACT_DIGITS ||
                 before + after - (int64_t)strspn(text, "0.,") + 1 <= EXACT_DIGITS;
    *value = exact ? scale_exactly(digits, exponent) : NAN;
    if (isnan(*value))
        *value = convert_slowly(text, (size_t)(next - text), mark, plain);
    /* What overflows is no measurement but a code, such as 12e456. */
    if (!isfinite(*value))
        return TN_CELL_TEXT;
    return !mark          ? TN_CELL_PLAIN
           : *mark == '.' ? (may_group ? TN_CELL_POINT_OR_GROUP : TN_CELL_POINT)
                          : (may_group ? TN_CELL_COMMA_OR_GROUP : TN_CELL_COMMA);
}

static const char *group_mark_at(const char *text) {
    static const char *const marks[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; i < TN_IO_LENGTH(marks); i++)
        if (strncmp(text, marks[i], strlen(marks[i])) == 0)
            return marks[i];
    return NULL;
}

/* Thousands in groups: 1,234,567.5, 1.234,5 or 1 234. */
static tn_cell_kind parse_grouped(const char *text, locale_t plain, double *value) {
    static const char digits[] = "0123456789";
    char bare[LONGEST_NUMBER];
    size_t length = strspn(text, digits);
    const char *next = text + length;
    const char *mark = group_mark_at(next);
    if (!mark || length > 3 || *text == '0' || strlen(text) >= sizeof bare)
        return TN_CELL_TEXT;
    memcpy(bare, text, length);
    for (; group_mark_at(next) == mark; next += 3, length += 3) {
        next += strlen(mark);
        if (strspn(next, digits) != 3)
            return TN_CELL_TEXT;
        memcpy(bare + length, next, 3);
    }
    memcpy(bare + length, next, strlen(next) + 1);
    tn_cell_kind kind = parse_ungrouped(bare, 0, plain, value);
    return kind == TN_CELL_TEXT ? kind
           : *mark == ','       ? TN_CELL_POINT
           : *mark == '.'       ? TN_CELL_COMMA
                                : kind;
}

/* Among text only the usual spellings mean "missing": "Na" and "Nan" can be labels. */
static tn_cell_kind classify_word(const char *text, locale_t plain) {
    static const char *const missing[] = {"NA",   "N/A",  "n/a",  "NaN",  "nan", "-nan",
                                          "#N/A", "NULL", "null", "<NA>", "\\N"};
    static const char *const placeholders[] = {"-",    "--",   "?",      ".",
                                               "none", "n.a.", "\u2013", "\u2014"};
    if (strnlen(text, 5) > 4)
        return TN_CELL_TEXT;
    tn_cell_kind kind = TN_CELL_TEXT;
    for (size_t i = 0; i < TN_IO_LENGTH(missing); i++) {
        if ((*text | ' ') != (*missing[i] | ' ') || strcasecmp_l(text, missing[i], plain) != 0)
            continue;
        if (strcmp(text, missing[i]) == 0)
            return TN_CELL_MISSING;
        kind = TN_CELL_PLACEHOLDER;
    }
    for (size_t i = 0; i < TN_IO_LENGTH(placeholders); i++)
        if (strcasecmp_l(text, placeholders[i], plain) == 0)
            kind = TN_CELL_PLACEHOLDER;
    return kind;
}

tn_cell_kind tn_cell_parse(const char *text, char decimal, locale_t plain, double *value) {
    static const char minus_sign[] = "\u2212";
    /* Signs follow no pattern, so they are handled without branches. */
    size_t sign = (size_t)(*text == '-') + (*text == '+');
    if (*text == *minus_sign && strncmp(text, minus_sign, strlen(minus_sign)) == 0)
        sign = strlen(minus_sign);
    const char *number = text + sign;
    tn_cell_kind kind = parse_ungrouped(number, decimal, plain, value);
    if (kind == TN_CELL_TEXT && is_digit(*number))
        kind = parse_grouped(number, plain, value);
    if (kind == TN_CELL_TEXT && (*number | ' ') == 'i' &&
        (!strcasecmp_l(number, "inf", plain) || !strcasecmp_l(number, "infinity", plain))) {
        kind = TN_CELL_PLAIN;
        *value = INFINITY;
    }
    if (kind != TN_CELL_TEXT) {
        *value *= 1 - 2 * ((sign > 0) & (*text != '+'));
        return kind;
    }
    *value = NAN;
    return *text ? classify_word(text, plain) : TN_CELL_MISSING;
}
