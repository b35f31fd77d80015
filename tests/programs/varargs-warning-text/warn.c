#include <stdarg.h>
#include <stdio.h>
#include "warn.h"

void warning(const char *format, ...)
{
    char text[160];
    va_list ap;
    va_start(ap, format);
    vsnprintf(text, sizeof text, format, ap);
    va_end(ap);
    fputs("warning: ", stderr);
    fprintf(stderr, text, 0); // expect: format-string
}
