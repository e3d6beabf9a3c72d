/* The three ways to print a report. The caller shows its warnings, which JSON also holds. */
#pragma once

#include "analyzer/reports/sheet.h"

#include <stdio.h>

/* Aligned for people, in the layout of er_print: numbers first, the name last. With a
 * `screen_width` other than 0, names and paths are shortened to fit, and a list that was cut ends
 * with the number of rows left out. */
void print_text(FILE *output, const struct report *report, size_t screen_width);
/* RFC 4180 with LF line ends; a blank line parts the sheets. Leaves out the notes. */
void print_csv(FILE *output, const struct report *report);
/* One object on one line. */
void print_json(FILE *output, const struct report *report);
