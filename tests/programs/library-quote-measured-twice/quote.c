#include <stdlib.h>
#include "quote.h"

static size_t quoted_length(const char *text)
{
    size_t n = 0;
    for (; *text; text++)
        n += *text == '"' || *text == '\\' ? 2 : 1;
    return n;
}

static void emit(char *out, size_t *at, char c)
{
    out[(*at)++] = c;
}

char *quote_text(const char *text)
{
    size_t at = 0;
    char *out = malloc(quoted_length(text) + 1);
    if (!out)
        return NULL;
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            emit(out, &at, '\\');
        emit(out, &at, *text);
    }
    emit(out, &at, '\0');
    return out;
}
