/* Choosing one layout for all the floats that are printed together, as NumPy does. The calling
 * thread must be in the C locale. */
#ifndef TN_OPS_NUMBER_FORMAT_H
#define TN_OPS_NUMBER_FORMAT_H

#include "kernels/kernels.h"

typedef struct {
    const tn_kernels *kernels;
    tn_dtype dtype; /* digits stop once they single out a value of this */
    bool signs;     /* positive numbers get a plus */

    double smallest, largest; /* of the finite sizes other than 0 */
    int whole_width;          /* before the point */
    int fraction_width;       /* after it, without an exponent */
    int exponent_width;
    int special_width; /* of nan and inf */
} tn_number_format;

#define TN_NUMBER_CHARS 40

/* Show every value to the first, then every value to the second, and then write them. */
void tn_survey_range(tn_number_format *format, double value);
void tn_survey_digits(tn_number_format *format, double value);

/* Returns how many spaces must follow the text to line it up. */
int tn_write_number(const tn_number_format *format, double value, char text[TN_NUMBER_CHARS]);

#endif
