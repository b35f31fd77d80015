#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include "log.h"

void report(enum severity level, const char *format, ...)
{
    va_list ap;
    va_start(ap, format);
    vfprintf(stderr, format, ap);
    va_end(ap);
    if (level >= SEV_FATAL)
        exit(1);
}
